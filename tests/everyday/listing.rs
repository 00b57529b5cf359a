//! The owner's list of sessions, and which of them keep their agent.

use crate::client::{each, serving};
use crate::support::prelude::*;

#[tokio::test]
async fn sessions_are_paged_by_latest_activity_and_searched() {
    let (_rig, api) = serving().await;
    let say = async |content: &str, session: Value| {
        let body =
            json!({"messages": [{"role": "user", "content": content}], "sessionId": session});
        let chat = api.post("/api/ai/chat", body).await;
        api.follow(&chat).await.ends_with("done").await;
        chat["sessionId"].clone()
    };
    let first = say("Fix the 100% bug", Value::Null).await;
    let (second, third) = (
        say("Write docs", Value::Null).await,
        say("Plan", Value::Null).await,
    );
    say("again", first.clone()).await;

    let page = api.get("/api/sessions?order=activity&limit=2").await;
    let rest = format!(
        "/api/sessions?order=activity&cursor={}",
        text(&page["nextCursor"])
    );

    assert_eq!(each(&page["sessions"], "sessionId"), json!([first, third]));
    assert_eq!(
        each(&api.get(&rest).await["sessions"], "sessionId"),
        json!([second])
    );
    for query in ["THE", "%25"] {
        let found = api.get(&format!("/api/sessions?q={query}%20")).await;
        assert_eq!(
            each(&found["sessions"], "title"),
            json!(["Fix the 100% bug"])
        );
    }
}

#[tokio::test]
async fn only_the_latest_session_of_the_command_line_stays_warm() {
    let (rig, api) = serving().await;
    for tag in ["chat", "cli", "cli"] {
        let chat = api.chat_with([], json!({"clientTag": tag})).await;
        api.follow(&chat).await.ends_with("done").await;
    }

    let pids: Vec<_> = rig
        .claude
        .prompts()
        .iter()
        .map(|prompt| prompt.pid)
        .collect();
    until("the earlier run's agent to end", || !is_alive(pids[1])).await;
    assert!(is_alive(pids[0]) && is_alive(pids[2]));
}

#[tokio::test]
async fn a_background_task_is_shown_across_a_restart_and_can_be_stopped() {
    let (mut rig, api) = serving().await;
    let chat = api
        .chat([Step::Background {
            gate: "server".into(),
            steps: vec![],
        }])
        .await;
    api.follow(&chat).await.ends_with("done").await;
    rig.restart().await;
    let path = format!("/api/sessions/{}", text(&chat["sessionId"]));

    let view = api
        .get_when(&path, |view| view["backgroundTasks"] != json!([]))
        .await;
    let (task, stop) = (&view["backgroundTasks"][0], format!("{path}/stop-task"));
    api.post(&stop, json!({"taskId": task["taskId"]})).await;

    assert_eq!(task["description"], "server");
    api.get_when(&path, |view| view["backgroundTasks"] == json!([]))
        .await;
    api.expect(404, "POST", &stop, json!({"taskId": task["taskId"]}))
        .await;
}
