//! Finding agents, and the policy on which agents and methods a server may use.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};

use crate::support::prelude::*;

async fn describe(tenant: &Tenant, id: &str) -> Value {
    tenant.call("discovery.get", json!({"agentId": id})).await["agent"].take()
}

async fn listed(tenant: &Tenant, params: Value) -> Vec<String> {
    let agents = tenant.call("discovery.list", params).await["agents"].take();
    agents
        .as_array()
        .unwrap()
        .iter()
        .map(|agent| text(&agent["agentId"]))
        .collect()
}

fn model_ids(agent: &Value) -> Vec<String> {
    agent["models"]
        .as_array()
        .unwrap()
        .iter()
        .map(|model| text(&model["id"]))
        .collect()
}

#[tokio::test]
async fn an_agent_on_the_path_is_found_and_described_without_a_prompt() {
    let mut rig = Rig::new();
    let tenant = rig.add_tenant("work").await;
    symlink(Claude::program(), rig.root.join("bin/claude")).unwrap();
    rig.env.insert("PATH".into(), rig.root.join("bin").into());
    rig.config.remove("agents");
    rig.configure(toml! { detect_agents = true });
    rig.start().await;

    assert_eq!(
        listed(&tenant, json!({"availableOnly": true})).await,
        [AGENT]
    );
    let agent = describe(&tenant, AGENT).await;
    assert_eq!(agent["version"], "2.1.358");
    assert_eq!(model_ids(&agent), ["default", "small", "large"]);
    assert_eq!(agent["capabilities"]["injectMidTurn"], true);

    let launches = rig.claude.entries(Kind::Launch).len();
    describe(&tenant, AGENT).await;
    assert_eq!(
        rig.claude.entries(Kind::Launch).len(),
        launches,
        "probes are cached"
    );
    assert!(rig.claude.prompts().is_empty());
}

#[tokio::test]
async fn the_config_can_set_an_agents_models_and_environment() {
    let mut rig = Rig::new();
    let tenant = rig.add_tenant("work").await;
    rig.env.insert("CLAUDECODE".into(), "1".into());
    rig.configure_agent(
        AGENT,
        toml! { models = ["default", "tuned"] env = { FLAVOUR = "mint" } },
    );
    rig.start().await;

    assert_eq!(
        model_ids(&describe(&tenant, AGENT).await),
        ["default", "tuned"]
    );
    tenant
        .session_with(json!({"model": "tuned"}))
        .await
        .run([])
        .await;
    assert_eq!(rig.claude.last_prompt().model, "tuned");
    for launch in rig.claude.entries(Kind::Launch) {
        assert_eq!(
            [launch.env("FLAVOUR"), launch.env("CLAUDECODE")],
            [Some("mint"), None]
        );
    }
}

#[tokio::test]
async fn an_agent_that_cannot_run_says_what_is_missing() {
    let mut rig = Rig::new();
    let tenant = rig.add_tenant("work").await;
    let wrapper = rig.root.join("bin/wrapper");
    fs::write(&wrapper, "#!/usr/bin/env missing-runtime\n").unwrap();
    fs::set_permissions(&wrapper, fs::Permissions::from_mode(0o755)).unwrap();
    rig.configure_agent(
        "absent",
        toml! { kind = "claude-code" command = "missing-program" },
    );
    rig.configure_agent("bare", toml! { kind = "claude-code" command = "wrapper" });
    rig.claude.set_up(|setup| setup.logged_out = true);
    rig.start().await;

    let project = tenant.project("site").await["projectId"].take();
    for (id, cause) in [
        ("absent", "missing-program"),
        ("bare", "missing-runtime"),
        (AGENT, "logged in"),
    ] {
        let agent = describe(&tenant, id).await;
        assert!(
            agent["available"] == false && text(&agent["unavailableReason"]).contains(cause),
            "{agent}"
        );
        let params = json!({"project": project, "agent": id, "model": "default"});
        let error = tenant
            .refused("errAgentUnavailable", "session.create", params)
            .await;
        assert!(error.message.contains(cause), "{error:?}");
    }
    assert!(
        listed(&tenant, json!({"availableOnly": true}))
            .await
            .is_empty()
    );
}

#[tokio::test]
async fn a_probe_that_hangs_delays_neither_the_link_nor_another_agent() {
    let mut rig = Rig::new();
    let tenant = rig.add_tenant("work").await;
    rig.configure_agent("echo", toml! { kind = "echo" });
    rig.claude
        .set_up(|setup| setup.at_launch = vec![hold("gate")]);
    rig.start().await;

    let session = tenant.session_with(json!({"agent": "echo"})).await;
    assert_eq!(
        session.send_text("hi", json!({})).await.end().await["status"],
        "completed"
    );
    rig.claude.open("gate");
    assert_eq!(model_ids(&describe(&tenant, AGENT).await).len(), 3);
}

#[tokio::test]
async fn a_change_is_announced_to_the_tenants_that_may_use_the_agent() {
    let mut rig = Rig::new();
    let (tenant, barred) = (rig.add_tenant("work").await, rig.add_tenant("barred").await);
    rig.configure_server("barred", toml! { policy = { allowed_agents = ["other"] } });
    rig.start().await;
    describe(&tenant, AGENT).await;

    rig.configure_agent("echo", toml! { kind = "echo" });
    rig.write_config();
    rig.signal(Signal::HUP);
    let change = tenant
        .first_where("discovery.changed", |change| change["agentId"] == "echo")
        .await
        .params;
    assert_eq!(change["kind"], "agent_added");
    assert_eq!(change["snapshot"]["available"], true);
    assert!(listed(&barred, json!({})).await.is_empty());
    assert!(barred.received("discovery.changed").is_empty());
}

#[tokio::test]
async fn an_agent_outside_the_policy_is_refused_even_to_stored_work() {
    let (mut rig, tenant) = Rig::started().await;
    let session = tenant.session().await;
    session
        .send([say("Working."), hold("never")])
        .await
        .streaming()
        .await;
    let queued = session.send([mark("queued")]).await;
    rig.configure_server("work", toml! { policy = { allowed_agents = ["other"] } });
    rig.reboot().await;

    assert!(text(&queued.end().await["message"]).contains("allowed_agents"));
    assert!(rig.claude.marks().is_empty());
    assert!(listed(&tenant, json!({})).await.is_empty());
    let params =
        json!({"project": session.status().await["project"], "agent": AGENT, "model": "default"});
    let error = tenant
        .refused("errPolicyDenied", "session.create", params)
        .await;
    assert!(error.message.contains("allowed_agents"), "{error:?}");
}

#[tokio::test]
async fn methods_outside_the_policy_are_refused_but_acks_always_count() {
    let policy = toml! { policy = { allowed_methods = ["project.create", "session.create", "session.send"] } };
    let (_rig, tenant) = Rig::with_server(policy).await;
    let session = tenant.session().await;
    session.run([say("hi")]).await;
    let error = session
        .refused("errPolicyDenied", "session.terminate", json!({}))
        .await;
    assert!(error.message.contains("allowed_methods"), "{error:?}");

    tenant.reconnect().await;
    session.run([]).await;
    assert_eq!(tenant.read(|record| record.deliveries), 3);
}

#[tokio::test]
async fn an_unsupported_version_is_unavailable_with_the_cure() {
    let mut rig = Rig::new();
    let tenant = rig.add_tenant("work").await;
    let cases = [
        (
            "old",
            "claude-code",
            "2.1.240 (Claude Code)",
            "`claude update`",
        ),
        ("new", "opencode", "opencode v2.2.5", "opencode-ai@1"),
    ];
    for (id, kind, version, _) in cases {
        let program = rig.root.join("bin").join(id);
        let script = format!("#!/bin/sh\ntest \"$1\" = --version && echo '{version}'\n");
        fs::write(&program, script).unwrap();
        fs::set_permissions(&program, fs::Permissions::from_mode(0o755)).unwrap();
        rig.configure_agent(
            id,
            toml::Table::try_from(json!({"kind": kind, "command": id})).unwrap(),
        );
    }
    rig.start().await;

    for (id, .., cure) in cases {
        let agent = describe(&tenant, id).await;
        assert_eq!(agent["available"], false);
        assert!(text(&agent["unavailableReason"]).contains(cure), "{agent}");
    }
}
