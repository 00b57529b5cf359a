//! JSON-RPC errors, and requests that a server repeats.

use futures_util::future::join_all;

use crate::support::prelude::*;

#[tokio::test]
async fn each_kind_of_bad_request_has_its_code() {
    let (_rig, tenant) = Rig::started().await;
    let unknown = tenant
        .try_call("session.dance", json!({}))
        .await
        .unwrap_err();
    assert_eq!(
        (unknown.code, unknown.app_code.as_str()),
        (-32601, "errInvalidParams")
    );

    let cases = [
        (json!({"sessionId": "s"}), "input"),
        (json!({"sessionId": "s", "input": 7}), "input"),
        (
            json!({"sessionId": "s", "input": "hi", "whenBusy": "shout"}),
            "whenBusy",
        ),
    ];
    for (params, field) in cases {
        let error = tenant
            .refused("errInvalidParams", "session.send", params)
            .await;
        assert!(
            error.code == -32602 && error.message.contains(field),
            "{error:?}"
        );
    }

    let missing = tenant
        .refused(
            "errSessionNotFound",
            "session.status",
            json!({"sessionId": "s"}),
        )
        .await;
    assert_eq!(missing.code, -32000);
}

#[tokio::test]
async fn a_malformed_frame_gets_an_error_and_the_link_stays_up() {
    let (_rig, tenant) = Rig::started().await;
    let cases = [
        ("{\"jsonrpc\":", -32700),
        ("17", -32600),
        ("{}", -32600),
        (r#"{"id":"x","method":[]}"#, -32600),
    ];
    for (index, (frame, code)) in cases.into_iter().enumerate() {
        tenant.send_frame(frame);
        let reply = until_some("an error", || {
            tenant.read(|record| record.stray_replies.get(index).cloned())
        })
        .await;
        assert_eq!(reply["error"]["code"], code, "for {frame}");
    }
    tenant.notify("no.such.notification", json!({}));
    tenant.call("session.list", json!({})).await;
    assert_eq!(
        tenant.read(|record| record.stray_replies.len()),
        cases.len()
    );
    assert_eq!(tenant.dials(), 1);
}

#[tokio::test]
async fn null_means_absent_and_unknown_fields_are_ignored() {
    let (_rig, tenant) = Rig::started().await;
    let nulls = json!({"verbosity": null, "initialContext": null, "agentConfig": null, "worktreeId": null, "novel": 1});
    let session = tenant.session_with(nulls).await;
    let nulls = json!({"whenBusy": null, "fallback": null, "skills": null, "turnId": null, "clientRequestId": null});
    assert_eq!(
        session.send_with([say("hi")], nulls).await.end().await["text"],
        "hi"
    );
    session
        .call("session.terminate", json!({"cleanWorktree": null}))
        .await;
    tenant.call("session.list", Value::Null).await;
}

#[tokio::test]
async fn a_callers_turn_id_is_kept_and_works_once_in_a_session() {
    let (_rig, tenant) = Rig::started().await;
    for session in [tenant.session().await, tenant.session().await] {
        let turn = session
            .send_with([say("hi")], json!({"turnId": "mine"}))
            .await;
        assert_eq!(turn.end().await["turnId"], "mine");
        session
            .refused(
                "errDuplicateRequest",
                "session.send",
                json!({"input": "hi", "turnId": "mine"}),
            )
            .await;
    }
}

#[tokio::test]
async fn concurrent_repeats_of_a_request_share_one_effect() {
    let (rig, tenant) = Rig::started().await;
    let repeat = async |method, mut params: Value| {
        params["clientRequestId"] = "r1".into();
        let replies = join_all([(); 4].map(|()| tenant.call(method, params.clone()))).await;
        assert!(
            replies.iter().all(|reply| *reply == replies[0]),
            "{replies:?}"
        );
        replies[0].clone()
    };
    let project =
        repeat("project.create", json!({"name": "site"})).await["project"]["projectId"].clone();
    let created = repeat(
        "session.create",
        json!({"project": project, "agent": AGENT, "model": "default"}),
    )
    .await;
    let session = tenant.session_by_id(&text(&created["sessionId"]));
    repeat(
        "session.send",
        json!({"sessionId": session.id, "input": prompt([mark("once")])}),
    )
    .await;

    session.run([mark("after")]).await;
    assert_eq!(rig.claude.marks(), ["once", "after"]);
    assert_eq!(
        tenant.call("session.list", json!({})).await["sessions"]
            .as_array()
            .unwrap()
            .len(),
        1
    );
}

#[tokio::test]
async fn a_request_id_is_bound_to_its_params_only_once_it_has_succeeded() {
    let (_rig, tenant) = Rig::started().await;
    let session = tenant.session().await;
    let misdirected = json!({"sessionId": "unknown", "input": "one", "clientRequestId": "r1"});
    tenant
        .refused("errSessionNotFound", "session.send", misdirected)
        .await;
    session
        .send_text("one", json!({"clientRequestId": "r1"}))
        .await;
    session
        .refused(
            "errDuplicateRequest",
            "session.send",
            json!({"input": "two", "clientRequestId": "r1"}),
        )
        .await;
}
