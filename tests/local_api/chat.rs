//! Chat and its stream.

use crate::client::{Api, serving};
use crate::support::prelude::*;

#[tokio::test]
async fn the_stream_gives_the_turn_from_its_beginning_and_only_once() {
    let (rig, api) = serving().await;
    let chat = api
        .chat([
            think("hm"),
            say("a\n\nb "),
            reads(1, 3),
            say("世界"),
            mark("end"),
        ])
        .await;
    rig.claude.reached("end").await;
    let mut stream = api.follow(&chat).await;
    let done = stream.ends_with("done").await;
    assert_eq!(stream.outline(), "thinking token tool token done");
    assert_eq!(stream.joined("thinking"), "hm");
    assert_eq!(stream.joined("token"), "a\n\nb 世界");
    assert!(done["tps"].as_f64().unwrap() > 0.0);
    assert_eq!(
        done,
        json!({"text": "a\n\nb 世界", "tokens": 30, "tps": done["tps"], "status": "completed"})
    );
    let [call, result] = stream.all("tool").try_into().unwrap();
    assert_eq!([&call["phase"], &call["name"]], ["call", "Read"]);
    assert!(
        serde_json::from_str::<Value>(&text(&call["arguments"]))
            .unwrap()
            .is_object()
    );
    assert_eq!(
        result,
        json!({"phase": "result", "id": call["id"], "success": true, "output": "xxx"})
    );

    for id in [chat, json!({"streamId": "unknown"})] {
        let mut stream = api.follow(&id).await;
        stream.ends_with("error").await;
        assert_eq!(stream.seen.len(), 1);
    }
}

#[tokio::test]
async fn earlier_messages_are_context_for_a_new_session_only() {
    let (rig, api) = serving().await;
    let messages = |context: &str, input: &str| json!([{"role": "system", "content": context}, {"role": "user", "content": input}]);
    let first = api
        .post(
            "/api/ai/chat",
            json!({"messages": messages("Be terse", "one"), "sessionId": null}),
        )
        .await;
    api.follow(&first).await.ends_with("done").await;
    let second = json!({"messages": messages("Be wordy", &prompt([say("two")])), "sessionId": first["sessionId"]});
    let second = api.post("/api/ai/chat", second).await;
    assert_eq!(second["sessionId"], first["sessionId"]);
    let mut stream = api.follow(&second).await;
    stream.ends_with("done").await;
    assert_eq!(stream.joined("token"), "two");
    let heard = rig.claude.heard_by(&rig.claude.last_prompt());
    assert!(heard.contains("Be terse") && heard.contains("one") && !heard.contains("Be wordy"));
}

#[tokio::test]
async fn the_defaults_are_the_first_available_agent_and_a_scratch_project() {
    let mut rig = Rig::new();
    let missing = toml! { id = "missing" kind = "claude-code" command = "/no/such/claude" };
    rig.config["agents"]
        .as_array_mut()
        .unwrap()
        .insert(0, missing.into());
    rig.start().await;
    let api = Api::of(&rig).await;
    let place_of = async |chat: Value| {
        api.follow(&chat).await.ends_with("done").await;
        let prompt = rig.claude.last_prompt();
        let session = api
            .get(&format!("/api/sessions/{}", text(&chat["sessionId"])))
            .await;
        assert_eq!([&session["tenant"], &session["agent"]], ["local", AGENT]);
        (rig.claude.launch_of(&prompt).text, text(&session["model"]))
    };
    let (directory, model) = place_of(api.chat([]).await).await;
    assert!(
        directory.starts_with(rig.data_dir.to_str().unwrap()) && directory.ends_with("/scratch")
    );
    assert_eq!(model, "default");

    let project = api
        .post("/api/rpc/project.create", json!({"name": "notes"}))
        .await["project"]
        .take();
    for name in ["projectId", "path"] {
        let chat = api
            .chat_with([], json!({"project": project[name], "model": "small"}))
            .await;
        assert_eq!(
            place_of(chat).await,
            (text(&project["path"]), "small".into())
        );
    }
}

#[tokio::test]
async fn a_bad_request_names_its_fault_and_starts_nothing() {
    let confined = toml! { local = { policy = { allowed_project_roots = ["projects"] } } };
    let (rig, tenant) = Rig::with(confined, toml::Table::new()).await;
    let (api, foreign) = (Api::of(&rig).await, tenant.session().await);
    let hello = json!([{"role": "user", "content": "Hello"}]);
    for (status, body, needle) in [
        (400, json!({}), "messages"),
        (400, json!({"messages": []}), "messages"),
        (
            400,
            json!({"messages": [{"role": "user", "content": " "}]}),
            "messages[0].content",
        ),
        (
            400,
            json!({"messages": [{"role": "user", "content": 7}]}),
            "messages[0].content",
        ),
        (409, json!({"messages": hello, "agent": "nobody"}), "nobody"),
        (409, json!({"messages": hello, "model": "huge"}), "huge"),
        (
            404,
            json!({"messages": hello, "project": "nothing"}),
            "nothing",
        ),
        (
            403,
            json!({"messages": hello, "project": rig.home}),
            "policy",
        ),
        (404, json!({"messages": hello, "sessionId": "none"}), "none"),
        (
            404,
            json!({"messages": hello, "sessionId": foreign.id}),
            "tenant",
        ),
    ] {
        api.refused(status, "/api/ai/chat", body, needle).await;
    }
    assert_eq!(
        api.get("/api/sessions?tenant=local").await,
        json!({"sessions": []})
    );
}

#[tokio::test]
async fn a_tool_waits_for_the_owner_and_a_refusal_aborts_the_turn() {
    let (rig, api) = serving().await;
    let mut stream = api
        .follow(
            &api.chat([bash("make"), bash("make clean"), mark("late")])
                .await,
        )
        .await;
    let asked = stream.approval().await;
    assert_eq!(
        [&asked["name"], &asked["arguments"]],
        ["Bash", r#"{"command":"make"}"#]
    );
    assert_eq!(asked["id"], stream.all("tool")[0]["id"]);
    assert!(
        text(&asked["expiresAt"])
            .parse::<jiff::Timestamp>()
            .unwrap()
            > jiff::Timestamp::now()
    );
    assert!(rig.claude.commands_run().is_empty());

    let route = |asked: &Value| format!("/api/ai/tool-approvals/{}", text(&asked["approvalId"]));
    api.refused(400, &route(&asked), json!({}), "approved")
        .await;
    assert_eq!(
        api.post(&route(&asked), json!({"approved": true})).await,
        json!({"ok": true})
    );
    api.refused(404, &route(&asked), json!({"approved": false}), "approval")
        .await;
    api.post(
        &route(&stream.approval().await),
        json!({"approved": false, "reason": "Keep the build"}),
    )
    .await;
    assert_eq!(stream.ends_with("done").await["status"], "aborted");
    assert_eq!(rig.claude.commands_run(), ["make"]);
    assert!(
        rig.claude.entries(Kind::Refused)[0]
            .text
            .contains("Keep the build")
    );
}

#[tokio::test]
async fn cancel_stops_its_own_turn_whether_running_or_queued() {
    let (rig, api) = serving().await;
    let running = api.chat([say("so far"), hold("never")]).await;
    let same = json!({"sessionId": running["sessionId"]});
    let queued = api.chat_with([mark("cancelled")], same.clone()).await;
    let last = api.chat_with([say("last")], same).await;
    let cancel = async |chat: &Value| {
        let path = format!("/api/ai/cancel?streamId={}", text(&chat["streamId"]));
        assert_eq!(api.post(&path, Value::Null).await, json!({"ok": true}));
    };
    let mut stream = api.follow(&running).await;
    stream.until("token").await;
    cancel(&queued).await;
    assert_eq!(
        api.follow(&queued).await.ends_with("done").await["status"],
        "interrupted"
    );
    cancel(&running).await;
    let done = stream.ends_with("done").await;
    assert_eq!([&done["status"], &done["text"]], ["interrupted", "so far"]);
    cancel(&running).await;
    assert_eq!(
        api.follow(&last).await.ends_with("done").await["text"],
        "last"
    );
    assert!(rig.claude.marks().is_empty());
    api.refused(
        404,
        "/api/ai/cancel?streamId=unknown",
        Value::Null,
        "unknown",
    )
    .await;
}

#[tokio::test]
async fn a_failed_turn_ends_the_stream_with_its_cause() {
    let (_rig, api) = serving().await;
    let chat = api
        .chat([Step::Exit {
            code: 3,
            stderr: "boom".into(),
        }])
        .await;
    assert!(text(&api.follow(&chat).await.ends_with("error").await["message"]).contains("boom"));
}

#[tokio::test]
async fn the_turn_goes_on_when_its_stream_is_closed() {
    let (rig, api) = serving().await;
    let chat = api
        .chat([say("a"), hold("gate"), say("b"), mark("end")])
        .await;
    api.follow(&chat).await.until("token").await;
    rig.claude.open("gate");
    rig.claude.reached("end").await;
}

#[tokio::test]
async fn done_holds_the_whole_of_a_reply_too_long_for_a_link() {
    let (_rig, api) = serving().await;
    let chat = api
        .chat([Step::Repeat {
            text: "世界".into(),
            times: 400_000,
        }])
        .await;
    let mut stream = api.follow(&chat).await;
    let done = stream.ends_with("done").await;
    assert!(done["text"] == "世界".repeat(400_000) && done["text"] == stream.joined("token"));
}
