use std::collections::BTreeSet;

use fastrand::Rng;
use proptest::prelude::*;
use proptest::sample::select;
use serde_json::{Value, json};

use super::*;
use crate::protocol::stream::TurnStatus;
use crate::protocol::workflow::NodeStatus::{self, *};
use crate::protocol::workflow::OnNodeFailure;
use crate::store::LogId;
use crate::work::engine::TurnResult;
use crate::work::workflow::order::Dependencies;

const NODES: usize = 6;
const MAX_ROUNDS: u32 = 3;

fn node(index: usize) -> Value {
    json!({"nodeId": format!("n{index}"), "agent": "a", "model": "m"})
}

fn edge((from, to): (usize, usize)) -> Value {
    json!({"from": format!("n{from}"), "to": format!("n{to}")})
}

fn definition(plan: Value, policy: Value) -> Definition {
    let definition = json!({"site": {}, "plan": plan, "policy": policy, "shared": {}});
    serde_json::from_value(definition).unwrap()
}

fn policies() -> impl Strategy<Value = Value> {
    let limit = |most: u64| prop::option::weighted(0.2, 1..most);
    let on_failure = select(vec!["fail_workflow", "skip_dependents", "continue"]);
    (on_failure, limit(4), limit(9), limit(30)).prop_map(|(on_failure, width, per_node, whole)| {
        json!({
            "onNodeFailure": on_failure, "maxParallel": width,
            "perNodeTimeoutSeconds": per_node, "timeoutSeconds": whole,
        })
    })
}

/// Plays the engine to the attempt's end, in a random order and with a restart before every input.
/// Checks what holds in every mode, shows `observe` each running state, and gives what was reported.
fn play(
    definition: &Definition,
    seed: u64,
    replies: &[String],
    mut observe: impl FnMut(&Nodes, &Context),
) -> Vec<Happening> {
    let (mut dice, dependencies) = (Rng::with_seed(seed), Dependencies::of(&definition.plan));
    let mut context = Context {
        definition,
        dependencies: &dependencies,
        max_turns: 4,
        now: Time(0),
        happenings: Vec::new(),
    };
    let states = Vec::from_iter(
        definition
            .plan
            .nodes()
            .map(|node| NodeState::pending(node, 0)),
    );
    let mut state = State::new(definition, &states, Audience::Tenant, context.now);
    state.apply(&mut context, Input::Tick);
    let (mut started, mut ended, mut open) = (BTreeSet::new(), BTreeSet::new(), BTreeSet::new());
    while !state.agenda().is_empty() {
        let (agenda, reported) = (state.agenda(), context.happenings.len());
        state = serde_json::from_str(&json!(state).to_string()).unwrap();
        state.apply(&mut context, Input::Tick);
        assert_eq!(
            (&state.agenda(), context.happenings.len()),
            (&agenda, reported)
        );
        let turns = agenda
            .iter()
            .filter(|action| matches!(action, Action::Turn(..)));
        let width = definition.policy.max_parallel.map_or(4, usize::from);
        assert!(turns.count() <= width);
        if matches!(state.phase, Phase::Running) {
            observe(&state.nodes, &context);
        }

        let input = match dice.choice(&agenda).unwrap().clone() {
            _ if dice.u8(..80) == 0 => Input::Cancel(None),
            Action::Turn(session, turn) => {
                assert!(!ended.contains(&turn), "a turn is asked for after its end");
                open.insert(session);
                let is_unwanted = [Action::Withdraw, Action::Interrupt]
                    .iter()
                    .any(|ask| agenda.contains(&ask(turn.clone())));
                let result = match (started.contains(&turn), dice.u8(..12)) {
                    (false, 0) => Some(TurnResult::Refused("no agent".into())),
                    (false, _) if is_unwanted => Some(TurnResult::Withdrawn),
                    (false, _) | (true, 0) => None,
                    (true, 1) => Some(TurnResult::cut()),
                    (true, _) => Some(TurnResult::of(
                        TurnStatus::Completed,
                        dice.choice(replies).unwrap(),
                    )),
                };
                let seen = if result.is_some() {
                    &mut ended
                } else {
                    &mut started
                };
                seen.insert(turn.clone());
                match result {
                    Some(result) => Input::TurnEnded(turn, result),
                    None => Input::TurnStarted(turn, LogId(1)),
                }
            }
            Action::Close(session) => {
                open.remove(&session);
                Input::Closed(session)
            }
            Action::Timer(due) if dice.u8(..6) == 0 => {
                context.now = context.now.max(due);
                Input::Tick
            }
            Action::Task(Task::Review(open)) => {
                let review = Review {
                    approved: dice.bool(),
                    ..Review::default()
                };
                Input::Report(Report::Reviewed(open.id, review))
            }
            Action::Task(Task::TidyWorktrees) => {
                assert!(open.is_empty() && started.is_subset(&ended));
                Input::Report(Report::Tidied(Vec::new()))
            }
            _ => continue,
        };
        state.apply(&mut context, input);
    }
    assert!(!state.nodes.statuses().contains(&Running));
    let happenings = context.happenings;
    assert_eq!(
        count(&happenings, |it| matches!(it, Happening::Ended(_))),
        1
    );
    let starts = (0..NODES)
        .flat_map(|index| story(&happenings, index))
        .filter(|&status| status == Running);
    assert_eq!(starts.count(), started.len());
    happenings
}

fn count(happenings: &[Happening], matches: fn(&Happening) -> bool) -> usize {
    happenings.iter().filter(|it| matches(it)).count()
}

fn story(happenings: &[Happening], node: usize) -> Vec<NodeStatus> {
    let own = happenings.iter().filter_map(|happening| match happening {
        Happening::Node(index, state) if *index == node => Some(state.status),
        _ => None,
    });
    own.collect()
}

fn ending(happenings: &[Happening]) -> &Ending {
    match happenings.last() {
        Some(Happening::Ended(ending)) => ending,
        last => panic!("the last event is {last:?}"),
    }
}

proptest! {
    #![proptest_config(crate::seeded())]

    #[test]
    fn a_dag_runs_each_node_once_and_as_soon_as_it_may(
        edges in prop::collection::vec((0..NODES, 0..NODES), 0..14),
        policy in policies(),
        seed in any::<u64>(),
    ) {
        let edges = Vec::from_iter(edges.into_iter().filter(|(from, to)| from > to).map(edge));
        let nodes = Vec::from_iter((0..NODES).map(node));
        let dag = definition(json!({"mode": "dag", "nodes": nodes, "edges": edges, "finalNodeId": "n0"}), policy);
        let on_failure = dag.policy.on_node_failure;
        let happenings = play(&dag, seed, &["fine".into()], |nodes, context| {
            let (statuses, dependencies) = (nodes.statuses(), context.dependencies);
            assert!(on_failure != OnNodeFailure::FailWorkflow || !statuses.contains(&Failed));
            for index in 0..NODES {
                let has_ended = |&before: &usize| matches!(statuses[before], Completed | Failed);
                let is_ready = dependencies.before(index).iter().all(has_ended);
                let is_doomed = on_failure == OnNodeFailure::SkipDependents
                    && (0..NODES).any(|other| statuses[other] == Failed && dependencies.downstream(other).contains(&index));
                assert_eq!(statuses[index] == Skipped, is_doomed);
                match nodes.is_asked(index) {
                    true => assert!(is_ready),
                    false => assert!(!is_ready || statuses[index] != Pending || !nodes.has_room(context)),
                }
            }
        });
        let ending = ending(&happenings);
        for index in 0..NODES {
            let story = story(&happenings, index);
            prop_assert!(matches!(story[..], [] | [Skipped | Failed | Cancelled] | [Running, Completed | Failed | Cancelled]), "{story:?}");
            prop_assert!(ending.status != Status::Completed || !story.is_empty());
        }
        let has_final_text = ending.status == Status::Completed && story(&happenings, 0).contains(&Completed);
        prop_assert_eq!(ending.final_text.is_some(), has_final_text);
    }

    #[test]
    fn a_graph_takes_one_turn_at_a_time_along_its_edges_and_within_its_rounds(
        policy in policies(),
        seed in any::<u64>(),
    ) {
        let block = |kind: &str, fields: Value| format!("```workflow.{kind}\n{fields}\n```\n");
        let route = block("route", json!({"to": ["n1", "n3", "n2", "n1"], "message": "Go"}));
        let review = block("human_review", json!({"title": "T", "summary": "S"}));
        let revise = block("feedback", json!({"to": "n2", "message": "Again"}));
        let replies = [
            route.clone(), revise.clone(), [&*route, &review, &revise].concat(), review.repeat(2),
            route + &block("done", json!({})), "Hm".into(),
        ];
        let routes = json!({"edges": ([(0, 1), (0, 2), (1, 3)].map(edge)), "maxIterations": MAX_ROUNDS});
        let plan = json!({"mode": "graph", "executor": node(0), "workers": ([1, 2, 3].map(node)), "communicationGraph": routes});
        let happenings = play(&definition(plan, policy), seed, &replies, |nodes, _| {
            assert!((0..4).filter(|&index| nodes.is_asked(index)).count() <= 1);
        });
        let (mut round, mut asked, mut results) = (0, Some("n0".into()), 0);
        for happening in &happenings {
            match happening {
                Happening::RoundStarted { iteration, .. } => {
                    prop_assert!(*iteration == round + 1 && *iteration <= MAX_ROUNDS);
                    (round, results) = (*iteration, 0);
                }
                Happening::Route { to, .. } => {
                    prop_assert!(asked.replace(to.clone()).is_none() && ["n1", "n2"].contains(&&**to));
                    results += 1;
                }
                Happening::ReviewResolved(_) => results += 1,
                Happening::WorkersAnswered { worker_count, .. } => {
                    prop_assert!(asked.replace("n0".into()).is_none() && *worker_count == results);
                }
                Happening::Node(_, state) => {
                    prop_assert_eq!(asked.as_ref(), Some(&state.node_id));
                    asked.take_if(|_| state.status != Running);
                }
                _ => {}
            }
        }
        let ending = ending(&happenings);
        let is_approved = count(&happenings, |it| matches!(it, Happening::ReviewResolved(review) if review.approved)) > 0;
        let is_done = ending.final_text.as_ref().is_some_and(|text| text.contains("workflow.done"));
        prop_assert_eq!(ending.status == Status::Completed, is_approved || is_done);
    }

    #[test]
    fn a_discussion_hears_every_speaker_before_the_chairman_and_ends_on_a_signal(
        policy in policies(),
        seed in any::<u64>(),
    ) {
        let mut replies = vec!["Perhaps".to_owned(); 14];
        replies.extend(["AGREED".into(), "[DISCUSS_END]".into()]);
        let plan = json!({
            "mode": "discussion", "topic": "T", "participants": Vec::from_iter((0..NODES).map(node)), "chairman": "n2",
            "termination": {"maxRounds": MAX_ROUNDS, "consensusSignal": "AGREED"},
        });
        let happenings = play(&definition(plan, policy), seed, &replies, |_, _| {});
        let (mut round, mut heard, mut is_over, mut is_agreed) = (0, BTreeSet::new(), false, false);
        for happening in &happenings {
            match happening {
                Happening::RoundStarted { iteration, .. } => {
                    prop_assert!(!is_over && *iteration == round + 1);
                    (round, heard) = (*iteration, BTreeSet::new());
                }
                Happening::Node(2, state) => {
                    prop_assert!(!is_over && heard.len() == NODES - 1);
                    is_over = state.text().is_some_and(|text| text == "[DISCUSS_END]" || round == MAX_ROUNDS);
                }
                Happening::Node(index, state) if state.status != Running => {
                    prop_assert!(heard.insert(*index));
                    is_agreed |= state.text() == Some("AGREED");
                }
                Happening::SpeakersAnswered { speakers, .. } => {
                    prop_assert_eq!([*speakers, heard.len()], [NODES - 1; 2]);
                    is_over = is_agreed;
                }
                _ => {}
            }
        }
        let terminated = &happenings[happenings.len() - 2];
        prop_assert!(matches!(terminated, Happening::DiscussionTerminated { rounds, .. } if *rounds == round), "{terminated:?}");
        let ending = ending(&happenings);
        let was_stopped = matches!(ending.status, Status::Cancelled | Status::Timeout);
        prop_assert!(was_stopped || is_over == (ending.status == Status::Completed));
        prop_assert_eq!(ending.final_text.is_some(), ending.status == Status::Completed);
    }
}
