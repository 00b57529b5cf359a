//! The daemon with no room on its disk, with no descriptors, and with work that kills it.
#![cfg(target_os = "linux")]

use futures_util::future::join_all;
use rustix::process::{Pid, Resource, Rlimit, getrlimit, prlimit};

use crate::support::prelude::*;

/// With none, the limit is lifted.
fn limit(rig: &Rig, resource: Resource, current: Option<u64>) {
    let own = getrlimit(resource);
    let current = current.or(own.current);
    let daemon = Pid::from_raw(rig.pid().try_into().unwrap());
    prlimit(daemon, resource, Rlimit { current, ..own }).unwrap();
}

/// With SIGXFSZ ignored, a write past the limit on file size fails as it does on a full disk. The
/// limit leaves room for SQLite's shared memory, and is below the end of its log.
fn launch_on_a_full_disk(rig: &mut Rig) {
    let mut daemon = rig.program("/bin/sh");
    daemon.args(["-c", "trap '' XFSZ; ulimit -Sf 64; exec \"$@\"", "sh"]);
    daemon
        .arg(&rig.binary)
        .arg("--config")
        .arg(&rig.config_file);
    rig.launch_command(daemon);
}

async fn run_workflow(tenant: &Tenant, steps: impl Into<Vec<Step>>) -> Value {
    let project = tenant.project("site").await;
    let node = json!({"nodeId": "a", "agent": AGENT, "model": "default", "input": prompt(steps)});
    let plan = json!({"mode": "dag", "nodes": [node]});
    let params = json!({"project": project["projectId"], "plan": plan});
    json!({"workflowId": tenant.call("workflow.run", params).await["workflowId"]})
}

async fn end_of(tenant: &Tenant, workflow: &Value) -> Value {
    eventually("the workflow's end", async || {
        let status = tenant.call("workflow.status", workflow.clone()).await;
        (status["status"] != "running").then_some(status)
    })
    .await
}

fn database(rig: &Rig) -> rusqlite::Connection {
    rusqlite::Connection::open(rig.data_dir.join("phonond.db")).unwrap()
}

#[tokio::test]
async fn a_start_on_a_full_disk_answers_status_and_interrupts_with_a_workflow_cut_off() {
    let (mut rig, tenant) = Rig::started().await;
    let workflow = run_workflow(&tenant, [mark("node"), hold("gate"), say("Done")]).await;
    rig.claude.reached("node").await;
    let mut turns = Vec::new();
    for name in ["first", "second"] {
        let turn = tenant
            .session()
            .await
            .send([mark(name), hold("never")])
            .await;
        rig.claude.reached(name).await;
        turns.push((turn, rig.claude.last_prompt().pid));
    }
    rig.kill().await;

    launch_on_a_full_disk(&mut rig);
    tenant.connected().await;
    let (first, second) = (&turns[0].0.session, &turns[1].0.session);
    assert_eq!(first.status().await["status"], "running");
    let status = tenant.call("workflow.status", workflow.clone()).await;
    assert_eq!(status["status"], "running");
    (first.refused(
        "errDeviceQuotaExceeded",
        "session.send",
        json!({"input": "no"}),
    ))
    .await;
    (first.call("session.interrupt", json!({"clientRequestId": "stop"}))).await;
    let route = format!("/api/sessions/{}/interrupt", second.id);
    for (verb, route) in [("GET", "/api/status"), ("POST", &route)] {
        let response = rig.http(verb, route).await.send().await.unwrap();
        assert_eq!(response.status(), 200);
    }
    until("the agents to end", || {
        !turns.iter().any(|(_, agent)| is_alive(*agent))
    })
    .await;

    limit(&rig, Resource::Fsize, None);
    for (turn, _) in &turns {
        assert_eq!(turn.end().await["status"], "interrupted");
    }
    rig.claude.open("gate");
    let ended = end_of(&tenant, &workflow).await;
    assert_eq!(ended["nodes"][0]["result"]["text"], "Done");
}

#[tokio::test]
async fn requests_are_served_while_taking_up_work_waits_for_the_disk() {
    let (mut rig, tenant) = Rig::started().await;
    let workflow = run_workflow(&tenant, [mark("node"), hold("never")]).await;
    rig.claude.reached("node").await;
    rig.cut_power().await;
    // Work without a state, as the first release left it, is ended by a write at start-up.
    let open = database(&rig);
    open.execute("DELETE FROM work_states", []).unwrap();

    launch_on_a_full_disk(&mut rig);
    tenant.connected().await;
    let status = tenant.call("workflow.status", workflow.clone()).await;
    assert_eq!(status["status"], "running");
    limit(&rig, Resource::Fsize, None);
    assert_eq!(end_of(&tenant, &workflow).await["status"], "failed");
}

#[tokio::test]
async fn a_clean_stop_leaves_the_files_that_a_start_on_a_full_disk_could_not_make() {
    let (mut rig, tenant) = Rig::started().await;
    tenant.session().await.run([say("hi")]).await;
    rig.stop().await;
    let size = |name| rig.data_dir.join(name).metadata().unwrap().len();
    assert_eq!(size("phonond.db-wal"), 0);
    assert!(size("phonond.db-shm") > 0);
}

#[tokio::test]
async fn with_no_descriptors_reads_go_on_and_what_fails_says_so() {
    let (rig, tenant) = Rig::started().await;
    let (project, idle) = (tenant.project("site").await, tenant.session().await);
    let busy = tenant.session().await;
    let turn = busy.send([mark("running"), hold("never")]).await;
    rig.claude.reached("running").await;
    let agent = rig.claude.last_prompt().pid;

    limit(&rig, Resource::Nofile, Some(3));
    let statuses = join_all((0..200).map(|_| idle.status())).await;
    assert!(statuses.iter().all(|status| status["status"] == "idle"));
    let id = &project["projectId"];
    for (method, params) in [
        (
            "file.write",
            json!({"projectId": id, "path": "a", "data": "a"}),
        ),
        ("file.list", json!({"projectId": id, "path": "."})),
        ("project.git.status", json!({"projectId": id})),
        ("project.exec", json!({"projectId": id, "command": "true"})),
        ("device.resources", json!({})),
        ("project.create", json!({"name": "other"})),
    ] {
        let outcome = tenant.try_call(method, params).await;
        assert!(outcome.is_err(), "{method} gave {outcome:?}");
    }
    assert_eq!(idle.run([say("no")]).await["status"], "failed");
    busy.call("session.terminate", json!({})).await;
    assert!(!is_alive(agent));
    assert_eq!(turn.end().await["status"], "interrupted");

    limit(&rig, Resource::Nofile, None);
    assert_eq!(idle.run([say("yes")]).await["text"], "yes");
    assert_eq!(tenant.dials(), 1);
}

#[tokio::test]
async fn work_is_cancelled_at_a_step_in_which_two_daemons_died() {
    for (deaths, outcome) in [("x", "completed"), ("xx", "cancelled")] {
        let (mut rig, tenant) = Rig::started().await;
        let workflow = run_workflow(&tenant, [mark("node"), hold("gate")]).await;
        rig.claude.reached("node").await;
        rig.kill().await;
        let sql = "SELECT log FROM workflows";
        let log: i64 = database(&rig).query_row(sql, [], |row| row.get(0)).unwrap();
        let record = rig.data_dir.join(format!("steps/{log}-tick"));
        std::fs::write(&record, deaths).unwrap();

        rig.start().await;
        until("the step to be taken", || !record.exists()).await;
        rig.claude.open("gate");
        assert_eq!(end_of(&tenant, &workflow).await["status"], outcome);
    }
}
