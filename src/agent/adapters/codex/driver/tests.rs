use proptest::prelude::*;
use proptest::sample::select;

use super::*;
use crate::agent::adapters::arbitrary::mangled;
use crate::agent::{Access, AskId, Decision};
use hook::{Message, Request, Verdict};

#[derive(Clone, Debug)]
enum Step {
    Command(Command),
    Line(Value),
    Side(Message),
}

fn driver() -> CodexDriver {
    let thread = Thread {
        attachments: "/attached".into(),
        id: "a".into(),
        cwd: "/project".into(),
        access: Access::AskRisky,
        allowed_tools: Some(vec!["Bash".into(), "apply_patch".into()]),
        effort: None,
        shows_reasoning: true,
        default_model: None,
    };
    CodexDriver::new(thread, "/hook".into(), 0, []).0
}

fn apply(driver: &mut CodexDriver, step: Step) -> Out {
    let mut out = Out::default();
    match step {
        Step::Command(command) => driver.command(command, &mut out),
        Step::Line(line) => driver.line(&line.to_string(), &mut out).unwrap(),
        Step::Side(message) => driver.side_message(message, &mut out).unwrap(),
    }
    out
}

/// Applies a step to a driver that was stored and opened again.
fn restart_and_apply(driver: &mut CodexDriver, step: Step) -> Out {
    *driver = serde_json::from_str(&rpc::to_json(driver)).unwrap();
    apply(driver, step)
}

fn prompt(reload_skills: bool) -> Command {
    let prompt = json!({"id": "a", "text": "Go.", "model": "m", "reload_skills": reload_skills});
    Command::Prompt(serde_json::from_value(prompt).unwrap())
}

fn hook_call(relay: &str, tool: &str, tool_input: Value) -> Step {
    Step::Side(Message::Call(hook::Call {
        relay: relay.into(),
        tool_use_id: "a".into(),
        tool_name: tool.into(),
        tool_input,
    }))
}

/// Params that suit every method, so that most steps get past the parsing.
fn params(item: &str) -> Value {
    let tokens = json!({"totalTokens": 3, "inputTokens": u64::MAX, "outputTokens": 1});
    let questions = json!([{"id": "a", "title": "Why?", "question": "Why?", "options": ["b"]}]);
    json!({
        "threadId": "a", "turnId": "a", "itemId": "a", "requestId": 1, "delta": "é",
        "turn": {"id": "a", "status": "completed"},
        "willRetry": true, "command": "sh -c b", "questions": questions,
        "tokenUsage": {"total": tokens, "last": tokens},
        "_meta": {"codex_approval_kind": "mcp_tool_call", "tool_name": "a", "tool_params": {}},
        "item": {
            "type": item, "id": "a", "clientId": "a", "text": "é", "summary": ["b"],
            "questions": questions, "command": "b", "cwd": "/", "changes": [{"path": "b"}],
            "server": "", "tool": "a", "arguments": {},
        },
    })
}

fn notification(method: &str, item: &str) -> Step {
    Step::Line(json!({"method": method, "params": params(item)}))
}

fn any_step() -> impl Strategy<Value = Step> {
    let words = |text: &'static str| select(text.split_whitespace().collect::<Vec<_>>());
    let notifications = words(
        "item/started item/completed item/completed turn/started turn/completed error
        serverRequest/resolved item/agentMessage/delta item/reasoning/textDelta
        thread/tokenUsage/updated",
    );
    let requests = words(
        "item/tool/requestUserInput item/commandExecution/requestApproval unknown
        item/fileChange/requestApproval item/permissions/requestApproval
        mcpServer/elicitation/request",
    );
    let any_params = || {
        let items = "userMessage agentMessage reasoning contextCompaction commandExecution fileChange mcpToolCall";
        words(items).prop_flat_map(|item| mangled(params(item)))
    };
    let outcome = prop_oneof![
        mangled(json!({"result": {"data": [{"itemId": "a", "processId": "b"}]}})),
        mangled(json!({"error": {"message": "no"}})),
    ];
    let line = prop_oneof![
        4 => (notifications, any_params()).prop_map(|(method, params)| json!({"method": method, "params": params})),
        1 => (requests, any_params()).prop_map(|(method, params)| json!({"id": 1, "method": method, "params": params})),
        2 => (1..8, outcome).prop_map(|(id, mut line)| {
            line.as_object_mut().map(|line| line.insert("id".into(), json!(id)));
            line
        }),
    ];
    let decisions = vec![
        Decision::Allow,
        Decision::Modify(json!({"command": "b"})),
        Decision::Modify(json!([])),
        Decision::Refuse {
            reason: "No.".into(),
        },
    ];
    let asks = || words("a b request-1").prop_map(AskId::from);
    let steer = Command::Steer {
        id: "b".into(),
        text: "More.".into(),
    };
    let command = prop_oneof![
        select(vec![
            prompt(true),
            prompt(false),
            steer,
            Command::Interrupt,
            Command::Compact
        ]),
        (asks(), select(decisions)).prop_map(|(ask, decision)| Command::Decide { ask, decision }),
        (asks(), select(vec![None, Some(vec![vec!["b".to_owned()]])]))
            .prop_map(|(ask, answers)| Command::Answer { ask, answers }),
    ];
    let input = mangled(json!({"command": "*** Add File: b"}));
    prop_oneof![
        6 => line.prop_map(Step::Line),
        3 => command.prop_map(Step::Command),
        1 => (words("a b"), words("Bash apply_patch view_image"), input).prop_map(|(relay, tool, input)| hook_call(relay, tool, input)),
        1 => select(vec![Message::Closed("a".into()), Message::TimerExpired]).prop_map(Step::Side),
    ]
}

proptest! {
    #![proptest_config(crate::seeded())]

    #[test]
    fn no_message_panics_and_a_restart_changes_nothing(
        steps in prop::collection::vec(any_step(), 0..40),
    ) {
        let shown = |out: Out| format!("{:?}", (out.events, out.lines, out.requests));
        let (mut steady, mut restarted) = (driver(), driver());
        for step in steps {
            let expected = shown(apply(&mut steady, step.clone()));
            prop_assert_eq!(shown(restart_and_apply(&mut restarted, step)), expected);
        }
    }
}

#[test]
fn a_repeated_call_asks_once_and_its_verdict_serves_no_other_call() {
    let mut driver = driver();
    let mut step = |step| restart_and_apply(&mut driver, step);
    // As deep as the relay's parser allows.
    let deep = (0..125).fold(json!(0), |inner, _| json!([inner]));
    let call = |relay| hook_call(relay, "Bash", json!({"command": "ls", "more": deep}));
    assert!(matches!(step(call("r")).events[..], [Event::Ask(..)]));
    let repeated = step(call("r"));
    assert!(repeated.events.is_empty() && repeated.requests.is_empty());

    let (ask, decision) = ("r".into(), Decision::Allow);
    for delivery in [Step::Command(Command::Decide { ask, decision }), call("r")] {
        let passed = Request::Verdict("r".into(), Verdict::Pass);
        assert_eq!(step(delivery).requests, [passed]);
    }
    let other = step(call("s"));
    assert!(matches!(other.events[..], [Event::Ask(..)]) && other.requests.is_empty());
}

#[test]
fn the_state_does_not_grow_with_a_turn() {
    let mut driver = driver();
    apply(&mut driver, Step::Command(prompt(false)));
    apply(&mut driver, notification("turn/started", ""));
    let before = rpc::to_json(&driver);
    let (ask, decision) = ("r".into(), Decision::Allow);
    for step in [
        notification("item/agentMessage/delta", ""),
        notification("item/completed", "agentMessage"),
        Step::Command(Command::Answer {
            ask: "a".into(),
            answers: None,
        }),
        hook_call("r", "Bash", json!({"command": "ls"})),
        Step::Command(Command::Decide { ask, decision }),
        Step::Side(Message::Closed("r".into())),
        notification("item/started", "commandExecution"),
        notification("item/completed", "commandExecution"),
    ] {
        apply(&mut driver, step);
    }
    assert_eq!(rpc::to_json(&driver), before);
}

#[test]
fn a_long_wait_for_the_model_is_reported_once_and_one_for_a_command_never() {
    for (item, expected) in [("reasoning", [0, 1, 0]), ("commandExecution", [0; 3])] {
        let mut driver = driver();
        apply(&mut driver, notification("turn/started", ""));
        apply(&mut driver, notification("item/started", item));
        let notices = [(); 3].map(|()| {
            let out = apply(&mut driver, Step::Side(Message::TimerExpired));
            assert_eq!(out.requests, [Request::SetTimer(LONG_SILENCE)]);
            out.events.len()
        });
        assert_eq!(notices, expected);
    }
}
