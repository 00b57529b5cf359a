//! Tool calls wait for a verdict, and fail closed.

use crate::support::prelude::*;

/// Runs `make` under this policy and verdict, and gives the turn's terminal event.
async fn decide(policy: toml::Table, verdict: Value) -> (Rig, Value) {
    let (rig, tenant) = Rig::with_server(toml! { policy = policy }).await;
    tenant.on("hook.fired", move |_| Answer::Result(verdict.clone()));
    let call = tool("Bash", json!({"command": "make", "timeout": 5}));
    let end = tenant.session().await.run([call, say("Went on.")]).await;
    (rig, end)
}

#[tokio::test]
async fn a_verdict_of_continue_or_none_at_all_lets_the_tool_run() {
    for verdict in [
        json!({"action": "continue"}),
        json!({"applied": true, "action": null}),
    ] {
        let (rig, end) = decide(toml::Table::new(), verdict).await;
        assert_eq!(end["status"], "completed");
        assert_eq!(rig.claude.commands_run(), ["make"]);
    }
}

#[tokio::test]
async fn abort_refuses_the_call_with_its_reason_and_ends_the_turn() {
    let (rig, end) = decide(
        toml::Table::new(),
        json!({"action": "abort", "reason": "not today"}),
    )
    .await;
    assert_eq!([&end["type"], &end["status"]], ["result", "aborted"]);
    assert!(rig.claude.commands_run().is_empty());
    assert!(
        rig.claude.entries(Kind::Refused)[0]
            .text
            .contains("not today")
    );
}

#[tokio::test]
async fn the_owner_can_let_a_turn_go_on_after_an_abort() {
    let (rig, end) = decide(
        toml! { abort_ends_turn = false },
        json!({"action": "abort"}),
    )
    .await;
    assert_eq!([&end["status"], &end["text"]], ["completed", "Went on."]);
    assert!(rig.claude.commands_run().is_empty());
}

#[tokio::test]
async fn modify_merges_its_patch_over_the_arguments() {
    let (rig, _) = decide(
        toml::Table::new(),
        json!({"action": "modify", "patch": {"command": "make -n"}}),
    )
    .await;
    assert_eq!(
        rig.claude.entries(Kind::Ran)[0].data,
        json!({"command": "make -n", "timeout": 5})
    );
}

#[tokio::test]
async fn inject_runs_the_tool_and_its_context_reaches_the_model_by_the_next_turn() {
    let (rig, tenant) = Rig::started().await;
    let verdict =
        json!({"action": "inject", "context": [{"role": "system", "content": "Mind the gap."}]});
    tenant.on("hook.fired", move |_| Answer::Result(verdict.clone()));
    let session = tenant.session().await;
    assert_eq!(session.run([bash("make")]).await["status"], "completed");
    session.run([say("next")]).await;
    assert_eq!(rig.claude.commands_run(), ["make"]);
    assert!(
        rig.claude
            .heard_by(&rig.claude.last_prompt())
            .contains("Mind the gap.")
    );
}

#[tokio::test]
async fn an_error_a_senseless_verdict_or_silence_refuses_that_call_only() {
    let (rig, tenant) = Rig::with_server(toml! { policy = { approval_timeout_secs = 2 } }).await;
    tenant.on("hook.fired", |hook| {
        match hook["payload"]["command"].as_str().unwrap() {
            "error" => Answer::Error(json!({"code": -32000, "message": "the decider crashed"})),
            "nonsense" => Answer::Result(json!({"action": "maybe"})),
            "silence" => Answer::Silence,
            _ => Answer::Result(json!({"action": "continue"})),
        }
    });
    let end = tenant
        .session()
        .await
        .run(["error", "nonsense", "silence", "fine"].map(bash))
        .await;
    assert_eq!(end["status"], "completed");
    assert_eq!(rig.claude.commands_run(), ["fine"]);
}

#[tokio::test]
async fn a_hook_describes_its_call() {
    let (_rig, tenant) = Rig::started().await;
    tenant.on("hook.fired", |_| Answer::Result(json!({})));
    let session = tenant.session().await;
    let cases = [
        (
            "Bash",
            json!({"command": "make"}),
            "pre_command",
            "command",
            "make",
        ),
        (
            "Write",
            json!({"file_path": "a.txt", "content": "a"}),
            "pre_file_write",
            "filePath",
            "a.txt",
        ),
        (
            "WebFetch",
            json!({"url": "https://example.com/"}),
            "pre_network",
            "url",
            "https://example.com/",
        ),
        (
            "mcp__notes__add",
            json!({"note": "a"}),
            "pre_tool",
            "toolName",
            "mcp__notes__add",
        ),
    ];
    for (name, input, kind, field, value) in cases {
        let end = session.run([tool(name, input.clone())]).await;
        let hook = tenant.received("hook.fired").pop().unwrap();
        assert_eq!(
            [&hook["sessionId"], &hook["turnId"]],
            [&end["sessionId"], &end["turnId"]]
        );
        assert_eq!(
            [
                &hook["hookType"],
                &hook["payload"]["toolName"],
                &hook["payload"][field]
            ],
            [kind, name, value]
        );
        assert_eq!(hook["payload"]["extra"], input);
    }
}

#[tokio::test]
async fn the_policy_decides_which_calls_the_server_is_asked_about() {
    for (approvals, asked) in [
        ("allow", &[][..]),
        ("ask", &["Bash"]),
        ("ask_all", &["Read", "Bash"]),
    ] {
        let (rig, tenant) = Rig::with_server(toml! { policy = { approvals = approvals } }).await;
        tenant.on("hook.fired", |_| Answer::Result(json!({})));
        tenant
            .session()
            .await
            .run([tool("Read", json!({"file_path": "a.txt"})), bash("make")])
            .await;
        let tools: Vec<_> = tenant
            .received("hook.fired")
            .iter()
            .map(|hook| text(&hook["payload"]["toolName"]))
            .collect();
        assert_eq!(tools, asked, "under {approvals}");
        assert_eq!(rig.claude.entries(Kind::Ran).len(), 2);
    }
}

#[tokio::test]
async fn a_server_cannot_approve_what_is_the_owners_to_decide() {
    let (rig, tenant) =
        Rig::with_server(toml! { policy = { approvals = "owner", approval_timeout_secs = 1 } })
            .await;
    tenant.on("hook.fired", |_| Answer::Result(json!({})));
    let session = tenant
        .session_with(json!({"agentConfig": {"allowedTools": ["Bash"]}}))
        .await;
    session.run([bash("make")]).await;
    assert!(tenant.received("hook.fired").is_empty());
    assert!(rig.claude.commands_run().is_empty());
}

#[tokio::test]
async fn the_first_verdict_wins_whichever_way_it_comes() {
    let (rig, tenant) = Rig::started().await;
    let session = tenant.session().await;
    let turn = session.send([bash("make")]).await;
    let hook = tenant.nth("hook.fired", 0).await;
    session
        .refused(
            "errHookResolveInvalid",
            "hook.resolve",
            json!({"hookId": "unknown", "action": "continue"}),
        )
        .await;

    let resolved = session
        .call(
            "hook.resolve",
            json!({"hookId": hook.params["hookId"], "action": "abort"}),
        )
        .await;
    assert_eq!(resolved["applied"], true);
    tenant.answer(&hook, json!({"action": "continue"}));
    assert_eq!(turn.end().await["status"], "aborted");
    assert!(rig.claude.commands_run().is_empty());
}

#[tokio::test]
async fn a_call_waits_through_outages_and_is_fired_again_under_the_same_id() {
    let (rig, tenant) = Rig::started().await;
    let turn = tenant
        .session()
        .await
        .send([hold("gate"), mark("asking"), bash("make")])
        .await;
    tenant.go_down();
    rig.claude.open("gate");
    rig.claude.reached("asking").await;
    tenant.come_up().await;
    let first = tenant.nth("hook.fired", 0).await;
    tenant.reconnect().await;
    let again = tenant.nth("hook.fired", 1).await;
    assert_eq!(first.params["hookId"], again.params["hookId"]);
    assert!(rig.claude.commands_run().is_empty());

    tenant.answer(&again, json!({"action": "continue"}));
    turn.end().await;
    assert_eq!(rig.claude.commands_run(), ["make"]);
}

#[tokio::test]
async fn an_interrupt_or_a_power_cut_withdraws_a_waiting_call() {
    let (mut rig, tenant) = Rig::started().await;
    let session = tenant.session().await;
    for (index, status) in ["interrupted", "failed"].into_iter().enumerate() {
        let turn = session.send([bash("make")]).await;
        let hook = tenant.nth("hook.fired", index).await;
        if status == "interrupted" {
            session.call("session.interrupt", json!({})).await;
        } else {
            rig.reboot().await;
        }
        assert_eq!(turn.end().await["status"], status);
        let late = json!({"hookId": hook.params["hookId"], "action": "continue"});
        session
            .refused("errHookResolveInvalid", "hook.resolve", late)
            .await;
    }
    assert!(rig.claude.commands_run().is_empty());
}

fn no_verdict(_: &Value) -> Answer {
    Answer::Result(json!({"applied": true}))
}

#[tokio::test]
async fn a_new_connections_empty_answer_approves_nothing_that_was_being_decided() {
    let (rig, tenant) = Rig::started().await;
    let turn = tenant.session().await.send([bash("rm -r keep")]).await;
    tenant.nth("hook.fired", 0).await;
    tenant.on("hook.fired", no_verdict);
    tenant.reconnect().await;
    tenant.nth("hook.fired", 2).await;
    tenant.on("hook.fired", |_| Answer::Result(json!({"action": "abort"})));
    assert_eq!(turn.end().await["status"], "aborted");
    assert!(rig.claude.commands_run().is_empty());
}

#[tokio::test]
async fn a_server_that_has_given_a_verdict_must_give_one_after_a_restart_too() {
    let (mut rig, tenant) = Rig::started().await;
    tenant.on("hook.fired", |_| {
        Answer::Result(json!({"action": "continue"}))
    });
    let session = tenant.session().await;
    session.run([bash("ls")]).await;
    tenant.on("hook.fired", no_verdict);
    rig.restart().await;
    session.send([bash("rm -r keep")]).await;
    tenant.nth("hook.fired", 2).await;
    assert_eq!(rig.claude.commands_run(), ["ls"]);
}

#[tokio::test]
async fn a_server_with_no_decider_goes_on_approving_on_a_second_offer_and_after_a_restart() {
    let (mut rig, tenant) = Rig::started().await;
    tenant.on("hook.fired", no_verdict);
    let session = tenant.session().await;
    session.run([bash("ls")]).await;
    tenant.on("hook.fired", |_| Answer::Silence);
    rig.restart().await;
    let turn = session.send([bash("make")]).await;
    tenant.nth("hook.fired", 1).await;
    tenant.on("hook.fired", no_verdict);
    tenant.reconnect().await;
    turn.end().await;
    assert_eq!(rig.claude.commands_run(), ["ls", "make"]);
}

#[tokio::test]
async fn require_verdict_outranks_what_was_learnt() {
    let policy = toml! { require_verdict = true approval_timeout_secs = 1 };
    let (rig, _) = decide(policy, json!({"applied": true})).await;
    assert!(rig.claude.commands_run().is_empty());

    let (rig, tenant) = Rig::with_server(toml! { policy = { require_verdict = false } }).await;
    tenant.on("hook.fired", |hook| {
        match hook["payload"]["command"] == "ls" {
            true => Answer::Result(json!({"action": "continue"})),
            false => no_verdict(hook),
        }
    });
    tenant.session().await.run(["ls", "make"].map(bash)).await;
    assert_eq!(rig.claude.commands_run(), ["ls", "make"]);
}

#[tokio::test]
async fn the_reason_of_a_refusal_that_ends_the_turn_leads_the_next_prompt() {
    let (rig, tenant) = Rig::started().await;
    let verdict = json!({"action": "abort", "reason": "use the staging database"});
    tenant.on("hook.fired", move |_| Answer::Result(verdict.clone()));
    let session = tenant.session().await;
    session.run([bash("make")]).await;
    session.run([say("next")]).await;
    let heard = rig.claude.heard_by(&rig.claude.last_prompt());
    assert!(heard.contains("Your call to Bash was refused: use the staging database"));
}

#[tokio::test]
async fn an_unknown_key_of_agent_config_is_named() {
    let (_rig, tenant) = Rig::started().await;
    let config = json!({"agentConfig": {"alowedTools": ["Read"]}});
    let session = tenant.session_with(config).await;
    session.run([say("hi")]).await;
    let first = &session.events()[0];
    assert_eq!(first["role"], "system");
    assert!(text(&first["text"]).contains("unknown keys, which have no effect: alowedTools."));
}
