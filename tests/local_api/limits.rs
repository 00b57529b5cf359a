//! Each stated limit, and clients that are slow or gone.

use futures_util::{StreamExt, stream};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;

use crate::client::{Stream, answer, each, serving};
use crate::notifications::notify;
use crate::support::prelude::*;

const MIB: usize = 1 << 20;

#[tokio::test]
async fn a_body_over_the_limit_is_refused_however_it_is_sent() {
    let (rig, api) = serving().await;
    let post = || api.request("POST", "/api/rpc/project.list");
    answer(post().body(" ".repeat(16 * MIB)), 200).await;
    answer(post().body(" ".repeat(16 * MIB + 1)), 413).await;
    let chunks = stream::iter((0..17).map(|_| std::io::Result::Ok(" ".repeat(MIB))));
    answer(post().body(reqwest::Body::wrap_stream(chunks)), 413).await;
    answer(
        api.anonymous("POST", "/api/sign-in").body(" ".repeat(MIB)),
        413,
    )
    .await;

    for (route, limit) in [("/api/agent/run", "16 MiB"), ("/api/ai/chat", "64 MiB")] {
        let mut socket = TcpStream::connect(rig.http_address).await.unwrap();
        let announced = format!(
            "POST {route} HTTP/1.1\r\nHost: {}\r\nX-FengYu-Token: {HTTP_TOKEN}\r\nContent-Length: {}\r\n\r\n",
            rig.http_address,
            900 * MIB
        );
        socket.write_all(announced.as_bytes()).await.unwrap();
        let mut reply = String::new();
        in_time("a refusal", socket.read_to_string(&mut reply))
            .await
            .unwrap();
        assert!(
            reply.starts_with("HTTP/1.1 413") && reply.contains(limit),
            "{reply}"
        );
    }
}

#[tokio::test]
async fn unused_tickets_are_limited_and_using_one_makes_room() {
    let (_rig, api) = serving().await;
    let tickets = stream::iter(0..1024).map(|_| api.ticket("notifications"));
    let tickets: Vec<_> = tickets.buffered(8).collect().await;
    api.refused(429, "/api/ai/stream-ticket", Value::Null, "1024")
        .await;
    api.refused(429, "/api/sign-in/code", Value::Null, "1024")
        .await;
    Stream::open(api.anonymous(
        "GET",
        &format!("/api/notifications/stream?ticket={}", tickets[1023]),
    ))
    .await;
    api.ticket("ai").await;
}

#[tokio::test]
async fn open_streams_are_limited_and_a_vanished_client_makes_room() {
    let (_rig, api) = serving().await;
    let mut streams = Vec::new();
    for _ in 0..256 {
        streams.push(Stream::open(api.request("GET", "/api/notifications/stream")).await);
    }
    let chat = text(&api.chat([say("kept")]).await["streamId"]);
    let path = format!(
        "/api/ai/stream?streamId={chat}&ticket={}",
        api.ticket("ai").await
    );
    answer(api.anonymous("GET", &path), 429).await;

    // The refusal has used up neither the ticket nor the chat's stream.
    streams.pop();
    let admitted = eventually("room for a stream", async || {
        Some(api.anonymous("GET", &path).send().await.unwrap())
            .filter(|reply| reply.status() != 429)
    });
    assert!(admitted.await.text().await.unwrap().contains("kept"));
    let item = notify(&api, "to all").await;
    for stream in &mut streams {
        assert_eq!(stream.until("notification").await, item);
    }
}

#[tokio::test]
async fn a_page_has_at_most_a_thousand_items() {
    let (_rig, api) = serving().await;
    let transcript = format!(
        "sessions/{}/transcript",
        text(&api.chat([]).await["sessionId"])
    );
    for list in [
        "notifications",
        "sessions",
        "agent/runs",
        "audit",
        &transcript,
    ] {
        for (limit, status) in [(1000, 200), (1001, 400), (0, 400), (-1, 400)] {
            api.expect(
                status,
                "GET",
                &format!("/api/{list}?limit={limit}"),
                Value::Null,
            )
            .await;
        }
    }
}

#[tokio::test]
async fn the_oldest_notifications_go_and_a_stalled_stream_misses_none() {
    let (mut rig, api) = serving().await;
    notify(&api, "copied").await;
    rig.stop().await;
    let copies = "WITH RECURSIVE count(n) AS (SELECT 2 UNION ALL SELECT n + 1 FROM count WHERE n < 9900)
        INSERT INTO notifications (created_at, content) SELECT created_at, content FROM count, notifications";
    rusqlite::Connection::open(rig.data_dir.join("phonond.db"))
        .unwrap()
        .execute(copies, [])
        .unwrap();
    rig.start().await;
    let mut stalled = api.open("notifications", "").await;
    let posts = stream::iter(0..102).map(|_| notify(&api, "flood"));
    posts.buffer_unordered(16).count().await;
    assert_eq!(
        api.get("/api/notifications/unread-count").await,
        json!({"count": 10_000})
    );
    assert_eq!(
        each(&api.get("/api/notifications?before=5").await, "id"),
        json!([4, 3])
    );
    stalled
        .until_where(|event| event.data["id"] == 10_002)
        .await;
    let ids = stalled
        .seen
        .iter()
        .map(|event| event.data["id"].as_i64().unwrap());
    assert!(ids.eq(9901..=10_002));
}

#[tokio::test]
async fn a_client_that_stops_reading_delays_nobody_and_misses_nothing() {
    const CALLS: usize = 200;
    let (mut rig, api) = serving().await;
    let chat = api
        .chat([hold("gate"), reads(CALLS, 100_000), say("end")])
        .await;
    let session = format!("sessionId={}", text(&chat["sessionId"]));
    let mut slow = api.follow(&chat).await;
    let mut never_reading = Vec::new();
    for _ in 0..8 {
        never_reading.push(api.open("sessions", &session).await);
    }
    rig.claude.open("gate");
    api.open("sessions", &session)
        .await
        .until_where(|event| event.data["type"] == "result")
        .await;
    api.follow(&api.chat([]).await)
        .await
        .ends_with("done")
        .await;
    // Buffering for the nine stalled clients would take 180 MB.
    assert!(rig.peak_memory_bytes().unwrap_or(0) < 150 * MIB as u64);

    assert_eq!(slow.ends_with("done").await["text"], "end");
    assert_eq!(slow.all("tool").len(), 2 * CALLS);
    assert!(rig.stop().await.success());
}
