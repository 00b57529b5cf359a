use proptest::prelude::*;
use proptest::sample::select;
use serde_json::json;

use super::*;
use crate::agent::adapters::claude::commands::Safety;
use crate::agent::{Decision, Invocation};

#[derive(Clone, Debug)]
enum Step {
    Command(Command),
    Line(String),
    Side(side::Message),
}

/// Few enough that commands, requests and lines often name the same thing.
fn id() -> impl Strategy<Value = String> {
    (1..6).prop_map(|number| format!("{number:012x}"))
}

fn command() -> impl Strategy<Value = Command> {
    let model = select(&["default", "small"][..]);
    (id(), model, any::<bool>()).prop_flat_map(|(id, model, flag)| {
        let (ask, id) = (AskId::from(&*id), InputId::from(id));
        select(vec![
            Command::Prompt(Prompt {
                id: id.clone(),
                text: "hello".into(),
                model: model.into(),
                reload_skills: flag,
                images: Vec::new(),
                command: (model == "small" && !flag).then(|| Invocation {
                    name: "init".into(),
                    arguments: String::new(),
                }),
            }),
            Command::Steer {
                id,
                text: "more".into(),
            },
            Command::Interrupt,
            Command::Compact,
            Command::Decide {
                ask: ask.clone(),
                decision: Decision::Allow,
            },
            Command::Answer {
                ask,
                answers: flag.then(|| vec![vec!["yes".into()]]),
            },
        ])
    })
}

fn message() -> impl Strategy<Value = Value> {
    id().prop_flat_map(|id| {
        let content = |kind, block| json!({"type": kind, "message": {"id": id, "content": [block]}});
        let event = |event| json!({"type": "stream_event", "api_message_id": id, "event": event});
        let request = |request| json!({"type": "control_request", "request_id": id, "request": request});
        let usage = json!({"input_tokens": u64::MAX, "output_tokens": u64::MAX});
        let questions = json!({"questions": [{"question": "Which?", "options": [{"label": "yes"}]}]});
        let mut returned = content("user", json!({"type": "tool_result", "tool_use_id": id}));
        returned["tool_use_result"] = json!({"id": id, "nextFireAt": 9.5});
        select(vec![
            json!({"type": "command_lifecycle", "command_uuid": id, "state": "started"}),
            json!({"type": "command_lifecycle", "command_uuid": id, "state": "cancelled"}),
            json!({"type": "command_lifecycle", "state": "started", "wakeup_source": "cron"}),
            json!({"type": "system", "subtype": "init"}),
            json!({"type": "system", "subtype": "status", "status": "requesting"}),
            json!({"type": "system", "subtype": "task_started", "task_id": id}),
            json!({"type": "system", "subtype": "task_notification", "task_id": id}),
            json!({"type": "system", "subtype": "compact_boundary", "compact_metadata": {"pre_tokens": 9}}),
            json!({"type": "system", "subtype": "api_retry", "error_status": 401, "attempt": 2}),
            json!({"type": "system", "subtype": "api_retry", "attempt": 1, "retry_delay_ms": 1e300}),
            json!({"type": "system", "subtype": "informational", "prevent_continuation": true, "content": "no"}),
            event(json!({"type": "message_start", "message": {"id": id, "usage": usage}})),
            event(json!({"type": "message_delta", "usage": usage})),
            event(json!({"delta": {"text": "hi"}})),
            event(json!({"delta": {"thinking": "hm"}})),
            json!({"type": "stream_event", "api_message_id": id, "abandoned_blocks": {}}),
            content("assistant", json!({"type": "text", "text": "hi"})),
            content("assistant", json!({"type": "tool_use", "id": id, "name": "CronCreate", "input": {}})),
            returned,
            json!({"type": "rate_limit_event", "rate_limit_info": {"status": "rejected", "resetsAt": 9, "rateLimitType": "five_hour"}}),
            json!({"type": "assistant", "is_api_error_message": true, "error": "rate_limit"}),
            json!({"type": "system", "subtype": "background_tasks_changed", "tasks": [{"task_id": id}]}),
            json!({"type": "result", "user_message_uuids": [id], "total_cost_usd": 0.5}),
            json!({"type": "result", "model_usage_since_last_result": {"small": {"costUSD": 0.5}}}),
            json!({"type": "user", "message": {"content": "a summary"}}),
            request(json!({"subtype": "can_use_tool", "tool_name": "Bash", "input": {"command": "ls"}})),
            request(json!({"subtype": "can_use_tool", "tool_name": "AskUserQuestion", "input": questions})),
            request(json!({"subtype": "hook_callback", "input": {"permission_mode": "plan"}})),
            json!({"type": "control_cancel_request", "request_id": id}),
            json!({"type": "control_response", "response": {"request_id": id, "response": {}}}),
            json!({"type": "control_response", "response": {"request_id": id, "error": "no"}}),
            json!({"type": "result", "user_message_uuids": [id], "usage": usage}),
            json!({"type": "result", "user_message_uuids": [id], "is_error": true, "errors": ["no"]}),
        ])
    })
}

/// A real message in which one value, at any depth, is of another type.
fn damaged_message() -> impl Strategy<Value = Value> {
    let wrong = json!([null, true, -1, u64::MAX, "", "é", [], [[1]], {}]);
    let wrong = select(wrong.as_array().unwrap().clone());
    let path = prop::collection::vec(any::<usize>(), 1..5);
    (message(), path, wrong).prop_map(|(mut message, path, wrong)| {
        let mut place = &mut message;
        for step in path {
            if !(place.is_object() || place.is_array()) || *place == json!({}) {
                break;
            }
            let mut children: Vec<_> = match place {
                Value::Object(fields) => fields.values_mut().collect(),
                other => other.as_array_mut().unwrap().iter_mut().collect(),
            };
            place = children.swap_remove(step % children.len());
        }
        *place = wrong;
        message
    })
}

fn step() -> impl Strategy<Value = Step> {
    prop_oneof![
        3 => command().prop_map(Step::Command),
        8 => message().prop_map(|message| Step::Line(message.to_string())),
        4 => damaged_message().prop_map(|message| Step::Line(message.to_string())),
        1 => Just(Step::Side(side::Message::TimerExpired)),
        1 => Just(Step::Side(side::Message::Commands(Vec::new()))),
        1 => id().prop_map(|id| Step::Side(side::Message::Judged(id.into(), Safety::PreapprovesTools))),
        1 => any::<String>().prop_map(Step::Line),
    ]
}

/// Everything that can be seen of a step, with the state after it.
fn take(driver: &mut ClaudeDriver, step: Step) -> String {
    let mut out = Out::default();
    let error = match step {
        Step::Command(command) => {
            driver.command(command, &mut out);
            None
        }
        Step::Side(message) => driver.side_message(message, &mut out).err(),
        Step::Line(line) => driver.line(&line, &mut out).err(),
    };
    format!(
        "{error:?} {:?} {:?} {}",
        out.events,
        out.lines,
        json!(driver)
    )
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 64, ..crate::seeded() })]

    #[test]
    fn no_line_panics_and_a_stored_driver_goes_on_the_same(
        steps in prop::collection::vec(step(), 0..120),
    ) {
        let [mut kept, mut stored] = [(); 2].map(|()| ClaudeDriver {
            model: Some("small".into()),
            requests: [(format!("{:012x}", 5), Purpose::Initialize)].into(),
            ..ClaudeDriver::default()
        });
        for step in steps {
            stored = serde_json::from_str(&serde_json::to_string(&stored).unwrap()).unwrap();
            prop_assert_eq!(take(&mut kept, step.clone()), take(&mut stored, step));
        }
    }
}
