use proptest::prelude::*;
use proptest::sample::select;
use serde_json::json;

use super::*;
use crate::agent::adapters::arbitrary::mangled;
use crate::agent::adapters::openclaw::wire;

/// The members that make each kind of event. `frame` adds those that all have.
fn kinds() -> Vec<Value> {
    let chat = |state, text| json!({"event": "chat", "state": state, "message": {"content": text}});
    let agent = |stream, data| json!({"event": "agent", "stream": stream, "data": data});
    let message = |message| json!({"event": "session.message", "message": message});
    let usage = json!({"input": u64::MAX, "output": 1});
    vec![
        chat("delta", "é"),
        chat("delta", "é b\n\nà"),
        chat("delta", "bé"),
        chat("final", "é b"),
        chat("final", ""),
        chat("aborted", ""),
        chat("error", ""),
        agent(
            "lifecycle",
            json!({"phase": "start", "completionSource": "reply-dispatch"}),
        ),
        agent("item", json!({"kind": "preamble", "progressText": "é b"})),
        agent("usage", json!({"outputTokens": 1})),
        agent("tool", json!({"phase": "start", "toolCallId": "a"})),
        agent("tool", json!({"phase": "result", "toolCallId": "a"})),
        message(json!({"__openclaw": {"runId": "a"}, "usage": usage})),
        message(json!({"__openclaw": {"steerTargetRunId": "a"}, "idempotencyKey": "b:user"})),
        message(json!({"openclawAutomation": {"runId": "c"}, "content": "é"})),
        json!({"event": "exec.approval.requested", "request": {"sessionKey": "a", "runId": "a"}}),
        json!({"event": "exec.approval.resolved"}),
        json!({"event": "question.requested", "questions": [{"options": [{"label": "b"}]}]}),
        json!({"event": "task", "task": {"runtime": "cron", "childSessionKey": "a"}}),
    ]
}

fn frame() -> impl Strategy<Value = Value> {
    (select(kinds()), select(vec!["a", "a", "b", "c"])).prop_flat_map(|(mut payload, run)| {
        (payload["sessionKey"], payload["runId"]) = (json!("a"), json!(run));
        let event = payload["event"].take();
        let payloads = prop_oneof![Just(payload.clone()), mangled(payload)];
        payloads.prop_map(move |payload| json!({"event": event, "payload": payload}))
    })
}

proptest! {
    #![proptest_config(crate::seeded())]

    #[test]
    fn no_frame_panics_and_input_that_was_sent_is_never_declined_or_forgotten(
        frames in prop::collection::vec(frame(), 0..40),
    ) {
        let mut tracker = Tracker::default();
        for run in ["a", "b"] {
            tracker.sent.push(Sent { input: run.into(), run: run.into(), is_queued: false });
        }
        for frame in frames {
            if let Some(update) = wire::parse(&serde_json::from_value(frame).unwrap(), "a") {
                tracker.follow(update);
                tracker.catch_up();
            }
        }
        tracker.fail("lost".into());
        prop_assert!(tracker.sent.is_empty() && tracker.asks.is_empty());
        let mut is_open = false;
        for event in &tracker.events {
            match event {
                Event::Taken(_) | Event::Unsolicited(_) => {
                    prop_assert!(!mem::replace(&mut is_open, true))
                }
                Event::TurnEnded { .. } => is_open = false,
                event => prop_assert!(!matches!(event, Event::Declined(_))),
            }
        }
        prop_assert!(!is_open);
    }
}
