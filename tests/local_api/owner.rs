//! The routes that cover every tenant.

use crate::client::{Api, each, serving};
use crate::support::prelude::*;

async fn first_waiting(api: &Api, list: &str) -> Value {
    let path = format!("/api/{list}");
    let waiting = api.get_when(&path, |reply| reply[list] != json!([]));
    waiting.await[list][0].take()
}

#[tokio::test]
async fn status_shows_links_their_backlog_and_running_turns() {
    let (rig, tenant) = Rig::started().await;
    let api = Api::of(&rig).await;
    let session = tenant.session().await;
    let turn = session
        .send([mark("started"), hold("gate"), count(20)])
        .await;
    rig.claude.reached("started").await;
    let status = api.get("/api/status").await;
    assert_eq!(
        [&status["deviceId"], &status["version"]],
        ["test-device", env!("CARGO_PKG_VERSION")]
    );
    let (link, running) = (&status["links"][0], &status["runningTurns"][0]);
    assert_eq!([&link["name"], &link["state"]], ["work", "connected"]);
    assert!(text(&link["url"]).starts_with(&tenant.url()));
    assert_eq!(
        [
            &running["tenant"],
            &running["sessionId"],
            &running["turnId"],
            &running["agent"]
        ],
        ["work", &session.id, &turn.id, AGENT]
    );

    tenant.go_down();
    api.get_when("/api/status", |status| {
        status["links"][0]["state"] == "down" && status["links"][0]["lastError"].is_string()
    })
    .await;
    rig.claude.open("gate");
    let backlog = |status: &Value| status["links"][0]["backlog"]["events"].as_i64().unwrap();
    api.get_when("/api/status", |status| {
        status["runningTurns"] == json!([]) && backlog(status) > 0
    })
    .await;
    tenant.come_up().await;
    api.get_when("/api/status", |status| backlog(status) == 0)
        .await;
}

#[tokio::test]
async fn rpc_runs_any_method_as_local_and_projects_are_listed_by_tenant() {
    let confined = toml! { local = { policy = { allowed_project_roots = ["projects"] } } };
    let (rig, tenant) = Rig::with(confined, toml! { workspace_root = "theirs" }).await;
    let api = Api::of(&rig).await;
    let theirs = tenant.project("theirs").await;
    let create = json!({"name": "mine", "clientRequestId": "once"});
    let mine = api.post("/api/rpc/project.create", create.clone()).await;
    assert_eq!(api.post("/api/rpc/project.create", create).await, mine);
    let refusal = api
        .expect(
            404,
            "POST",
            "/api/rpc/project.get",
            json!({"projectId": theirs["projectId"]}),
        )
        .await;
    assert_eq!(refusal["code"], "errProjectNotFound");
    api.refused(404, "/api/rpc/no.such", Value::Null, "no.such")
        .await;

    for (query, name) in [
        ("", "mine"),
        ("?tenant=local", "mine"),
        ("?tenant=work", "theirs"),
    ] {
        assert_eq!(
            each(
                &api.get(&format!("/api/projects{query}")).await["projects"],
                "name"
            ),
            json!([name])
        );
    }
    api.expect(404, "GET", "/api/projects?tenant=nobody", Value::Null)
        .await;
    assert_eq!(
        each(&api.get("/api/agents").await["agents"], "agentId"),
        json!([AGENT])
    );
}

#[tokio::test]
async fn sessions_of_every_tenant_are_listed_filtered_and_paged() {
    let (rig, tenant) = Rig::started().await;
    let api = Api::of(&rig).await;
    let (ended, idle) = (tenant.session().await, tenant.session().await);
    idle.send_text(&format!("  Fix the\nbuild {}", "é".repeat(500)), json!({}))
        .await
        .end()
        .await;
    ended.call("session.terminate", json!({})).await;
    let running = api.chat([mark("started"), hold("never")]).await["sessionId"].take();
    rig.claude.reached("started").await;

    let ids = async |query: &str| {
        each(
            &api.get(&format!("/api/sessions?{query}")).await["sessions"],
            "sessionId",
        )
    };
    assert_eq!(
        ids("tenant=&status=").await,
        json!([running, idle.id, ended.id])
    );
    assert_eq!(ids("tenant=work").await, json!([idle.id, ended.id]));
    assert_eq!(ids("status=running").await, json!([running]));
    assert_eq!(ids("status=idle&limit=1").await, json!([idle.id]));
    assert_eq!(ids("status=terminated&tenant=local").await, json!([]));
    let page = api.get("/api/sessions?limit=2").await;
    assert_eq!(
        ids(&format!("cursor={}", text(&page["nextCursor"]))).await,
        json!([ended.id])
    );

    let shown = api.get(&format!("/api/sessions/{}", idle.id)).await;
    let title = text(&shown["title"]);
    assert!(
        title.starts_with("Fix the\nbuild é") && title.chars().count() <= 121,
        "{title}"
    );
    let mut expected = idle.status().await;
    (expected["tenant"], expected["title"]) = ("work".into(), title.into());
    (expected["waiting"], expected["backgroundTasks"]) = (false.into(), json!([]));
    assert!(text(&shown["projectDir"]).starts_with(rig.workspace.to_str().unwrap()));
    expected["projectDir"] = shown["projectDir"].clone();
    assert_eq!([&shown, &page["sessions"][1]], [&expected; 2]);
    for (verb, tail) in [
        ("GET", ""),
        ("GET", "/transcript"),
        ("POST", "/interrupt"),
        ("POST", "/terminate"),
    ] {
        api.expect(
            404,
            verb,
            &format!("/api/sessions/unknown{tail}"),
            Value::Null,
        )
        .await;
    }
}

#[tokio::test]
async fn a_transcript_holds_everything_and_pages_both_ways() {
    let (rig, tenant) = Rig::started().await;
    let api = Api::of(&rig).await;
    tenant.on("hook.fired", |_| Answer::Result(json!({})));
    for verbosity in ["final", "trace"] {
        let session = tenant.session_with(json!({"verbosity": verbosity})).await;
        session.run([think("hm"), bash("make"), say("done")]).await;
        let page = async |query: &str| {
            api.get(&format!("/api/sessions/{}/transcript?{query}", session.id))
                .await
        };
        let whole = page("").await;
        let types = [
            "input",
            "thinking",
            "tool_call",
            "approval",
            "verdict",
            "tool_result",
            "message",
            "result",
        ];
        assert_eq!(
            (each(&whole["entries"], "type"), &whole["more"]),
            (json!(types), &json!(false))
        );
        let entries = whole["entries"].as_array().unwrap();
        for (query, range, more) in [
            ("limit=3".into(), 0..3, true),
            (format!("limit=5&after={}", entries[2]["pos"]), 3..8, false),
            ("limit=3&before=end".into(), 5..8, true),
            (format!("limit=5&before={}", entries[5]["pos"]), 0..5, false),
        ] {
            assert_eq!(
                page(&query).await,
                json!({"entries": entries[range], "more": more}),
                "{query}"
            );
        }
    }
}

#[tokio::test]
async fn the_owner_follows_interrupts_and_terminates_a_servers_session() {
    let (rig, tenant) = Rig::started().await;
    let api = Api::of(&rig).await;
    let session = tenant.session().await;
    let path = format!("/api/sessions/{}", session.id);
    session.run([say("old")]).await;
    let mut stream = api
        .open("sessions", &format!("sessionId={}", session.id))
        .await;
    let first = session.send([say("new"), hold("never")]).await;
    let second = session.send([say("next"), hold("never")]).await;
    stream
        .until_where(|event| event.data["text"] == "new")
        .await;
    assert_eq!(
        api.post(&format!("{path}/interrupt"), Value::Null).await["interruptedTurnId"],
        first.id
    );
    assert_eq!(first.end().await["status"], "interrupted");
    stream
        .until_where(|event| event.data["text"] == "next")
        .await;
    let terminated = api.post(&format!("{path}/terminate"), Value::Null).await;
    assert_eq!(
        terminated,
        json!({"sessionId": session.id, "status": "terminated"})
    );
    assert_eq!(second.end().await["status"], "interrupted");
    assert_eq!(stream.ends_with("end").await, json!({}));
    assert_eq!(
        json!(stream.all("entry")),
        api.get(&format!("{path}/transcript")).await["entries"]
    );

    let after = stream.seen[2].id.unwrap();
    assert_eq!(stream.seen[2].data["pos"], after);
    let mut rest = api
        .open(
            "sessions",
            &format!("sessionId={}&after={after}", session.id),
        )
        .await;
    rest.ends_with("end").await;
    assert_eq!(rest.seen, stream.seen[3..]);
    api.open("sessions", "sessionId=unknown")
        .await
        .ends_with("error")
        .await;
}

#[tokio::test]
async fn the_owner_may_answer_an_approval_that_went_to_a_server() {
    let (rig, tenant) = Rig::started().await;
    let api = Api::of(&rig).await;
    tenant.on("hook.fired", |_| Answer::Silence);
    let turn = tenant.session().await.send([bash("make")]).await;
    let fired = tenant.nth("hook.fired", 0).await;
    let waiting = first_waiting(&api, "approvals").await;
    let session = api.get(&format!("/api/sessions/{}", turn.session.id)).await;
    let expected = json!({"approvalId": fired.params["hookId"], "tenant": "work", "sessionId": turn.session.id, "turnId": turn.id,
        "hookType": "pre_command", "payload": fired.params["payload"], "createdAt": fired.params["at"], "expiresAt": waiting["expiresAt"],
        "agent": AGENT, "projectDir": session["projectDir"], "sandboxed": false, "denialEndsTurn": true, "grants": waiting["grants"]});
    assert_eq!(waiting, expected);
    assert_eq!(each(&waiting["grants"], "kind"), json!(["command"]));
    assert_eq!(api.get("/api/status").await["waitingApprovals"], 1);
    api.post(
        &format!("/api/approvals/{}", text(&waiting["approvalId"])),
        json!({"approved": true}),
    )
    .await;
    tenant.answer(&fired, json!({"action": "abort"}));
    assert_eq!(turn.end().await["status"], "completed");
    assert_eq!(api.get("/api/approvals").await, json!({"approvals": []}));
}

#[tokio::test]
async fn under_the_owner_policy_a_server_is_neither_asked_nor_heard() {
    let (rig, tenant) = Rig::with_server(toml! { policy = { approvals = "owner" } }).await;
    let api = Api::of(&rig).await;
    let session = tenant.session().await;
    let turn = session.send([bash("make")]).await;
    let id = text(&first_waiting(&api, "approvals").await["approvalId"]);
    session
        .refused(
            "errHookResolveInvalid",
            "hook.resolve",
            json!({"hookId": id, "action": "continue"}),
        )
        .await;
    api.notified("Tool call needs approval").await;
    api.post(&format!("/api/approvals/{id}"), json!({"approved": false}))
        .await;
    assert_eq!(turn.end().await["status"], "aborted");
    assert!(tenant.received("hook.fired").is_empty() && rig.claude.commands_run().is_empty());
}

#[tokio::test]
async fn the_owner_answers_an_agents_question() {
    let (rig, api) = serving().await;
    let chat = api
        .chat([ask_user("Which colour?", &["red", "blue"])])
        .await;
    let form = first_waiting(&api, "forms").await;
    assert_eq!(
        [&form["tenant"], &form["sessionId"]],
        [&json!("local"), &chat["sessionId"]]
    );
    assert_eq!(api.get("/api/status").await["waitingForms"], 1);
    let (path, field) = (
        format!("/api/forms/{}", text(&form["requestId"])),
        &form["form"]["fields"][0],
    );
    api.refused(400, &path, json!({"action": "timeout"}), "action")
        .await;
    let answer =
        json!({"action": "submit", "values": {text(&field["key"]): field["options"][1]["value"]}});
    assert_eq!(api.post(&path, answer.clone()).await, json!({"ok": true}));
    api.refused(404, &path, answer, "form").await;
    api.follow(&chat).await.ends_with("done").await;
    assert_eq!(
        rig.claude.entries(Kind::Ran)[0].data["answers"],
        json!({"Which colour?": "blue"})
    );
}

#[tokio::test]
async fn a_route_that_starts_something_does_so_once_for_a_request_id_even_across_a_restart() {
    let (mut rig, api) = serving().await;
    let chat = json!({"messages": [{"role": "user", "content": prompt([mark("chat")])}]});
    let run = json!({"goal": "Ship it", "workflow": crate::client::plan([vec![mark("step")]])});
    let notification = json!({"source": "cron", "level": "info", "title": "Hi"});
    let mut firsts = Vec::new();
    for round in 0..2 {
        for (at, (status, path, body)) in [
            (200, "/api/ai/chat", &chat),
            (200, "/api/agent/run", &run),
            (201, "/api/notifications", &notification),
        ]
        .into_iter()
        .enumerate()
        {
            let body =
                crate::support::session::merged(body.clone(), json!({"clientRequestId": "r1"}));
            firsts.push(api.expect(status, "POST", path, body).await);
            assert_eq!(firsts[at], firsts[3 * round + at]);
        }
        rig.restart().await;
        api.ready().await;
    }
    assert_eq!(
        api.get("/api/sessions").await["sessions"]
            .as_array()
            .unwrap()
            .len(),
        2
    );
}

#[tokio::test]
async fn the_owners_actions_are_audited_under_their_wire_names() {
    let (_rig, api) = serving().await;
    let chat = api.chat([bash("make"), hold("never")]).await;
    let hook = text(&api.follow(&chat).await.approval().await["approvalId"]);
    let session = text(&chat["sessionId"]);
    api.post(&format!("/api/approvals/{hook}"), json!({"approved": true}))
        .await;
    for action in ["interrupt", "terminate"] {
        api.post(&format!("/api/sessions/{session}/{action}"), json!({}))
            .await;
    }
    let entries = api.get("/api/audit").await["entries"].take();
    let methods = [
        "session.terminate",
        "session.interrupt",
        "hook.resolve",
        "session.send",
    ];
    assert_eq!(crate::client::each(&entries, "method"), json!(methods));
    assert_eq!(entries[2]["subject"], format!("hookId={hook}"));
    assert_eq!(entries[3]["subject"], format!("sessionId={session}"));
}
