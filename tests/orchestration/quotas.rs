//! Work that meets a full quota waits for room.

use crate::flow::*;
use crate::job::*;
use crate::support::prelude::*;

#[tokio::test]
async fn runs_and_workflows_share_a_small_quota_and_all_succeed() {
    for quota in [toml! { max_running_turns = 2 }, toml! { max_sessions = 2 }] {
        let (_rig, tenant) = Rig::with_server(quota).await;
        let job = Job::create(&tenant, doing([]), json!({"policy": {"overlap": "allow"}})).await;
        let plan = dag(["a", "b", "c"].map(|id| node(id, [], &[])));
        let flow = Flow::start(&tenant, json!({"plan": plan})).await;
        let runs = futures_util::future::join_all((0..8).map(|_| job.trigger())).await;
        for run in runs {
            assert_eq!(run.finished().await["status"], "success");
        }
        assert_eq!(flow.ended().await["status"], "completed");
    }
}

#[tokio::test]
async fn work_waits_behind_the_tenants_own_turn_and_can_be_cancelled_meanwhile() {
    let (rig, tenant) = Rig::with_server(toml! { max_running_turns = 1 }).await;
    let session = tenant.session().await;
    session.send([mark("own"), hold("gate")]).await;
    rig.claude.reached("own").await;
    let plan = |name| json!({"plan": dag([node("a", [mark(name)], &[])])});
    let cancelled = Flow::start(&tenant, plan("cancelled")).await;
    let waiting = Flow::start(&tenant, plan("waited")).await;
    let run = Job::create(&tenant, doing([mark("run")]), json!({}))
        .await
        .trigger()
        .await;

    cancelled.call("workflow.cancel", json!({})).await;
    assert_eq!(
        of_nodes(&cancelled.ended().await, "status"),
        json!({"a": "pending"})
    );
    assert_eq!(
        run.call("run.cancel", json!({})).await["status"],
        "cancelled"
    );
    rig.claude.open("gate");
    assert_eq!(waiting.ended().await["status"], "completed");
    assert_eq!(rig.claude.marks(), ["own", "waited"]);
}

#[tokio::test]
async fn a_node_that_waits_for_room_never_starts_once_its_workflow_has_failed() {
    let (mut rig, tenant) = Rig::with_server(toml! { max_running_turns = 2 }).await;
    let session = tenant.session().await;
    session.send([mark("own"), hold("gate")]).await;
    rig.claude.reached("own").await;
    let plan = dag(["a", "b"].map(|id| node(id, [mark("node"), hold("fail"), crash("no")], &[])));
    let flow = Flow::start(&tenant, json!({"plan": plan})).await;
    rig.claude.reached("node").await;
    // With the quota lowered, the room that the failure frees is not for the other node.
    rig.configure_server("work", toml! { max_running_turns = 1 });
    rig.write_config();
    rig.signal(Signal::HUP);
    rig.logged("reloaded the config").await;
    rig.claude.open("fail");
    assert_eq!(flow.ended().await["status"], "failed");
    assert_eq!(rig.claude.marks(), ["own", "node"]);
}
