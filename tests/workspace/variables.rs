use std::os::unix::fs::PermissionsExt;

use crate::fixture::*;
use crate::support::prelude::*;

const SECRET: &str = "a-long-and-secret-välü";

fn entry(scope: &str, name: &str, value: &str) -> Value {
    let agent = (scope == "skill").then_some(AGENT);
    json!({"scope": scope, "agent": agent, "skillName": "tea", "name": name, "value": value})
}

/// The launch of the process that served a turn with these skills.
async fn launch(repo: &Repo, session: &Session, skills: &[&str]) -> Entry {
    let end = session
        .send_with([say("hi")], json!({"skills": skills}))
        .await
        .end()
        .await;
    assert_eq!(end["status"], "completed", "{end}");
    repo.rig.claude.launch_of(&repo.rig.claude.last_prompt())
}

#[tokio::test]
async fn values_are_masked_sealed_and_revealed_only_by_policy() {
    let mut repo = Repo::with(toml! { policy = { allow_env_reveal = true } }).await;
    for (name, value, masked) in [
        ("LONG", SECRET, "****välü"),
        ("SHORT", "fifteen-letters", "****"),
    ] {
        let params = with(
            entry("global", name, value),
            json!({"secret": false, "clientRequestId": name}),
        );
        let set = &repo.call("env.set", params).await["variable"];
        let expected = json!({"scope": "global", "name": name, "value": masked, "redacted": true, "updatedAt": set["updatedAt"]});
        assert_eq!(*set, expected);
    }
    repo.rig.restart().await;
    let masked = repo.tenant.call("env.list", json!({})).await;
    assert_eq!(each(&masked["variables"], "value"), ["****välü", "****"]);
    let revealed = &repo.tenant.call("env.list", json!({"reveal": true})).await["variables"][0];
    assert!(revealed["value"] == SECRET && revealed["redacted"] == false);

    let data_dir = &repo.rig.data_dir;
    let files = names(data_dir).into_iter().map(|name| data_dir.join(name));
    for file in files
        .filter(|path| path.is_file())
        .chain([repo.rig.root.join("daemon.log")])
    {
        let bytes = std::fs::read(&file).unwrap();
        assert!(
            !String::from_utf8_lossy(&bytes).contains("and-secret"),
            "{file:?}"
        );
        if file.to_string_lossy().ends_with("key") {
            assert_eq!(file.metadata().unwrap().permissions().mode() & 0o777, 0o600);
        }
    }
}

#[tokio::test]
async fn lists_are_ordered_and_filtered_exactly() {
    let repo = Repo::strict().await;
    for (scope, name) in [
        ("skill", "A"),
        ("project", "C"),
        ("project", "B"),
        ("global", "D"),
        ("project", "B"),
    ] {
        repo.call("env.set", entry(scope, name, "v")).await;
    }
    let listed = async |filter| {
        each(
            &repo.tenant.call("env.list", filter).await["variables"],
            "name",
        )
        .concat()
    };
    for (filter, names) in [
        (json!({}), "DBCA"),
        (json!({"projectId": repo.id}), "BCA"),
        (json!({"scope": "project"}), "BC"),
        (json!({"agent": AGENT}), "A"),
        (json!({"skillName": "tea"}), "A"),
        (json!({"skillName": "te"}), ""),
    ] {
        assert_eq!(listed(filter).await, names);
    }
    for scope in ["global", "project", "project"] {
        let deleted = repo.call("env.delete", entry(scope, "B", "")).await;
        assert_eq!(deleted, json!({"deleted": true, "name": "B"}));
    }
    for bad in [
        json!({"name": "1A"}),
        json!({"name": "A-B"}),
        json!({"name": ""}),
        json!({"value": "\0"}),
        json!({"value": "x".repeat(200_000)}),
        json!({"projectId": null}),
        json!({"agent": null}),
        json!({"skillName": null}),
    ] {
        repo.refused(INVALID, "env.set", with(entry("skill", "E", "v"), bad))
            .await;
    }
    assert_eq!(listed(json!({})).await, "DCA");
}

#[tokio::test]
async fn a_turn_gets_global_then_project_then_skill_entries() {
    let repo = Repo::strict().await;
    repo.install(json!({})).await;
    for (scope, names) in [("skill", "C"), ("project", "BC"), ("global", "ABC")] {
        for name in names.chars() {
            repo.call("env.set", entry(scope, &name.to_string(), scope))
                .await;
        }
    }
    repo.call(
        "env.set",
        with(entry("skill", "A", "other"), json!({"agent": "codex"})),
    )
    .await;
    let (here, elsewhere) = (repo.session(json!({})).await, repo.tenant.session().await);
    for (session, skills, values) in [
        (&here, &["tea"][..], ["global", "project", "skill"]),
        (&here, &[], ["global", "project", "project"]),
        (&elsewhere, &[], ["global", "global", "global"]),
    ] {
        let launch = launch(&repo, session, skills).await;
        assert_eq!(
            ["A", "B", "C"].map(|name| launch.env(name).unwrap()),
            values
        );
    }
}

#[tokio::test]
async fn a_change_relaunches_the_agent_in_the_same_conversation_and_for_one_tenant_only() {
    let (repo, other) = Repo::shared().await;
    let (own, foreign) = (
        repo.session(json!({})).await,
        other.session_with(json!({"project": repo.id})).await,
    );
    let first = launch(&repo, &own, &[]).await;
    repo.call("env.set", entry("project", "KEY", SECRET)).await;
    let second = launch(&repo, &own, &[]).await;
    assert_eq!(second.env("KEY"), Some(SECRET));
    assert!(second.pid != first.pid && second.conversation == first.conversation);
    assert!(!second.args().concat().contains(SECRET));
    assert_eq!(launch(&repo, &own, &[]).await.pid, second.pid);

    assert_eq!(launch(&repo, &foreign, &[]).await.env("KEY"), None);
    assert_eq!(
        other.call("env.list", json!({})).await["variables"],
        json!([])
    );
    repo.call("env.delete", entry("project", "KEY", "")).await;
    assert_eq!(launch(&repo, &own, &[]).await.env("KEY"), None);
}

#[tokio::test]
async fn a_variable_that_needs_exec_lapses_with_the_permission() {
    let mut repo = Repo::trusted().await;
    repo.call("env.set", entry("global", "NODE_OPTIONS", "--x"))
        .await;
    let session = repo.session(json!({})).await;
    assert_eq!(
        launch(&repo, &session, &[]).await.env("NODE_OPTIONS"),
        Some("--x")
    );
    repo.reconfigure(toml! { trust_local = false }).await;
    assert_eq!(launch(&repo, &session, &[]).await.env("NODE_OPTIONS"), None);
    repo.call("env.delete", entry("global", "NODE_OPTIONS", ""))
        .await;
}
