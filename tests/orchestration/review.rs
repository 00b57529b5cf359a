use crate::flow::*;
use crate::graph::executor_says;
use crate::support::prelude::*;
use crate::support::session::merged;

fn review(more: Value) -> String {
    directive(
        "human_review",
        merged(json!({"title": "Release?", "summary": "All green"}), more),
    )
}

async fn start(rig: &Rig, tenant: &Tenant, more: Value) -> Flow {
    executor_says(rig, &[&review(more)]);
    rig.claude.reply(
        "REJECTED",
        [say(&directive("done", json!({"finalSummary": "gave up"})))],
    );
    Flow::start(tenant, json!({"plan": graph(2)})).await
}

#[tokio::test]
async fn approval_completes_the_workflow() {
    let (rig, tenant) = Rig::started().await;
    let artifacts = json!([{"path": "notes.md", "role": "report"}]);
    let flow = start(
        &rig,
        &tenant,
        json!({"artifacts": artifacts, "reason": "risky"}),
    )
    .await;
    let request = tenant.nth("interaction.request", 0).await;
    let (params, form) = (&request.params, &request.params["form"]);
    assert!(params["requestId"].is_string() && params["at"].is_string());
    assert_eq!(
        [&params["sessionId"], &params["reason"]],
        [&*flow.id, "risky"]
    );
    assert_eq!(params["timeoutSeconds"], 1800);
    assert_eq!(
        [&form["title"], &form["description"]],
        ["Release?", "All green"]
    );
    assert_eq!(form["metadata"], flow.own(json!({"artifacts": artifacts})));
    let fields = form["fields"].as_array().unwrap().iter();
    assert_eq!(
        Vec::from_iter(fields.map(|field| json!([
            field["key"],
            field["name"],
            field["type"],
            field["required"]
        ]))),
        [
            json!(["approved", "approved", "boolean", true]),
            json!(["feedback", "feedback", "text", false]),
            json!(["reviewer", "reviewer", "text", false]),
        ]
    );
    assert_eq!(flow.status().await["status"], "running");

    let values = json!({"approved": true, "feedback": "Ship it", "reviewer": "qa"});
    tenant.answer(&request, json!({"action": "submit", "values": values}));
    assert_eq!(flow.ended().await["finalText"], "Ship it");
    assert_eq!(
        flow.outline()[4..],
        [
            "round.started",
            "human_review.requested",
            "human_review.resolved",
            "workflow.status completed"
        ]
    );
    assert_eq!(
        flow.payloads("human_review.requested"),
        [
            json!({"title": "Release?", "summary": "All green", "artifacts": artifacts, "reason": "risky"})
        ]
    );
    assert_eq!(flow.payloads("human_review.resolved"), [values]);
}

#[tokio::test]
async fn only_a_plain_yes_approves_whatever_shape_it_comes_in() {
    let (rig, tenant) = Rig::started().await;
    for (reply, approves) in [
        (json!({"values": {"approved": "true"}}), true),
        (json!({"approved": true}), true),
        (json!({"approved": "false"}), false),
        (json!({"values": {"approved": 1}}), false),
        (
            json!({"action": "cancel", "values": {"approved": true}}),
            false,
        ),
        (Value::Null, false),
    ] {
        let answer = reply.clone();
        tenant.on("interaction.request", move |_| {
            Answer::Result(answer.clone())
        });
        let status = start(&rig, &tenant, json!({})).await.ended().await;
        let expected = if approves {
            review(json!({}))
        } else {
            "gave up".into()
        };
        assert_eq!(status["finalText"], expected, "{reply}");
    }
    tenant.on("interaction.request", |_| {
        Answer::Error(json!({"code": -32000, "message": "no"}))
    });
    assert_eq!(
        start(&rig, &tenant, json!({})).await.ended().await["finalText"],
        "gave up"
    );
}

#[tokio::test]
async fn a_rejection_outlives_a_reconnect_and_goes_back_to_the_executor() {
    let (rig, tenant) = Rig::started().await;
    let flow = start(&rig, &tenant, json!({})).await;
    let id = tenant.nth("interaction.request", 0).await.params["requestId"].take();
    tenant.reconnect().await;
    assert_eq!(
        tenant.nth("interaction.request", 1).await.params["requestId"],
        id
    );

    let values = json!({"approved": false, "feedback": "Add tests", "reviewer": "qa"});
    let response = json!({"requestId": id, "action": "submit", "values": values, "at": jiff::Timestamp::now()});
    tenant.notify("interaction.response", response);
    assert_eq!(flow.ended().await["finalText"], "gave up");
    assert_eq!(
        flow.payloads("round.completed"),
        [json!({"iteration": 1, "workerCount": 1})]
    );
    let told = "[__human_review__]\n[HUMAN REVIEW REJECTED]\nReviewer: qa\nFeedback:\nAdd tests";
    assert_eq!(prompts_with(&rig, told).len(), 1);
}

#[tokio::test]
async fn silence_rejects_after_the_timeout_and_its_grace() {
    let (rig, tenant) = Rig::started().await;
    let flow = start(&rig, &tenant, json!({"timeoutSeconds": 1})).await;
    assert_eq!(flow.ended().await["finalText"], "gave up");
    assert_eq!(
        flow.payloads("human_review.resolved"),
        [json!({"approved": false})]
    );
    let time = |event: &Value| {
        text(&event["timestamp"])
            .parse::<jiff::Timestamp>()
            .unwrap()
    };
    let events = flow.events();
    assert!(
        time(&events[6])
            .duration_since(time(&events[5]))
            .as_millis()
            >= 5900
    );
}

#[tokio::test]
async fn a_review_is_withdrawn_when_its_workflow_is_cancelled() {
    let (rig, tenant) = Rig::started().await;
    let flow = start(&rig, &tenant, json!({})).await;
    let id = tenant.nth("interaction.request", 0).await.params["requestId"].take();
    flow.call("workflow.cancel", json!({})).await;
    assert_eq!(flow.ended().await["status"], "cancelled");
    let reply = tenant
        .call("interaction.cancel", json!({"requestId": id}))
        .await;
    assert_eq!(reply["cancelled"], false);
    assert_eq!(session_statuses(&tenant).await, ["terminated"]);
}

#[tokio::test]
async fn a_waiting_review_is_asked_again_after_a_kill_with_its_id_and_its_deadline() {
    let (mut rig, tenant) = Rig::started().await;
    let flow = start(&rig, &tenant, json!({})).await;
    let first = tenant.nth("interaction.request", 0).await;
    rig.restart().await;
    let again = tenant.nth("interaction.request", 1).await;
    assert_eq!(again.params, first.params);

    tenant.answer(&again, json!({"approved": false}));
    assert_eq!(flow.ended().await["finalText"], "gave up");
    assert_eq!(flow.payloads("human_review.requested").len(), 1);
    let prompts = rig.claude.prompts();
    assert!(prompts.len() == 2 && prompts[0].conversation == prompts[1].conversation);
}
