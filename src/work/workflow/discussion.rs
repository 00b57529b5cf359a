//! Speakers who talk at once, and a chairman who sums up each round.

use futures_util::{StreamExt, stream};

use super::attempt::{Attempt, Halt};
use super::member::Member;
use super::prompt::{self, Remark};
use crate::protocol::workflow::{Discussion, Ending, Happening, Mode, NodeId};

pub async fn run(
    attempt: &Attempt,
    plan: &Discussion,
    members: &mut [Member<'_>],
) -> Result<Ending, Halt> {
    let (chairmen, speakers): (Vec<_>, _) = members
        .iter_mut()
        .partition(|member| member.node.node_id == plan.chairman);
    let chairman = chairmen.into_iter().next();
    let mut floor = Floor {
        attempt,
        plan,
        chairman: chairman.ok_or_else(|| Halt::Failed("the plan has no chairman".into()))?,
        speakers,
        rounds: 0,
        said: Vec::new(),
    };
    let outcome = floor.debate().await;
    let reason = match &outcome {
        Ok(reason) => reason,
        Err(Halt::Failed(_)) => "the chairman failed",
        Err(Halt::Stopped) => "the workflow was stopped",
    };
    let rounds = floor.rounds;
    attempt
        .report(Happening::DiscussionTerminated { rounds, reason })
        .await?;
    outcome?;
    let last_speaker = || {
        floor
            .speakers
            .iter()
            .rev()
            .find_map(|speaker| speaker.state.text())
    };
    let last_word = floor.chairman.state.text().or_else(last_speaker);
    Ok(Ending::completed(last_word.map(Into::into)))
}

struct Floor<'a, 'm> {
    attempt: &'a Attempt,
    plan: &'a Discussion,
    chairman: &'a mut Member<'m>,
    speakers: Vec<&'a mut Member<'m>>,
    rounds: u32,
    /// Everything so far, shortened.
    said: Vec<Remark>,
}

impl Floor<'_, '_> {
    /// Gives the reason why the discussion ended.
    async fn debate(&mut self) -> Result<&'static str, Halt> {
        while self.rounds < self.plan.max_rounds() {
            self.rounds += 1;
            self.hear_speakers().await?;
            let mut replies = self
                .speakers
                .iter()
                .filter_map(|speaker| speaker.state.text());
            let signal = self.plan.consensus_signal();
            if signal.is_some_and(|signal| replies.any(|reply| reply.contains(signal))) {
                return Ok("a speaker gave the consensus signal");
            }
            let remarks: Vec<_> = self
                .speakers
                .iter()
                .map(|speaker| Remark::of(&speaker.state))
                .collect();
            let input = prompt::chairman(self.plan, self.rounds, &remarks);
            if self
                .chairman
                .vital_turn(input)
                .await?
                .contains(self.plan.chairman_signal())
            {
                return Ok("the chairman gave the end signal");
            }
            let round = remarks
                .into_iter()
                .chain([Remark::of(&self.chairman.state)]);
            self.said.extend(round.map(prompt::shortened));
        }
        Ok("maxRounds was reached")
    }

    async fn hear_speakers(&mut self) -> Result<(), Halt> {
        let (attempt, iteration) = (self.attempt, self.rounds);
        let ids: Vec<NodeId> = self
            .speakers
            .iter()
            .map(|speaker| speaker.node.node_id.clone())
            .collect();
        let (mode, participants) = (Mode::Discussion, Some(&*ids));
        attempt
            .report(Happening::RoundStarted {
                iteration,
                mode,
                participants,
            })
            .await?;
        let mut turns = Vec::new();
        for (speaker, id) in self.speakers.iter_mut().zip(&ids) {
            turns.push(speaker.turn(prompt::speaker(self.plan, iteration, id, &self.said)));
        }
        // Every turn is seen to its end, also after another has halted.
        let outcomes: Vec<_> = stream::iter(turns)
            .buffer_unordered(attempt.width())
            .collect()
            .await;
        outcomes.into_iter().collect::<Result<(), _>>()?;
        let speakers = ids.len();
        Ok(attempt
            .report(Happening::SpeakersAnswered {
                iteration,
                speakers,
            })
            .await?)
    }
}
