//! A server that sends too much is refused or made to wait, and holds up nobody else.

use futures_util::future::join_all;

use crate::support::prelude::*;

const MIB: u64 = 1 << 20;

fn small_objects(mebibytes: u64) -> String {
    let more = r#",{"a":1}"#.repeat((mebibytes * MIB / 8) as usize);
    format!("[{{}}{more}]")
}

fn request(id: &str, method: &str, params: &str) -> String {
    format!(r#"{{"jsonrpc":"2.0","id":{id},"method":"{method}","params":{params}}}"#)
}

fn replies(tenant: &Tenant) -> usize {
    tenant.read(|record| record.stray_replies.len())
}

#[track_caller]
fn assert_peak_below(rig: &Rig, mebibytes: u64) {
    let peak = rig.peak_memory_bytes().unwrap_or(0) / MIB;
    assert!(peak < mebibytes, "the daemon took {peak} MiB");
}

#[tokio::test]
async fn many_small_values_are_refused_wherever_they_stand() {
    let (rig, tenant) = Rig::started().await;
    let dense = small_objects(3);
    let params = format!(r#"{{"agentConfig":{{"rows":{dense}}}}}"#);
    tenant.send_frame(format!(r#"{{"id":99,"result":{dense}}}"#));
    tenant.send_frame(format!(r#"{{"id":99,"error":{{"data":{dense}}}}}"#));
    tenant.send_frame(request(&dense, "session.list", "{}"));
    tenant.send_frame(request(r#""dense""#, "session.create", &params));
    let refusal = until_some("the refusal", || {
        let all = tenant.read(|record| record.stray_replies.clone());
        all.into_iter().find(|reply| reply["id"] == "dense")
    })
    .await;
    assert!(text(&refusal["error"]["message"]).contains("too many small values"));

    for route in ["/api/rpc/session.create", "/api/ai/chat"] {
        let post = rig.http("POST", route).await.body(params.clone());
        let response = post.send().await.unwrap();
        assert_eq!(response.status(), 400);
        let message = response.text().await.unwrap();
        assert!(message.contains("too many small values"), "{message}");
    }
    assert_peak_below(&rig, 120);
    assert_eq!(tenant.session().await.run([say("hi")]).await["text"], "hi");
    assert_eq!(tenant.dials(), 1);
}

#[tokio::test]
async fn an_agents_line_of_too_many_small_values_is_skipped() {
    let (rig, tenant) = Rig::started().await;
    let call = r#"{"type":"tool_use","id":"t","name":"Read","input":"#;
    let dense = small_objects(4);
    let line = format!(r#"{{"type":"assistant","message":{{"content":[{call}{dense}}}]}}}}"#);
    let steps = [Step::Raw((line + "\n").into()), say("after")];
    let turn = tenant.session().await.send(steps).await;
    assert_eq!(turn.end().await["text"], "after");
    assert_eq!(turn.events()[0]["role"], "system");
    assert_peak_below(&rig, 200);
}

#[tokio::test]
async fn a_list_past_the_limit_is_refused_by_name() {
    let (_rig, tenant) = Rig::started().await;
    let params = json!({"projectId": "site", "files": vec!["a"; 20_001]});
    let error = (tenant.refused("errInvalidParams", "project.git.commit", params)).await;
    assert!(error.message.contains("files: a list may have at most"));
}

#[tokio::test]
async fn replies_do_not_pile_up_for_a_server_that_does_not_read() {
    const READS: usize = 300;
    let mut rig = Rig::new();
    let (tenant, other) = (rig.add_tenant("work").await, rig.add_tenant("other").await);
    rig.configure_server("work", toml! { ping_interval_secs = 600 });
    rig.start().await;
    let (project, session) = (tenant.project("site").await, tenant.session().await);
    session.send([mark("running"), hold("never")]).await;
    rig.claude.reached("running").await;
    let agent = rig.claude.last_prompt().pid;
    std::fs::write(text(&project["path"]) + "/big", "x".repeat(900_000)).unwrap();

    tenant.set_reading(false);
    let read = json!({"projectId": project["projectId"], "path": "big"}).to_string();
    (0..READS).for_each(|_| tenant.send_frame(request(r#""read""#, "file.read", &read)));
    // A stop overtakes the reads, and the other tenant never meets them.
    tenant.notify("session.terminate", json!({"sessionId": session.id}));
    until("the agent to end", || !is_alive(agent)).await;
    assert_eq!(other.session().await.run([say("hi")]).await["text"], "hi");
    let served = r#"phonond_requests_total{tenant="work",method="file.read",outcome="ok"}"#;
    assert!(rig.metric(served).await.unwrap_or(0.0) < 100.0);

    tenant.set_reading(true);
    until("every reply", || replies(&tenant) == READS).await;
    let is_result = |reply: &Value| reply["result"]["data"].is_string();
    assert!(tenant.read(|record| record.stray_replies.iter().all(is_result)));
}

#[tokio::test]
async fn another_tenant_is_served_in_the_middle_of_a_flood() {
    const CREATES: usize = 3000;
    let mut rig = Rig::new();
    let (tenant, other) = (rig.add_tenant("work").await, rig.add_tenant("other").await);
    rig.start().await;
    let (project, session) = (tenant.project("site").await, other.session().await);
    let create = json!({"project": project["projectId"], "agent": AGENT, "model": "default"});
    let frame = request(r#""new""#, "session.create", &create.to_string());
    (0..CREATES).for_each(|_| tenant.send_frame(frame.clone()));
    until("the flood to begin", || replies(&tenant) > 0).await;

    let context = json!({"context": [{"role": "user", "content": "hi"}]});
    session.call("session.inject", context).await;
    assert_eq!(session.status().await["status"], "idle");
    assert!(replies(&tenant) < CREATES / 2, "it waited for the flood");
    until("every reply", || replies(&tenant) == CREATES).await;
}

#[tokio::test]
async fn schedules_are_limited_in_bytes_until_one_is_deleted() {
    let (_rig, tenant) = Rig::started().await;
    let project = tenant.project("site").await;
    let target = json!({"project": project["projectId"], "agent": AGENT, "model": "default", "prompt": "x".repeat(900_000)});
    let params = json!({"name": "big", "trigger": {"kind": "manual"}, "target": target});
    let mut made = Vec::new();
    let error = loop {
        match tenant.try_call("schedule.create", params.clone()).await {
            Ok(created) => made.push(json!({"scheduleId": created["schedule"]["id"]})),
            Err(error) => break error,
        }
        assert!(made.len() < 80);
    };
    assert_eq!(
        (&*error.app_code, made.len()),
        ("errTenantQuotaExceeded", 75)
    );
    assert!(error.message.contains("schedules, of 64 MiB"), "{error:?}");
    tenant.call("schedule.disable", made[0].clone()).await;
    tenant.call("schedule.delete", made[0].clone()).await;
    tenant.call("schedule.create", params).await;
}

#[tokio::test]
async fn at_the_limit_of_receipts_new_ids_are_refused_but_repeats_and_stops_are_served() {
    let (mut rig, tenant) = Rig::started().await;
    let session = tenant.session().await;
    let send = |id: &str| json!({"input": prompt([hold("never")]), "clientRequestId": id});
    let accepted = session.call("session.send", send("first")).await;
    rig.kill().await;
    let fill = "WITH RECURSIVE numbers (n) AS (VALUES (1) UNION ALL SELECT n + 1 FROM numbers LIMIT 500000)
                INSERT INTO requests SELECT 'work', 'old', n, x'', unixepoch() * 1000, '{}' FROM numbers";
    let database = rusqlite::Connection::open(rig.data_dir.join("phonond.db"));
    database.unwrap().execute(fill, []).unwrap();
    rig.start().await;

    let refusal = session.refused("errTenantQuotaExceeded", "session.send", send("second"));
    assert!(refusal.await.message.contains("500000 results"));
    assert_eq!(session.call("session.send", send("first")).await, accepted);
    let stop = json!({"clientRequestId": "stop"});
    session.call("session.interrupt", stop).await;
    assert_eq!(session.turn(accepted).end().await["status"], "interrupted");
}

#[tokio::test]
async fn the_nodes_of_a_workflow_share_a_limit_on_their_replies() {
    let (_rig, tenant) = Rig::started().await;
    let node = |id: usize, input: String| json!({"nodeId": id.to_string(), "agent": AGENT, "model": "default", "input": input, "dependsOn": Vec::from_iter(id.checked_sub(1).map(|id| id.to_string()))});
    let inputs = std::iter::once(prompt([say(&"x".repeat(400_000))]))
        .chain(std::iter::repeat_n(String::new(), 99));
    let nodes: Vec<_> = inputs
        .enumerate()
        .map(|(id, input)| node(id, input))
        .collect();
    let params = json!({"project": tenant.project("site").await["projectId"], "plan": {"mode": "dag", "nodes": nodes}});
    let workflow = tenant.call("workflow.run", params).await;
    let reply = eventually("the first reply", async || {
        let status = tenant.call("workflow.status", workflow.clone()).await;
        status["nodes"][0]["result"]["text"]
            .as_str()
            .map(String::from)
    })
    .await;
    assert_eq!(reply.len(), (16 << 20) / 100);
    assert!(reply.ends_with("[cut by phonond]"));
}

#[tokio::test]
async fn unfinished_workflows_are_limited_in_bytes() {
    let (_rig, tenant) = Rig::started().await;
    let project = tenant.project("site").await;
    let node = json!({"nodeId": "a", "agent": AGENT, "model": "default", "input": prompt([hold("never")])});
    let plan = json!({"mode": "dag", "nodes": [node]});
    let run = |mebibytes: usize| json!({"project": project["projectId"], "plan": plan, "input": "x".repeat(mebibytes << 20)});
    let error = (tenant.refused("errInvalidParams", "workflow.run", run(17))).await;
    assert!(error.message.contains("at most 16 MiB"), "{error:?}");

    let mut started = Vec::new();
    for _ in 0..5 {
        started.push(tenant.call("workflow.run", run(13)).await);
    }
    (tenant.refused("errTenantQuotaExceeded", "workflow.run", run(0))).await;
    join_all((started.into_iter()).map(|id| tenant.call("workflow.cancel", id))).await;
    tenant.call("workflow.run", run(0)).await;
}
