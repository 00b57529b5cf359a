//! A schedule and its runs, as their tenant sees them.

use crate::flow::in_project;
use crate::support::prelude::*;
use crate::support::session::merged;

/// A target that takes these steps.
pub fn doing(steps: impl Into<Vec<Step>>) -> Value {
    json!({"agent": AGENT, "prompt": prompt(steps)})
}

/// The params of `schedule.create`: by default for a manual schedule in a new project.
pub async fn creation(tenant: &Tenant, target: Value, more: Value) -> Value {
    let target = in_project(tenant, target).await;
    merged(
        json!({"name": "job", "trigger": {"kind": "manual"}, "target": target}),
        more,
    )
}

pub struct Job {
    pub id: Value,
    /// The result of `schedule.create`.
    pub created: Value,
    pub tenant: Tenant,
}

impl Job {
    pub async fn create(tenant: &Tenant, target: Value, more: Value) -> Self {
        let params = creation(tenant, target, more).await;
        let created = tenant.call("schedule.create", params).await;
        Self {
            id: created["schedule"]["id"].clone(),
            created,
            tenant: tenant.clone(),
        }
    }

    pub fn own(&self, params: Value) -> Value {
        merged(json!({"scheduleId": self.id}), params)
    }

    pub async fn call(&self, method: &str, params: Value) -> Value {
        self.tenant.call(method, self.own(params)).await
    }

    pub async fn get(&self) -> Value {
        self.call("schedule.get", json!({})).await["schedule"].take()
    }

    /// Newest first.
    pub async fn runs(&self) -> Vec<Value> {
        let runs = self.call("schedule.runs.list", json!({})).await["runs"].take();
        serde_json::from_value(runs).unwrap()
    }

    pub async fn trigger(&self) -> Run {
        self.trigger_with(json!({})).await
    }

    pub async fn trigger_with(&self, params: Value) -> Run {
        let reply = self.call("schedule.trigger", params).await;
        Run {
            id: reply["runId"].clone(),
            first_status: text(&reply["status"]),
            tenant: self.tenant.clone(),
        }
    }
}

pub struct Run {
    pub id: Value,
    /// As `schedule.trigger` reported it.
    pub first_status: String,
    pub tenant: Tenant,
}

impl Run {
    pub async fn call(&self, method: &str, params: Value) -> Value {
        self.tenant
            .call(method, merged(json!({"runId": self.id}), params))
            .await
    }

    pub async fn get(&self) -> Value {
        self.call("run.get", json!({})).await["run"].take()
    }

    /// Waits for this notification, and gives its record.
    pub async fn reported(&self, method: &str) -> Value {
        let about_me = |params: &Value| params["run"]["id"] == self.id;
        self.tenant.first_where(method, about_me).await.params["run"].take()
    }

    pub async fn finished(&self) -> Value {
        self.reported("run.finished").await
    }

    /// The methods of the notifications so far, repeats included.
    pub fn notifications(&self) -> Vec<String> {
        self.tenant.read(|record| {
            let about_me = |request: &&Request| {
                [&request.params["run"]["id"], &request.params["runId"]].contains(&&self.id)
            };
            record
                .requests
                .iter()
                .filter(about_me)
                .map(|request| request.method.clone())
                .collect()
        })
    }
}
