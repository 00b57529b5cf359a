//! The shape of what a server receives: each member's name and type. Servers depend on all of them.
//!
//! After a deliberate addition, `UPDATE_SNAPSHOTS=1 cargo test --test sessions shapes` rewrites the file.

use std::collections::{BTreeMap, BTreeSet};

use crate::support::prelude::*;
use crate::support::session::merged;

const SNAPSHOT: &str = concat!(
    env!("CARGO_MANIFEST_DIR"),
    "/tests/sessions/shapes.snapshot"
);

struct Shapes {
    tenant: Tenant,
    members: BTreeMap<String, BTreeSet<String>>,
}

impl Shapes {
    async fn call(&mut self, method: &str, params: Value) -> Value {
        let result = self.tenant.call(method, params).await;
        self.note(method, &result);
        result
    }

    fn note(&mut self, name: &str, value: &Value) {
        list_members(value, "", self.members.entry(name.into()).or_default());
    }

    fn render(&self) -> String {
        let section = |(name, members): (&String, &BTreeSet<String>)| {
            let lines: String = members
                .iter()
                .map(|member| format!("  {member}\n"))
                .collect();
            format!("{name}\n{lines}")
        };
        self.members.iter().map(section).collect()
    }
}

fn list_members(value: &Value, path: &str, members: &mut BTreeSet<String>) {
    let kind = match value {
        Value::Object(inner) => {
            return (inner.iter())
                .for_each(|(key, value)| list_members(value, &format!("{path}.{key}"), members));
        }
        Value::Array(items) => {
            (items.iter()).for_each(|item| list_members(item, &format!("{path}[]"), members));
            "array"
        }
        Value::String(_) => "string",
        Value::Number(_) => "number",
        Value::Bool(_) => "boolean",
        Value::Null => "null",
    };
    members.insert(format!("{path}: {kind}"));
}

async fn use_a_project(shapes: &mut Shapes, project: &Value) {
    for (method, params) in [
        ("project.list", json!({})),
        ("project.get", json!({})),
        ("file.mkdir", json!({"path": "docs"})),
        ("file.write", json!({"path": "docs/a.txt", "data": "a"})),
        ("file.read", json!({"path": "docs/a.txt"})),
        ("file.stat", json!({"path": "docs/a.txt"})),
        ("file.list", json!({"path": "docs"})),
        ("project.git.status", json!({})),
        ("project.git.commit", json!({"message": "Add a"})),
        ("project.git.log", json!({})),
        ("project.git.diff", json!({})),
        (
            "project.worktree.create",
            json!({"baseBranch": "main", "newBranch": "topic"}),
        ),
        ("project.worktree.list", json!({})),
        (
            "env.set",
            json!({"scope": "project", "name": "A", "value": "1"}),
        ),
        ("env.list", json!({"scope": "project"})),
        ("env.delete", json!({"scope": "project", "name": "A"})),
    ] {
        shapes
            .call(method, merged(json!({"projectId": project}), params))
            .await;
    }
}

async fn use_a_session(shapes: &mut Shapes, project: &Value) {
    let create =
        json!({"project": project, "agent": AGENT, "model": "default", "verbosity": "trace"});
    let id = text(&shapes.call("session.create", create).await["sessionId"]);
    let session = shapes.tenant.session_by_id(&id);
    let turn = session
        .send([
            think("hm"),
            bash("make"),
            ask_user("Which?", &["a", "b"]),
            say("Done."),
        ])
        .await;
    shapes.note("session.send", &turn.reply);
    let hook = shapes.tenant.nth("hook.fired", 0).await.params;
    shapes.note("hook.fired", &hook);
    let verdict = json!({"sessionId": id, "hookId": hook["hookId"], "action": "continue"});
    shapes.call("hook.resolve", verdict).await;
    let form = shapes.tenant.nth("interaction.request", 0).await.params;
    shapes.note("interaction.request", &form);
    shapes
        .call(
            "interaction.cancel",
            json!({"requestId": form["requestId"]}),
        )
        .await;
    turn.end().await;
    session
        .run([Step::ApiError {
            status: 400,
            message: "no".into(),
        }])
        .await;
    for event in session.events() {
        shapes.note(&format!("stream.event {}", text(&event["type"])), &event);
    }
    for (method, params) in [
        (
            "session.inject",
            json!({"context": [{"role": "user", "content": "a"}]}),
        ),
        ("session.switchModel", json!({"model": "default"})),
        ("session.compress", json!({"mode": "custom"})),
        ("session.status", json!({})),
        ("session.events", json!({"limit": 1})),
        ("session.list", json!({})),
        ("session.interrupt", json!({})),
        ("session.terminate", json!({})),
    ] {
        shapes
            .call(method, merged(json!({"sessionId": id}), params))
            .await;
    }
}

async fn orchestrate(shapes: &mut Shapes, project: &Value) {
    let input = prompt([say("Done.")]);
    let node = json!({"nodeId": "a", "agent": AGENT, "model": "default", "input": input});
    let workflow = json!({"project": project, "plan": {"mode": "dag", "nodes": [node]}});
    let id = shapes.call("workflow.run", workflow).await["workflowId"].take();
    let is_last =
        |event: &Value| event["type"] == "workflow.status" && event["status"] == "completed";
    shapes.tenant.first_where("workflow.event", is_last).await;
    for event in shapes.tenant.received("workflow.event") {
        shapes.note(&format!("workflow.event {}", text(&event["type"])), &event);
    }
    for method in [
        "workflow.status",
        "workflow.list",
        "workflow.artifacts.list",
    ] {
        shapes.call(method, json!({"workflowId": id})).await;
    }

    let target = json!({"project": project, "agent": AGENT, "model": "default", "prompt": input});
    let schedule =
        json!({"name": "job", "trigger": {"kind": "cron", "expr": "0 0 29 2 *"}, "target": target});
    let id = shapes.call("schedule.create", schedule).await["schedule"]["id"].take();
    let run = shapes
        .call("schedule.trigger", json!({"scheduleId": id}))
        .await["runId"]
        .take();
    let finished = shapes.tenant.nth("run.finished", 0).await.params;
    shapes.note("run.finished", &finished);
    for method in [
        "run.get",
        "schedule.get",
        "schedule.list",
        "schedule.runs.list",
        "schedule.disable",
        "schedule.delete",
    ] {
        shapes
            .call(method, json!({"scheduleId": id, "runId": run}))
            .await;
    }
}

#[tokio::test]
async fn results_and_events_keep_their_shapes() {
    let (_rig, tenant) = Rig::with_server(toml! { trust_local = true }).await;
    let mut shapes = Shapes {
        tenant,
        members: BTreeMap::new(),
    };
    let hello = shapes.tenant.nth("connect.hello", 0).await.params;
    shapes.note("connect.hello", &hello);
    shapes.call("discovery.list", json!({})).await;
    let project =
        shapes.call("project.create", json!({"name": "demo"})).await["project"]["projectId"].take();
    use_a_project(&mut shapes, &project).await;
    use_a_session(&mut shapes, &project).await;
    orchestrate(&mut shapes, &project).await;

    if std::env::var_os("UPDATE_SNAPSHOTS").is_some() {
        std::fs::write(SNAPSHOT, shapes.render()).unwrap();
    }
    let (seen, kept) = (shapes.render(), std::fs::read_to_string(SNAPSHOT).unwrap());
    let first_change = seen
        .lines()
        .zip(kept.lines())
        .enumerate()
        .find(|(_, (a, b))| a != b);
    assert!(
        seen == kept,
        "the wire has changed, first at {first_change:?}"
    );
}
