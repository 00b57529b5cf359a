//! Notifications: those that scripts post, and the daemon's own.

use crate::client::{Api, answer, each, plan, serving};
use crate::support::prelude::*;

const ROUTE: &str = "/api/notifications";

pub async fn notify(api: &Api, title: &str) -> Value {
    api.expect(
        201,
        "POST",
        ROUTE,
        json!({"source": "plugin:test", "level": "info", "title": title}),
    )
    .await
}

#[tokio::test]
async fn an_item_is_stored_and_then_sent_to_every_open_stream() {
    let (mut rig, api) = serving().await;
    let old = notify(&api, "old").await;
    let streams = [
        api.open("notifications", "").await,
        api.open("notifications", "").await,
    ];
    let new = notify(&api, "new\nline").await;
    let expected = json!({"id": new["id"], "source": "plugin:test", "level": "info", "title": "new\nline",
        "body": "", "link": null, "read": false, "createdAt": new["createdAt"], "readAt": null});
    assert_eq!(new, expected);
    for mut stream in streams {
        assert_eq!(stream.until("notification").await, new);
    }
    rig.restart().await;
    assert_eq!(api.get(ROUTE).await, json!([new, old]));
}

#[tokio::test]
async fn items_are_read_listed_and_deleted_and_ids_only_grow() {
    let (_rig, api) = serving().await;
    let mut paths = Vec::new();
    for title in ["a", "b", "c"] {
        paths.push(format!("{ROUTE}/{}", notify(&api, title).await["id"]));
    }
    let titles = async |query: &str| each(&api.get(&format!("{ROUTE}?{query}")).await, "title");
    let read = api.post(&format!("{}/read", paths[1]), Value::Null).await;
    assert!(read["read"] == true && read["readAt"].is_string());
    assert_eq!(
        api.post(&format!("{}/read", paths[1]), Value::Null).await,
        read
    );
    assert_eq!(titles("unreadOnly=true").await, json!(["c", "a"]));
    assert_eq!(titles("limit=2&unreadOnly=").await, json!(["c", "b"]));
    assert_eq!(
        titles(&format!("before={}", read["id"])).await,
        json!(["a"])
    );
    assert_eq!(
        api.get("/api/notifications/unread-count").await,
        json!({"count": 2})
    );
    assert_eq!(
        api.post("/api/notifications/read-all", Value::Null).await,
        json!({"marked": 2})
    );
    assert_eq!(
        api.get("/api/notifications/unread-count").await,
        json!({"count": 0})
    );

    let mut stream = api.open("notifications", "").await;
    api.expect(204, "DELETE", &paths[2], Value::Null).await;
    api.expect(404, "DELETE", &paths[2], Value::Null).await;
    api.expect(404, "POST", &format!("{}/read", paths[2]), Value::Null)
        .await;
    let next = notify(&api, "d").await;
    assert_eq!(next["id"], read["id"].as_i64().unwrap() + 2);
    assert_eq!(stream.until("notification").await, next);
}

#[tokio::test]
async fn a_bad_item_is_refused_by_field() {
    let (_rig, api) = serving().await;
    for (field, value) in [
        ("level", "loud".into()),
        ("title", " ".into()),
        ("source", String::new()),
        ("title", "x".repeat(2049)),
        ("link", "x".repeat(2049)),
        ("body", "x".repeat(65_537)),
    ] {
        let mut item = json!({"source": "plugin:test", "level": "info", "title": "Title"});
        item[field] = value.into();
        api.refused(400, ROUTE, item, field).await;
    }
    assert_eq!(api.get(ROUTE).await, json!([]));
}

#[tokio::test]
async fn a_body_is_read_as_editors_and_browsers_write_it() {
    let (_rig, api) = serving().await;
    let saved = "\u{feff}{\"source\": \"plugin:test\",\r\n\"level\": \"info\", \"title\": \"cut \\ud83d\", \"body\": null}\r\n";
    assert_eq!(
        answer(api.request("POST", ROUTE).body(saved), 201).await["title"],
        "cut \u{fffd}"
    );
}

#[tokio::test]
async fn the_daemon_tells_of_gates_and_of_how_runs_end() {
    let (_rig, api) = serving().await;
    let gates = json!({"requirePlanApproval": true, "requireStepApproval": true});
    let run = api.run_plan(plan([vec![]]), gates.clone()).await;
    run.approve(Value::Null).await;
    run.approve(Value::Null).await;
    run.reaches("COMPLETED").await;
    run.cancel().await;
    api.run_plan(plan([vec![say("STEP FAILED: no")]]), json!({}))
        .await
        .reaches("FAILED")
        .await;
    api.run_plan(plan([vec![]]), gates).await.cancel().await;
    let list = api.get(ROUTE).await;
    let titles = [
        "Run cancelled",
        "Plan needs approval",
        "Run failed",
        "Run completed",
        "Step needs approval",
        "Plan needs approval",
    ];
    assert_eq!(each(&list, "title"), json!(titles));
    assert_eq!(
        each(&list, "level"),
        json!(["info", "warning", "error", "success", "warning", "warning"])
    );
    assert_eq!(
        [&list[5]["source"], &list[5]["link"]],
        ["agent", &format!("/#/runs/{}", run.id)]
    );
}

#[tokio::test]
async fn the_daemon_tells_only_of_approvals_and_questions_that_wait_for_the_owner() {
    let (rig, tenant) = Rig::started().await;
    let api = Api::of(&rig).await;
    tenant.on("hook.fired", |_| Answer::Result(json!({})));
    tenant.session().await.run([bash("make")]).await;
    for (step, title) in [
        (bash("make"), "Tool call needs approval"),
        (ask_user("Which?", &["a", "b"]), "Question needs an answer"),
    ] {
        let session = text(&api.chat([step]).await["sessionId"]);
        assert_eq!(
            api.notified(title).await["link"],
            format!("/#/sessions/{session}")
        );
    }
    assert_eq!(
        api.get("/api/notifications/unread-count").await,
        json!({"count": 2})
    );
}
