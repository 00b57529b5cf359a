//! `session.queue` and `session.dequeue`

use crate::client::each;
use crate::support::prelude::*;

#[tokio::test]
async fn a_withdrawn_turn_never_runs_and_one_that_has_begun_is_left_alone() {
    let (mut rig, tenant) = Rig::started().await;
    let session = tenant.session().await;
    let running = session.send([mark("running"), hold("go")]).await;
    let (first, second) = (
        session.send([mark("first")]).await,
        session.send([mark("second")]).await,
    );
    rig.claude.reached("running").await;

    for (turn, removed) in [
        (&*first.id, true),
        (&first.id, false),
        (&running.id, false),
        ("none", false),
    ] {
        let reply = session
            .call("session.dequeue", json!({"turnId": turn}))
            .await;
        assert_eq!(reply, json!({"removed": removed}));
    }
    assert_eq!(first.end().await["status"], "interrupted");
    assert_eq!(session.status().await["queuedCount"], 1);
    rig.restart().await;
    rig.claude.open("go");

    assert_eq!(second.end().await["status"], "completed");
    assert_eq!(rig.claude.marks(), ["running", "second"]);
    assert_eq!(session.status().await["queuedCount"], 0);
}

#[tokio::test]
async fn the_queue_is_listed_next_first_in_pages_with_long_inputs_cut() {
    let (_rig, tenant) = Rig::started().await;
    let session = tenant.session().await;
    session.send([hold("never")]).await;
    let mut ids = Vec::new();
    for input in ["a".into(), "é".repeat(100_000), "c".into()] {
        ids.push(session.send_text(&input, json!({})).await.id);
    }

    let page = session.call("session.queue", json!({"limit": 2})).await;
    let rest = session
        .call("session.queue", json!({"cursor": page["nextCursor"]}))
        .await;

    assert_eq!(each(&page["turns"], "turnId"), json!(ids[..2]));
    assert_eq!(page["turns"][0]["input"], "a");
    assert!(text(&page["turns"][1]["input"]).len() <= 2000);
    assert!(page["turns"][0]["acceptedAt"].is_string());
    assert_eq!(
        (each(&rest["turns"], "input"), &rest["nextCursor"]),
        (json!(["c"]), &Value::Null)
    );
}
