use proptest::prelude::*;
use serde_json::json;

use super::*;
use crate::protocol::stream::TurnStatus::{Completed, Failed};

#[derive(Clone, Debug)]
enum Input {
    Reply(Plan),
    Babble,
    Fail,
    Crash,
    Approve(Option<Plan>),
    Cancel,
    Abandon,
}

/// Steps depend only on lower indexes, so that there is no cycle, and are listed in any order.
fn plans() -> impl Strategy<Value = Plan> {
    let steps = prop::collection::vec(any::<(bool, u8, bool)>(), 1..6).prop_map(|drawn| {
        let step = |((requires_approval, needs, reworded), index): ((bool, u8, bool), u32)| Step {
            index,
            description: format!("{index} {reworded}"),
            requires_approval,
            depends_on: (0..index).filter(|need| needs >> need & 1 == 1).collect(),
            tool_name: None,
            args: None,
        };
        drawn.into_iter().zip(0..).map(step).collect::<Vec<_>>()
    });
    steps.prop_shuffle().prop_map(|steps| Plan {
        goal: String::new(),
        reasoning: String::new(),
        steps,
    })
}

fn inputs() -> impl Strategy<Value = Input> {
    prop_oneof![
        20 => plans().prop_map(Input::Reply),
        2 => Just(Input::Babble),
        3 => Just(Input::Fail),
        2 => Just(Input::Crash),
        12 => prop::option::weighted(0.3, plans()).prop_map(Input::Approve),
        1 => Just(Input::Cancel),
        1 => Just(Input::Abandon),
    ]
}

fn apply(run: &mut State, input: Input) -> Vec<Effect> {
    let result = match input {
        Input::Abandon if !run.has_ended() => return run.abandon(),
        Input::Cancel | Input::Abandon => return run.cancel(),
        Input::Approve(edit) if run.gate().is_some() => return run.approve(edit).unwrap(),
        Input::Approve(_) => return run.end_turn(&"stale".into(), TurnResult::of(Failed, "late")),
        Input::Reply(plan) => TurnResult::of(Completed, &format!("```json\n{}\n```", json!(plan))),
        Input::Babble => TurnResult::of(Completed, "Hm."),
        Input::Fail => TurnResult::of(Failed, "broke"),
        Input::Crash => TurnResult::cut(),
    };
    let turn = run.turn().cloned().unwrap_or_else(TurnId::mint);
    run.end_turn(&turn, result)
}

proptest! {
    #![proptest_config(crate::seeded())]

    #[test]
    fn steps_keep_to_gates_and_dependencies_and_nothing_follows_the_end(
        (plan_gate, step_gate, replan) in any::<(bool, bool, bool)>(),
        max_replans in 0u32..3,
        inputs in prop::collection::vec(inputs(), 0..40),
    ) {
        let config = PlanRunConfig {
            require_plan_approval: plan_gate,
            require_step_approval: step_gate,
            replan_on_failure: replan,
            max_replans: Some(max_replans),
        };
        let (mut run, _) = State::begin("goal".into(), config, None).unwrap();
        // The description of each step that has completed under the present plan, by index.
        let mut finished = std::collections::BTreeMap::new();
        let mut running = None;
        for input in inputs {
            let before = run.clone();
            let effects = apply(&mut run, input);
            if before.has_ended() {
                prop_assert!(effects.is_empty() && run.phase == before.phase);
            }
            for effect in effects {
                match effect {
                    Effect::Emit(Event::PlanReady { .. }) => {
                        finished.clear();
                        prop_assert_eq!(run.status() == PlanRunStatus::AwaitingPlanApproval, plan_gate);
                    }
                    Effect::Emit(Event::StepStart { index, description }) => {
                        let Phase::Executing { step, .. } = &run.phase else { panic!("no turn") };
                        prop_assert!(step.depends_on.iter().all(|need| finished.contains_key(need)));
                        prop_assert_ne!(finished.remove(&index), Some(description.clone()));
                        if step_gate && step.requires_approval {
                            prop_assert_eq!(before.status(), PlanRunStatus::AwaitingStepApproval);
                        }
                        prop_assert_eq!(running.replace((index, description)), None);
                    }
                    Effect::EndStep(status, _) => {
                        let step = running.take().unwrap();
                        finished.extend((status == StepStatus::Completed).then_some(step));
                    }
                    Effect::Emit(Event::Complete { .. }) => {
                        let steps = &run.plan.as_ref().unwrap().steps;
                        prop_assert!(steps.iter().all(|step| finished.get(&step.index) == Some(&step.description)));
                    }
                    Effect::Emit(_) => {}
                }
            }
            prop_assert_eq!(running.is_some(), run.status() == PlanRunStatus::Executing);
            let allowed = if replan { max_replans } else { 0 };
            prop_assert!(run.replans <= allowed);
            run = serde_json::from_value(json!(run)).unwrap();
        }
    }
}
