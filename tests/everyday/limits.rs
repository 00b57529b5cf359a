//! The limits on what waits in a session.

use std::path::Path;

use crate::fixture::{put, put_script};
use crate::support::prelude::*;

const OVER: &str = "errTenantQuotaExceeded";

#[tokio::test]
async fn context_past_its_limit_is_refused_whole_until_a_turn_has_taken_it() {
    let (_rig, tenant) = Rig::started().await;
    let session = tenant.session().await;
    let items = |count, content: &str| json!({"context": vec![json!({"role": "user", "content": content}); count]});

    let refusal = session
        .refused(OVER, "session.inject", items(17, &"x".repeat(1 << 20)))
        .await;
    session.call("session.inject", items(10_000, "x")).await;
    session.refused(OVER, "session.inject", items(1, "x")).await;
    session.run([]).await;

    assert!(refusal.message.contains("16 MiB and 10000 items"));
    assert_eq!(
        session.call("session.inject", items(1, "x")).await["injected"],
        1
    );
}

#[tokio::test]
async fn queued_input_is_limited_in_bytes_across_a_tenants_sessions() {
    let (_rig, tenant) = Rig::started().await;
    let sessions = [tenant.session().await, tenant.session().await];
    let large = json!({"input": "x".repeat(10 << 20)});
    for session in &sessions {
        session.send([hold("never")]).await;
    }
    for _ in 0..9 {
        sessions[0].call("session.send", large.clone()).await;
    }

    let refusal = sessions[1]
        .refused(OVER, "session.send", large.clone())
        .await;
    sessions[0].call("session.terminate", json!({})).await;

    assert!(refusal.message.contains("96 MiB"));
    assert_eq!(
        sessions[1].call("session.send", large).await["disposition"],
        "queued"
    );
}

#[tokio::test]
async fn a_turn_that_two_daemons_died_preparing_fails_and_the_next_one_runs() {
    let mut rig = Rig::new();
    let tenant = rig.add_tenant("work").await;
    let (wrapper, starts) = (rig.root.join("slow-claude"), rig.root.join("starts"));
    // In a project it hangs twice before it is up. Discovery's probes run elsewhere.
    let script = format!(
        "if [ -e slow ]; then echo >> {starts:?}; [ $(wc -l < {starts:?}) -gt 2 ] || exec cat > /dev/null; fi\n\
         exec {:?} \"$@\"",
        Claude::program()
    );
    put_script(&wrapper, &script);
    rig.configure_agent(AGENT, toml! { command = (wrapper.to_str().unwrap()) });
    rig.start().await;
    let project = tenant.project("app").await;
    put(&Path::new(&text(&project["path"])).join("slow"), "");
    let session = tenant
        .session_with(json!({"project": project["projectId"]}))
        .await;
    let (stuck, next) = (
        session
            .send([mark("stuck"), say(&"x".repeat(1 << 20))])
            .await,
        session.send([mark("next")]).await,
    );

    for launches in [1, 2] {
        until("a launch", || {
            starts.metadata().is_ok_and(|file| file.len() == launches)
        })
        .await;
        rig.restart().await;
    }

    assert!(text(&stuck.end().await["message"]).contains("died twice"));
    assert_eq!(next.end().await["status"], "completed");
    assert_eq!(rig.claude.marks(), ["next"]);
}
