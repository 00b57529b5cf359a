use proptest::prelude::*;
use proptest::sample::select;
use serde_json::{Value, from_str, from_value, json};

use super::opencode::api::Message;
use super::opencode::asks::Ask;
use super::opencode::rules::Action;
use super::{AcpDriver, Kind, Settings};
use crate::agent::driver::{Driver, Effects};
use crate::agent::{Command, Decision, Event, Prompt};
use crate::sys::rpc::to_json;

fn driver(kind: Kind) -> AcpDriver {
    let mut settings = Settings::default();
    settings.thinking = Some("a".into());
    let mut driver = AcpDriver::new(kind, "s".into(), settings);
    driver.api_directory = matches!(kind, Kind::OpenCode).then(Default::default);
    driver
}

fn restored(driver: &AcpDriver) -> AcpDriver {
    from_str(&to_json(driver)).unwrap()
}

fn prompt(model: &str) -> Command {
    Command::Prompt(Prompt {
        id: "input".into(),
        text: "hi".into(),
        model: model.into(),
        reload_skills: false,
        images: Vec::new(),
        command: None,
    })
}

fn update(update: Value) -> String {
    json!({"method": "session/update", "params": {"sessionId": "s", "update": update}}).to_string()
}

fn api_ask(id: &str) -> Ask {
    let request = json!({"id": id, "permission": "bash", "patterns": ["ls"]});
    Ask::Permission(from_value(request).unwrap(), Action::Ask)
}

/// Any JSON, made mostly of the protocol's own words.
fn any_json() -> impl Strategy<Value = Value> {
    let words = |all: &'static str| select(all.split(' ').collect::<Vec<_>>());
    let texts = words(
        "a b é🌍 pending completed failed execute edit fetch cancelled refusal allow_once allow_always model mode thought_level",
    );
    let keys = words(
        "toolCall toolCallId status kind title content text rawInput command options optionId stopReason usage inputTokens used messageId configOptions id currentValue value currentModeId",
    );
    let leaf = prop_oneof![6 => texts.prop_map(Value::from), 1 => any::<u64>().prop_map(Value::from), 1 => Just(Value::Null)];
    leaf.prop_recursive(3, 24, 4, move |inner| {
        prop_oneof![
            1 => prop::collection::vec(inner.clone(), 0..3).prop_map(Value::from),
            4 => prop::collection::vec((keys.clone(), inner), 0..5).prop_map(Value::from_iter),
        ]
    })
}

/// Takes one step of any sort, and describes all that came of it.
fn step(driver: &mut AcpDriver, sort: usize, n: usize, mut json: Value) -> String {
    let (mut out, id) = (
        Effects::default(),
        driver.last_request.saturating_sub(n as u64 / 4),
    );
    let (ask, text) = (format!("-{n}"), json.to_string());
    let updates = [
        "agent_message_chunk",
        "agent_thought_chunk",
        "tool_call",
        "usage_update",
        "config_option_update",
        "current_mode_update",
    ];
    let mut command = |command| {
        driver.command(command, &mut out);
        Ok(())
    };
    let result = match sort {
        0 | 1 => command(prompt(["a", "default"][sort])),
        2 => command(Command::Steer {
            id: "steer".into(),
            text,
        }),
        3 => command([Command::Interrupt, Command::Compact][n % 2].clone()),
        4 => command(Command::Decide {
            ask: ask.into(),
            decision: Decision::Allow,
        }),
        5 => driver.side_message(Message::Asked(api_ask(&ask)), &mut out),
        6 => driver.side_message(Message::OpenAsks(vec![api_ask(&ask)]), &mut out),
        7 => driver.side_message(Message::TotalUsage(None), &mut out),
        _ => {
            let line = match sort {
                8 => text,
                9 => json!({"id": id, "result": json}).to_string(),
                10 => json!({"id": id, "error": json}).to_string(),
                11 => json!({"id": n, "method": "session/request_permission", "params": json})
                    .to_string(),
                12 => json!({"method": "session/update", "params": json}).to_string(),
                13 => update(json!({"sessionUpdate": updates[n % 2], "content": {"text": text}})),
                _ => {
                    if json.is_object() {
                        json["sessionUpdate"] = updates[n].into();
                    }
                    update(json)
                }
            };
            driver.line(&line, &mut out)
        }
    };
    format!(
        "{result:?} {:?} {:?} {:?}",
        out.events, out.lines, out.requests
    )
}

proptest! {
    #![proptest_config(crate::seeded())]

    #[test]
    fn no_message_panics_and_a_stored_driver_goes_on_as_if_it_had_run(
        kind in select(vec![Kind::Generic, Kind::OpenCode, Kind::Hermes, Kind::Gemini]),
        steps in prop::collection::vec((0..18usize, 0..6usize, any_json()), 0..60),
    ) {
        let (mut kept, mut stored) = (driver(kind), driver(kind));
        for (sort, n, json) in steps {
            stored = restored(&stored);
            prop_assert_eq!(step(&mut kept, sort, n, json.clone()), step(&mut stored, sort, n, json));
        }
    }
}

#[test]
fn steered_input_has_joined_as_soon_as_it_is_written() {
    let (mut driver, mut out) = (driver(Kind::OpenCode), Effects::default());
    driver.command(prompt("default"), &mut out);
    driver.command(
        Command::Steer {
            id: "more".into(),
            text: "also this".into(),
        },
        &mut out,
    );
    assert_eq!(out.lines.len(), 1);
    let call = update(json!({"sessionUpdate": "tool_call", "toolCallId": "a"}));
    driver.line(&call, &mut out).unwrap();
    assert!(out.lines[1].contains("also this"));
    assert!(matches!(out.events.last(), Some(Event::Joined(id)) if &**id == "more"));
}

#[test]
fn a_new_connection_repeats_lost_replies_and_asks_nothing_twice() {
    let (mut driver, mut out) = (driver(Kind::OpenCode), Effects::default());
    let open = |ids: [&str; 3]| Message::OpenAsks(ids.map(api_ask).into());
    driver
        .side_message(open(["decided", "waiting", "gone"]), &mut out)
        .unwrap();
    driver.command(
        Command::Decide {
            ask: "decided".into(),
            decision: Decision::Allow,
        },
        &mut out,
    );
    let (mut driver, mut again) = (restored(&driver), Effects::default());
    driver
        .side_message(open(["decided", "waiting", "new"]), &mut again)
        .unwrap();
    assert_eq!(out.requests.len(), 1);
    assert_eq!(
        format!("{:?}", again.requests),
        format!("{:?}", out.requests)
    );
    assert!(
        matches!(&again.events[..], [Event::Withdrawn(gone), Event::Ask(new, _)] if (&**gone, &**new) == ("gone", "new"))
    );
}
