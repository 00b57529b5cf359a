//! What takes a minute of real time. It is all one test, so that the minute is spent once.

use std::time::Duration;

use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio::time::{Instant, sleep};

use crate::client::{Api, answer, each, plan};
use crate::support::prelude::*;

#[tokio::test]
#[ignore = "takes over a minute"]
async fn heartbeats_expiry_and_notices_of_long_waits() {
    let mut rig = Rig::new();
    let (down, flapping) = (
        rig.add_tenant("down").await,
        rig.add_tenant("flapping").await,
    );
    rig.start().await;
    let api = Api::of(&rig).await;
    let ticket = api.ticket("notifications").await;
    let code = api.post("/api/sign-in/code", Value::Null).await;
    let chat = api.chat([mark("chat"), hold("gate")]).await;
    let failure = Step::Exit {
        code: 1,
        stderr: "boom".into(),
    };
    api.chat([mark("failing"), hold("gate"), failure]).await;
    let run = api
        .run_plan(plan([vec![mark("run"), hold("gate")]]), json!({}))
        .await;
    for name in ["chat", "failing", "run"] {
        rig.claude.reached(name).await;
    }
    let mut unfinished = TcpStream::connect(rig.http_address).await.unwrap();
    unfinished.write_all(b"GET /api/health HTT").await.unwrap();
    down.go_down();
    flapping.reconnect().await;

    let start = Instant::now();
    let mut stream = api.open("notifications", "").await;
    for beat in 1..=2 {
        assert_eq!(stream.frame().await.unwrap(), ": heartbeat");
        assert!(start.elapsed() >= Duration::from_secs(25 * beat));
    }
    in_time(
        "the silent client to be dropped",
        unfinished.read_to_end(&mut Vec::new()),
    )
    .await
    .unwrap();
    let notice = stream.until("notification").await;
    assert_eq!([&notice["source"], &notice["title"]], ["host", "Link down"]);
    assert!(text(&notice["body"]).contains("down"));
    sleep(Duration::from_secs(61).saturating_sub(start.elapsed())).await;
    answer(
        api.anonymous("GET", &format!("/api/notifications/stream?ticket={ticket}")),
        401,
    )
    .await;
    answer(api.anonymous("POST", "/api/sign-in").json(&code), 401).await;

    rig.claude.open("gate");
    down.come_up().await;
    let link = format!("/#/sessions/{}", text(&chat["sessionId"]));
    assert_eq!(api.notified("Turn completed").await["link"], link);
    api.notified("Turn failed").await;
    api.notified("Link restored").await;
    run.reaches("COMPLETED").await;
    let titles = each(&api.get("/api/notifications").await, "title");
    assert_eq!(titles.as_array().unwrap().len(), 5, "{titles}");
}
