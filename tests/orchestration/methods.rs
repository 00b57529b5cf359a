//! The protocol as a whole.

use crate::support::prelude::*;
use crate::support::schema::WIRE;

/// Every request that a server can make in protocol 0.1.0.
const REQUESTS: &str = "
    device.info device.resources device.fs.roots device.fs.list discovery.list discovery.get
    session.create session.send session.inject session.compress session.switchModel
    session.interrupt session.terminate session.status session.list hook.resolve
    interaction.cancel project.create project.list project.get project.remove
    project.worktree.create project.worktree.list project.worktree.remove
    project.git.deleteBranch project.git.commit project.git.merge project.git.diff
    project.git.log project.git.push project.git.status project.exec file.read file.write
    file.list file.stat file.mkdir env.set env.list env.delete skill.install skill.uninstall
    skill.list skill.dirs workflow.run workflow.status workflow.cancel workflow.list
    workflow.resume workflow.events.list workflow.artifact.register workflow.artifacts.list
    schedule.create schedule.update schedule.delete schedule.list schedule.get schedule.enable
    schedule.disable schedule.trigger schedule.runs.list run.get run.events.subscribe
    run.events.unsubscribe run.cancel";

const UNKNOWN_METHOD: i64 = -32601;

#[tokio::test]
async fn every_request_of_the_protocol_is_served() {
    let (_rig, tenant) = Rig::started().await;
    let code = async |method| {
        tenant
            .try_call(method, json!({}))
            .await
            .err()
            .map(|error| error.code)
    };
    assert_eq!(code("workflow.pause").await, Some(UNKNOWN_METHOD));
    assert_eq!(REQUESTS.split_whitespace().count(), 65);
    for method in REQUESTS.split_whitespace() {
        // It works without params, or says which one is missing.
        assert!(
            matches!(code(method).await, None | Some(-32602)),
            "{method}"
        );
    }
}

#[test]
fn the_schema_has_every_request() {
    for method in REQUESTS.split_whitespace() {
        assert!(
            !WIRE.document["methods"][method]["result"].is_null(),
            "{method}"
        );
    }
}
