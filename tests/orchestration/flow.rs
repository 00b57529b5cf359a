//! Plans, and a workflow as its tenant sees it.

use std::collections::BTreeMap;

use crate::support::prelude::*;
use crate::support::session::merged;

pub const INVALID: &str = "errInvalidParams";

/// A node that takes these steps, after these others.
pub fn node(id: &str, steps: impl Into<Vec<Step>>, after: &[&str]) -> Value {
    merged(
        member(id),
        json!({"input": prompt(steps), "dependsOn": after}),
    )
}

pub fn member(id: &str) -> Value {
    json!({"nodeId": id, "agent": AGENT, "model": "default"})
}

/// The last node is the final one.
pub fn dag(nodes: impl Into<Vec<Value>>) -> Value {
    let nodes = nodes.into();
    json!({"mode": "dag", "finalNodeId": nodes.last().unwrap()["nodeId"], "nodes": nodes})
}

/// `boss` can reach `ann` and `bob`, but not `eve`.
pub fn graph(max_iterations: u32) -> Value {
    let edges = ["ann", "bob"].map(|to| json!({"from": "boss", "to": to}));
    json!({
        "mode": "graph",
        "executor": member("boss"),
        "workers": (["ann", "bob", "eve"].map(member)),
        "communicationGraph": {"edges": edges, "maxIterations": max_iterations},
    })
}

pub fn directive(kind: &str, fields: Value) -> String {
    format!("```phonon.workflow.{kind}\n{fields}\n```\n")
}

pub fn crash(why: &str) -> Step {
    Step::Exit {
        code: 1,
        stderr: why.into(),
    }
}

#[track_caller]
pub fn assert_contains(text: &Value, needle: &str) {
    let text = text.as_str().unwrap_or_default();
    assert!(text.contains(needle), "{needle:?} is not in {text:?}");
}

/// Adds a new project to params that have none.
pub async fn in_project(tenant: &Tenant, mut params: Value) -> Value {
    if params["project"].is_null() {
        let project = json!({"name": format!("p{:x}", fastrand::u64(..)), "git": false});
        let created = tenant.call("project.create", project).await;
        params["project"] = created["project"]["projectId"].clone();
    }
    params
}

pub struct Flow {
    pub id: String,
    pub tenant: Tenant,
}

impl Flow {
    pub async fn start(tenant: &Tenant, params: Value) -> Self {
        let params = in_project(tenant, params).await;
        let reply = tenant.call("workflow.run", params).await;
        assert_eq!(reply["status"], "running");
        Self::named(tenant, &reply["workflowId"])
    }

    pub fn named(tenant: &Tenant, id: &Value) -> Self {
        Self {
            id: text(id),
            tenant: tenant.clone(),
        }
    }

    pub fn own(&self, params: Value) -> Value {
        merged(json!({"workflowId": self.id}), params)
    }

    pub async fn call(&self, method: &str, params: Value) -> Value {
        self.tenant.call(method, self.own(params)).await
    }

    pub async fn refused(&self, method: &str, params: Value) -> RpcError {
        self.tenant.refused(INVALID, method, self.own(params)).await
    }

    pub async fn status(&self) -> Value {
        self.call("workflow.status", json!({})).await
    }

    /// Waits for the end and for every event to arrive, and gives the status.
    pub async fn ended(&self) -> Value {
        let has_ended = async || Some(self.status().await).filter(|now| now["status"] != "running");
        let status = eventually("the workflow to end", has_ended).await;
        let stored = self
            .call("workflow.events.list", json!({"limit": 1000}))
            .await;
        let count = stored["events"].as_array().unwrap().len();
        until("every event", || self.events().len() >= count).await;
        assert_eq!(
            self.events()[..count],
            stored["events"].as_array().unwrap()[..]
        );
        status
    }

    /// The events so far, without repeats. A gap or a reused seq fails the test.
    pub fn events(&self) -> Vec<Value> {
        let mut events = Vec::new();
        for event in self.deliveries() {
            match event["seq"].as_u64().unwrap() as usize {
                seq if seq == events.len() => events.push(event),
                seq => assert_eq!(events.get(seq), Some(&event)),
            }
        }
        events
    }

    pub fn deliveries(&self) -> Vec<Value> {
        let mut events = self.tenant.received("workflow.event");
        events.retain(|event| event["workflowId"] == self.id);
        events
    }

    /// Each event in a few words, such as `node.status a running`.
    pub fn outline(&self) -> Vec<String> {
        let words = |event: &Value| {
            let present = ["type", "nodeId", "status"].map(|field| event[field].as_str());
            Vec::from_iter(present.into_iter().flatten()).join(" ")
        };
        self.events().iter().map(words).collect()
    }

    pub fn payloads(&self, kind: &str) -> Vec<Value> {
        let events = self.events().into_iter();
        let matching = events.filter(|event| event["type"] == kind);
        matching.map(|event| event["payload"].clone()).collect()
    }

    /// Every method treats the workflow as one that does not exist.
    pub async fn assert_unknown(&self) {
        self.call("workflow.cancel", json!({})).await;
        for method in [
            "status",
            "resume",
            "events.list",
            "artifact.register",
            "artifacts.list",
        ] {
            let params = json!({"kind": "log", "path": "p", "rerunNodes": ["a"]});
            let error = self.refused(&format!("workflow.{method}"), params).await;
            assert_contains(&error.message.into(), "no workflow");
        }
        let list = self.tenant.call("workflow.list", json!({})).await;
        assert_eq!(list, json!({"workflows": []}));
        assert!(self.deliveries().is_empty());
    }

    pub fn last_payload(&self) -> Value {
        self.events().last().unwrap()["payload"].clone()
    }
}

/// One field of every node, by node id.
pub fn of_nodes(status: &Value, field: &str) -> Value {
    let nodes = status["nodes"].as_array().unwrap().iter();
    let pairs = nodes.map(|node| (text(&node["nodeId"]), &node[field]));
    json!(pairs.collect::<BTreeMap<_, _>>())
}

/// The status of each of the tenant's sessions.
pub async fn session_statuses(tenant: &Tenant) -> Vec<String> {
    let list = tenant.call("session.list", json!({})).await;
    let sessions = list["sessions"].as_array().unwrap().iter();
    sessions.map(|session| text(&session["status"])).collect()
}

/// A daemon whose stop cuts its running turns at once.
pub async fn without_grace() -> (Rig, Tenant) {
    Rig::with(toml! { shutdown_grace_secs = 0 }, Default::default()).await
}

pub async fn stop_and_start(rig: &mut Rig) {
    assert!(rig.stop().await.success());
    rig.start().await;
}

/// The prompts that hold `needle`.
pub fn prompts_with(rig: &Rig, needle: &str) -> Vec<Entry> {
    let mut prompts = rig.claude.prompts();
    prompts.retain(|prompt| prompt.text.contains(needle));
    prompts
}
