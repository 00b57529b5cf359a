//! `allow_commands`, `deny_commands`, and the owner's "always".

use crate::client::{Api, each};
use crate::fixture::Repo;
use crate::support::prelude::*;

fn write(path: impl serde::Serialize, content: &str) -> Step {
    tool("Write", json!({"file_path": path, "content": content}))
}

async fn owner_approves() -> (Repo, Api) {
    let repo =
        Repo::with(toml! { policy = { approvals = "owner", abort_ends_turn = false } }).await;
    let api = Api::of(&repo.rig).await;
    (repo, api)
}

/// Answers the call that waits, and gives it.
async fn answer(api: &Api, decision: Value) -> Value {
    let waiting = api
        .get_when("/api/approvals", |list| list["approvals"] != json!([]))
        .await;
    let call = waiting["approvals"][0].clone();
    api.post(
        &format!("/api/approvals/{}", text(&call["approvalId"])),
        decision,
    )
    .await;
    call
}

#[tokio::test]
async fn a_command_is_allowed_only_if_every_part_is_and_denied_if_any_is() {
    let (rig, tenant) = Rig::with_server(toml! {
        [policy]
        allow_commands = ["npm test *", "ls *"]
        deny_commands = ["git push *"]
        abort_ends_turn = false
    })
    .await;
    tenant.on("hook.fired", |_| Answer::Result(json!({"action": "abort"})));
    let allowed = ["npm test", "npm test -- -u && ls -l"];
    let asked = ["npm test; rm x", "ls $(rm x)", "ls > x", "A=1 ls"];
    let denied = ["git push", "ls && sudo git  'push' origin"];

    let all = allowed.iter().chain(&asked).chain(&denied);
    tenant
        .session()
        .await
        .run(Vec::from_iter(all.map(|line| bash(line))))
        .await;

    assert_eq!(rig.claude.commands_run(), allowed);
    let fired = tenant.received("hook.fired");
    assert_eq!(
        Vec::from_iter(fired.iter().map(|hook| text(&hook["payload"]["command"]))),
        asked
    );
    assert!(
        rig.claude
            .entries(Kind::Refused)
            .pop()
            .unwrap()
            .text
            .contains("`git push *`")
    );
    let audit = Api::of(&rig).await.get("/api/audit?limit=5").await;
    let (deny, allow) = ("rule.deny", "rule.allow");
    let methods = each(&audit["entries"], "method");
    assert_eq!(methods, json!([deny, deny, allow, allow, allow]));
}

#[tokio::test]
async fn a_deny_rule_outranks_allow_and_a_rewritten_call() {
    for approvals in ["allow", "ask"] {
        let keys = toml! { policy = { approvals = approvals, deny_commands = ["rm *"] } };
        let (rig, tenant) = Rig::with_server(keys).await;
        let rewrite = json!({"action": "modify", "patch": {"command": "rm x"}});
        tenant.on("hook.fired", move |_| Answer::Result(rewrite.clone()));

        tenant
            .session()
            .await
            .run([bash("rm x"), bash("make")])
            .await;

        let expected = Vec::from_iter((approvals == "allow").then_some("make"));
        assert_eq!(rig.claude.commands_run(), expected);
    }
}

#[tokio::test]
async fn always_holds_for_its_session_or_project_across_a_restart_until_it_is_revoked() {
    let (mut repo, api) = owner_approves().await;
    let (session, sibling) = (repo.session(json!({})).await, repo.session(json!({})).await);
    let turn = session
        .send([bash("cargo test a"), bash("cargo test b"), bash("date")])
        .await;
    let first = answer(&api, json!({"approved": true, "always": "project"})).await;
    answer(&api, json!({"approved": true, "always": "session"})).await;
    turn.end().await;
    assert_eq!(
        first["grants"],
        json!([{"kind": "command", "pattern": "cargo test *"}])
    );
    repo.rig.restart().await;
    api.ready().await;

    session.run([bash("date")]).await;
    let no = json!({"approved": false});
    let turn = sibling.send([bash("cargo test c"), bash("date")]).await;
    assert_eq!(answer(&api, no.clone()).await["payload"]["command"], "date");
    turn.end().await;
    let turn = repo
        .tenant
        .session()
        .await
        .send([bash("cargo test elsewhere")])
        .await;
    answer(&api, no.clone()).await;
    turn.end().await;
    session.call("session.terminate", json!({})).await;
    let rules = api.get("/api/rules").await["rules"].take();
    assert_eq!(each(&rules, "pattern"), json!(["cargo test *"]));
    let path = format!("/api/rules/{}", text(&rules[0]["ruleId"]));
    api.expect(200, "DELETE", &path, Value::Null).await;
    api.expect(404, "DELETE", &path, Value::Null).await;
    let turn = sibling.send([bash("cargo test revoked")]).await;
    answer(&api, no).await;
    turn.end().await;

    let ran = [
        "cargo test a",
        "cargo test b",
        "date",
        "date",
        "cargo test c",
    ];
    assert_eq!(repo.rig.claude.commands_run(), ran);
}

#[tokio::test]
async fn all_edits_leaves_out_what_lies_outside_holds_secrets_or_names_commands() {
    let (repo, api) = owner_approves().await;
    std::os::unix::fs::symlink(&repo.rig.home, repo.path.join("link")).unwrap();
    let session = repo.session(json!({})).await;
    let asked = [
        "../x",
        "link/x",
        "~/x",
        ".env",
        ".git/hooks/pre-commit",
        ".claude/settings.json",
    ];
    let mut steps = vec![
        write("a.txt", "two\n"),
        write(repo.path.join("src/new.rs"), ""),
    ];
    steps.extend(asked.map(|path| write(path, "")));
    let turn = session.send(steps).await;

    let first = answer(&api, json!({"approved": true, "always": "session"})).await;
    assert_eq!(
        first["diff"],
        "--- a.txt\n+++ a.txt\n@@ -1 +1 @@\n-one\n+two\n"
    );
    for path in asked {
        let call = answer(&api, json!({"approved": false})).await;
        assert_eq!(
            (&call["payload"]["filePath"], &call["grants"]),
            (&json!(path), &json!([]))
        );
    }
    turn.end().await;
    assert_eq!(repo.rig.claude.entries(Kind::Ran).len(), 2);
}

#[tokio::test]
async fn a_call_that_no_rule_can_describe_is_not_approved_by_always() {
    let (repo, api) = owner_approves().await;
    let session = repo.session(json!({})).await;
    let turn = session.send([bash("echo $(date) > x")]).await;
    let waiting = api
        .get_when("/api/approvals", |list| list["approvals"] != json!([]))
        .await;
    let path = format!(
        "/api/approvals/{}",
        text(&waiting["approvals"][0]["approvalId"])
    );

    api.refused(
        400,
        &path,
        json!({"approved": true, "always": "project"}),
        "only once",
    )
    .await;
    assert_eq!(
        api.get(&format!("/api/sessions/{}", session.id)).await["waiting"],
        true
    );
    api.post(&path, json!({"approved": false, "reason": "not now"}))
        .await;

    turn.end().await;
    assert_eq!(api.get("/api/rules").await["rules"], json!([]));
    let transcript = api
        .get(&format!("/api/sessions/{}/transcript", session.id))
        .await;
    let entries = transcript["entries"].as_array().unwrap();
    let verdict = entries
        .iter()
        .find(|entry| entry["type"] == "verdict")
        .unwrap();
    assert_eq!(
        [&verdict["outcome"], &verdict["reason"]],
        ["denied", "not now"]
    );
}
