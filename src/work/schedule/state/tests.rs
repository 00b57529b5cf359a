use proptest::prelude::*;
use proptest::sample::{Index, select};
use serde_json::json;

use super::*;

#[derive(Clone, Debug)]
enum Move {
    /// One action of the agenda comes to its next input.
    Finish(Index, TurnResult),
    Restart,
    Cancel,
}

fn moves() -> impl Strategy<Value = Move> {
    let results = select(vec![
        TurnResult::of(TurnStatus::Completed, "fine"),
        TurnResult::of(TurnStatus::Timeout, "silent"),
        TurnResult::of(TurnStatus::Failed, "broke"),
        TurnResult::of(TurnStatus::Failed, "broke"),
        TurnResult::Refused("no agent".into()),
        TurnResult::cut(),
    ]);
    prop_oneof![
        20 => (any::<Index>(), results).prop_map(|(pick, result)| Move::Finish(pick, result)),
        4 => Just(Move::Restart),
        1 => Just(Move::Cancel),
    ]
}

/// The inputs that come of an action, and the attempt's status and whether it was cut, if it ends one.
fn finish(
    action: Action<Task>,
    result: TurnResult,
    now: &mut Time,
) -> (Vec<Input<Report>>, Option<(RunStatus, bool)>) {
    let is_cut = matches!(&result, TurnResult::Ran(reply) if reply.ended_unwatched);
    let is_refused = matches!(result, TurnResult::Refused(_));
    let ending = ending_of(result.clone());
    let attempt = Some((ending.status, is_cut));
    let report = |report| vec![Input::Report(report)];
    match action {
        Action::Turn(_, turn) => {
            let started = Input::TurnStarted(turn.clone(), LogId(1));
            let starts = std::iter::repeat_n(started, if is_refused { 0 } else { 2 });
            (
                starts.chain([Input::TurnEnded(turn, result)]).collect(),
                attempt,
            )
        }
        Action::Task(Task::CheckWorkflow(_)) if is_refused => {
            (report(Report::Checked(Some("no".into()))), attempt)
        }
        Action::Task(Task::CheckWorkflow(_)) => (report(Report::Checked(None)), None),
        Action::Task(Task::AwaitWorkflow(_)) => (
            report(Report::WorkflowEnded {
                ending,
                may_retry: !is_cut,
            }),
            attempt,
        ),
        Action::Task(Task::Transcribe(offset)) => (report(Report::Transcribed(offset + 1)), None),
        Action::Task(Task::Tidy(_)) => (report(Report::Tidied(KeptWork::default())), None),
        Action::Close(session) => (vec![Input::Closed(session)], None),
        Action::Timer(due) => {
            *now = due.max(*now);
            (vec![Input::Tick], None)
        }
        Action::Interrupt(_) | Action::Withdraw(_) => (Vec::new(), None),
    }
}

proptest! {
    #![proptest_config(crate::seeded())]

    #[test]
    fn only_a_plain_failure_is_tried_again_and_the_run_finishes_once_and_truly(
        (is_workflow, has_transcript, has_worktree) in any::<(bool, bool, bool)>(),
        max_retries in 0u32..4,
        timeout_ms in prop::option::weighted(0.3, 1u64..900),
        moves in prop::collection::vec(moves(), 0..60),
    ) {
        let timeout_ms = timeout_ms.and_then(|ms| ms.try_into().ok());
        let policy = Policy { max_retries, timeout_ms, ..Policy::default() };
        let mut now = Time(1000);
        let mut state = State::new(is_workflow, policy, has_transcript, now);
        state.worktree = has_worktree.then(|| RunWorktree { project: "p".into(), branch: "b".into() });
        let mut is_tidy = !has_worktree;
        let mut effects = state.apply(Input::Tick, now);
        let (mut attempts, mut stop, mut open_session) = (Vec::new(), None, None);
        for next in moves {
            let agenda = state.agenda();
            let has_finished = matches!(effects.last(), Some(Effect::Finish(_)));
            prop_assert_eq!(agenda.is_empty(), has_finished);
            if has_finished {
                prop_assert!(state.apply(Input::Cancel(None), now).is_empty());
                break;
            }
            for action in &agenda {
                if let Action::Turn(session, turn) = action {
                    prop_assert_eq!(open_session.get_or_insert(session.clone()), session);
                    prop_assert_eq!(agenda.contains(&Action::Interrupt(turn.clone())), stop.is_some());
                }
            }
            let inputs = match next {
                Move::Restart => {
                    state = serde_json::from_value(json!(state)).unwrap();
                    prop_assert!(state.apply(Input::Tick, now).is_empty());
                    prop_assert_eq!(state.agenda(), agenda);
                    continue;
                }
                Move::Cancel => {
                    // The ending is settled before the worktree is tidied.
                    if !matches!(state.phase, Phase::Tidying(..)) {
                        stop.get_or_insert(RunStatus::Cancelled);
                    }
                    vec![Input::Cancel(None)]
                }
                Move::Finish(pick, result) => {
                    let action = pick.get(&Vec::from_iter(agenda)).clone();
                    open_session.take_if(|open| action == Action::Close(open.clone()));
                    is_tidy |= matches!(action, Action::Task(Task::Tidy(_))) && open_session.is_none();
                    let (inputs, attempt) = finish(action, result, &mut now);
                    attempts.extend(attempt);
                    if timeout_ms.is_some_and(|ms| now.0 >= 1000 + ms.get() as i64) {
                        stop.get_or_insert(RunStatus::Timeout);
                    }
                    inputs
                }
            };
            effects.extend(inputs.into_iter().flat_map(|input| state.apply(input, now)));
        }

        let began = effects.iter().filter(|effect| matches!(effect, Effect::TurnBegan(..)));
        prop_assert!(began.count() <= attempts.len() && attempts.len() <= max_retries as usize + 1);
        prop_assert!(attempts.iter().rev().skip(1).all(|&earlier| earlier == (RunStatus::Failed, false)));
        if let Some(Effect::Finish(ending)) = effects.last() {
            let last = attempts.last().map(|&(status, _)| status);
            let success = last.filter(|&status| status == RunStatus::Success);
            prop_assert_eq!(Some(ending.status), success.or(stop).or(last));
            prop_assert_eq!((open_session, is_tidy), (None, true));
            if stop.is_none() && attempts.last() == Some(&(RunStatus::Failed, false)) {
                prop_assert_eq!(attempts.len(), max_retries as usize + 1);
            }
        }
    }
}
