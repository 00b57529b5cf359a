//! Runs each node once, as soon as its dependencies have ended.

use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;

use super::attempt::{Attempt, Halt};
use super::member::Member;
use super::order::{Dependencies, Frontier};
use super::prompt;
use crate::protocol::workflow::{Dag, Ending, NodeStatus, OnNodeFailure};

pub async fn run(
    attempt: &Attempt,
    plan: &Dag,
    members: &mut [Member<'_>],
) -> Result<Ending, Halt> {
    let definition = &attempt.definition;
    let on_failure = definition.policy.on_node_failure;
    let dependencies = Dependencies::of(&definition.plan);
    let statuses: Vec<_> = members.iter().map(|member| member.state.status).collect();
    let mut frontier = Frontier::new(&dependencies, &statuses, on_failure);

    // A member is away from its seat while its turn runs.
    let mut seats: Vec<_> = members.iter_mut().map(Some).collect();
    let mut running = FuturesUnordered::new();
    let mut halt = None;
    loop {
        while halt.is_none()
            && running.len() < attempt.width()
            && let Some(place) = frontier.start_next()
            && let Some(member) = seats[place].take()
        {
            let input = member.node.input.as_ref().or(definition.input.as_ref());
            let upstream = dependencies.before(place).iter();
            let upstream = upstream.filter_map(|&before| Some(&seats[before].as_ref()?.state));
            let input = prompt::dag_input(input.map_or("", String::as_str), upstream);
            running.push(async move { (place, member.turn(input).await, member) });
        }
        let Some((place, outcome, member)) = running.next().await else {
            break;
        };
        let succeeded = member.state.status == NodeStatus::Completed;
        let is_fatal = !succeeded && on_failure == OnNodeFailure::FailWorkflow;
        let skipped = match outcome {
            Ok(()) => frontier.end(place, succeeded),
            Err(_) => Vec::new(),
        };
        halt = halt
            .or(outcome.err())
            .or(is_fatal.then(|| member.failure()));
        member.close();
        seats[place] = Some(member);
        if !skipped.is_empty() {
            let skip = |place: usize| {
                let state = &mut seats[place].as_mut()?.state;
                state.status = NodeStatus::Skipped;
                Some((place, state.clone()))
            };
            let saved = attempt.save_nodes(skipped.into_iter().filter_map(skip).collect());
            halt = halt.or(saved.await.err().map(Halt::from));
        }
    }

    let mut states = seats.iter().flatten().map(|member| &member.state);
    let last = states.find(|state| Some(&state.node_id) == plan.final_node_id.as_ref());
    let final_text = last.and_then(|state| state.text()).map(Into::into);
    halt.map_or(Ok(Ending::completed(final_text)), Err)
}
