//! Speakers who talk at once, and a chairman who sums up each round.

use std::collections::{BTreeMap, VecDeque};

use serde::{Deserialize, Serialize};

use super::nodes::{Context, Ended, Nodes};
use super::prompt::{self, Remark};
use crate::protocol::workflow::{Discussion, Ending, Happening, Mode};

#[derive(Default, Serialize, Deserialize)]
pub struct DiscussionProgress {
    round: u32,
    /// The speakers who have not been asked in this round.
    unasked: VecDeque<usize>,
    /// This round's, by speaker.
    remarks: BTreeMap<usize, Remark>,
    /// The last in the plan of those whose turn completed in this round.
    last_speaker: Option<usize>,
    has_consensus: bool,
    /// The earlier rounds, shortened.
    said: Vec<Remark>,
    /// The chairman's last reply.
    conclusion: Option<String>,
    why_ended: Option<String>,
}

impl DiscussionProgress {
    pub fn begin_round(&mut self, plan: &Discussion, context: &mut Context, nodes: &mut Nodes) {
        let ids = plan.participants.iter().map(|node| node.node_id.clone());
        let (unasked, ids) = (0..)
            .zip(ids)
            .filter(|(_, id)| *id != plan.chairman)
            .unzip();
        (self.unasked, self.last_speaker) = (unasked, None);
        self.round += 1;
        context.report(Happening::RoundStarted {
            iteration: self.round,
            mode: Mode::Discussion,
            participants: Some(ids),
        });
        self.ask_speakers(context, nodes);
    }

    pub fn prompt(&self, plan: &Discussion, index: usize) -> String {
        match &plan.participants[index].node_id {
            id if *id == plan.chairman => prompt::chairman(plan, self.round, self.remarks.values()),
            id => prompt::speaker(plan, self.round, id, &self.said),
        }
    }

    pub fn turn_ended(
        &mut self,
        plan: &Discussion,
        context: &mut Context,
        nodes: &mut Nodes,
        ended: Ended,
    ) -> Option<Ending> {
        if ended.state.node_id != plan.chairman {
            return self.speaker_ended(plan, context, nodes, ended);
        }
        if let Some(error) = ended.state.error {
            self.why_ended = Some("the chairman failed".into());
            return Some(Ending::failed(error));
        }
        self.conclusion = ended.state.text().map(Into::into);
        if ended.reply.contains(plan.chairman_signal()) {
            return Some(self.complete("the chairman gave the end signal"));
        }
        if self.round >= plan.max_rounds() {
            return Some(self.complete("maxRounds was reached"));
        }
        let remarks = std::mem::take(&mut self.remarks).into_values();
        prompt::remember(&mut self.said, remarks.chain([Remark::of(&ended.state)]));
        self.begin_round(plan, context, nodes);
        None
    }

    /// The event that comes after the last turn, however the discussion ended.
    pub fn termination(&self) -> Happening {
        let reason = self.why_ended.as_deref();
        Happening::DiscussionTerminated {
            rounds: self.round,
            reason: reason.unwrap_or("the workflow was stopped").into(),
        }
    }

    fn speaker_ended(
        &mut self,
        plan: &Discussion,
        context: &mut Context,
        nodes: &mut Nodes,
        ended: Ended,
    ) -> Option<Ending> {
        let signal = plan.consensus_signal();
        self.has_consensus |= signal.is_some_and(|signal| ended.reply.contains(signal));
        self.last_speaker = self
            .last_speaker
            .max(ended.state.text().and(Some(ended.index)));
        self.remarks.insert(ended.index, Remark::of(&ended.state));
        self.ask_speakers(context, nodes);
        if nodes.is_busy() {
            return None;
        }
        context.report(Happening::SpeakersAnswered {
            iteration: self.round,
            speakers: self.remarks.len(),
        });
        if self.has_consensus {
            return Some(self.complete("a speaker gave the consensus signal"));
        }
        let mut participants = plan.participants.iter();
        nodes.ask(participants.position(|node| node.node_id == plan.chairman)?);
        None
    }

    fn ask_speakers(&mut self, context: &Context, nodes: &mut Nodes) {
        while nodes.has_room(context)
            && let Some(speaker) = self.unasked.pop_front()
        {
            nodes.ask(speaker);
        }
    }

    fn complete(&mut self, why: &str) -> Ending {
        self.why_ended = Some(why.into());
        let last_remark = self
            .last_speaker
            .and_then(|last| self.remarks.remove(&last));
        let text = self.conclusion.take();
        Ending::completed(text.or(last_remark.map(|remark| remark.text)))
    }
}
