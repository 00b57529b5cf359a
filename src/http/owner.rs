//! The daemon as a whole, and whatever waits for the owner's answer.

use std::collections::BTreeMap;

use axum::Json;
use axum::extract::State;
use axum::http::{HeaderName, StatusCode, header};
use serde::{Deserialize, Serialize};
use serde_json::json;
use serde_json::value::RawValue;

use super::Api;
use super::error::{HttpError, Reply};
use super::extract::{Id, Query, RawBody};
use crate::app::dispatch::unknown_method;
use crate::app::observe::METRICS_CONTENT_TYPE;
use crate::config::public_url;
use crate::protocol::owner::{Approval, Approvals, Form, Forms, Link, Status};
use crate::protocol::plan::PlanRunReport;
use crate::protocol::{Error, SessionId, TenantName, audit, discovery, project};
use crate::tenant::Tenant;

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Health {
    status: &'static str,
}

pub async fn health() -> Json<Health> {
    Json(Health { status: "ok" })
}

pub async fn description() -> Reply<&'static RawValue> {
    let document = serde_json::from_str(include_str!("openapi.json"));
    Ok(Json(document.map_err(Error::from)?))
}

pub async fn status(State(api): State<Api>) -> Json<Status> {
    let (app, sessions) = (&api.app, &api.app.sessions);
    Json(Status {
        device_id: app.config().device_id.clone(),
        version: env!("CARGO_PKG_VERSION").into(),
        pid: std::process::id(),
        started_at: app.started_at,
        links: app
            .tenants
            .servers()
            .iter()
            .filter_map(|tenant| link(tenant))
            .collect(),
        running_turns: sessions.running(),
        waiting_approvals: sessions.approvals.waiting().len(),
        waiting_forms: sessions.forms.waiting().len(),
    })
}

fn link(tenant: &Tenant) -> Option<Link> {
    let status = tenant.link().borrow().clone();
    Some(Link {
        name: tenant.name.clone(),
        url: public_url(&tenant.server()?.url),
        state: status.state,
        since: status.since,
        last_error: status.last_error,
        next_attempt_at: status.next_attempt_at,
        backlog: tenant.backlog(),
    })
}

pub async fn agents(State(api): State<Api>) -> Json<discovery::ListResponse> {
    let agents = api.app.agents.list().await;
    Json(discovery::ListResponse {
        agents: agents
            .iter()
            .map(|agent| agent.descriptor.clone())
            .collect(),
    })
}

#[derive(Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Whose {
    pub tenant: Option<TenantName>,
}

pub async fn projects(
    State(api): State<Api>,
    Query(whose): Query<Whose>,
) -> Reply<project::ListResponse> {
    let (app, name) = (&api.app, whose.tenant.unwrap_or_else(TenantName::local));
    let mut tenants = app
        .tenants
        .servers()
        .into_iter()
        .chain([app.tenants.local()]);
    let tenant = tenants.find(|tenant| tenant.name == name);
    let tenant = tenant.ok_or_else(|| Error::not_found(format!("tenant {name}")))?;
    Ok(Json(app.workspace.projects(&tenant.caller()).await?))
}

pub async fn reload(State(api): State<Api>) -> Reply<Box<RawValue>> {
    let reloaded = api.act("daemon.reload", json!({})).await?;
    // So that the caller's next request meets the new token.
    api.access.refresh(&api.app.config()).await?;
    Ok(reloaded)
}

pub async fn restart(State(api): State<Api>) -> Reply<Box<RawValue>> {
    api.act("daemon.restart", json!({})).await
}

pub async fn audit(
    State(api): State<Api>,
    Query(query): Query<audit::Query>,
) -> Reply<audit::Page> {
    Ok(Json(api.observer.audit(query).await?))
}

pub async fn metrics(State(api): State<Api>) -> ([(HeaderName, &'static str); 1], String) {
    (
        [(header::CONTENT_TYPE, METRICS_CONTENT_TYPE)],
        api.observer.metrics(),
    )
}

pub async fn rpc(
    State(api): State<Api>,
    Id(method): Id<String>,
    RawBody(params): RawBody,
) -> Reply<Box<RawValue>> {
    let owner = api.app.tenants.local();
    let work = api.app.admit(&owner, &method, &params, Default::default());
    let unknown = || HttpError::new(StatusCode::NOT_FOUND, unknown_method(&method));
    Ok(Json(work.ok_or_else(unknown)?.await?))
}

pub async fn approvals(State(api): State<Api>) -> Json<Approvals> {
    let approvals = api.app.sessions.approvals.waiting();
    Json(Approvals { approvals })
}

pub async fn forms(State(api): State<Api>) -> Json<Forms> {
    let forms = api.app.sessions.forms.waiting();
    Json(Forms { forms })
}

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Waiting {
    approvals: Vec<Approval>,
    forms: Vec<Form>,
    /// Those at a gate.
    runs: Vec<PlanRunReport>,
    /// For each waiting session that is a node's.
    workflows: BTreeMap<SessionId, String>,
}

pub async fn waiting(State(api): State<Api>) -> Reply<Waiting> {
    let sessions = &api.app.sessions;
    let (approvals, forms) = (sessions.approvals.waiting(), sessions.forms.waiting());
    let mut nodes: Vec<_> = approvals
        .iter()
        .map(|it| (it.session_id.clone(), it.node.clone()))
        .collect();
    for id in forms.iter().map(|form| form.session_id.as_str()) {
        // A review names its workflow here, and has no session.
        if let Ok(session) = sessions.get(&id.into()).await {
            nodes.push((id.into(), session.view().await?.node));
        }
    }
    let workflows = nodes
        .into_iter()
        .filter_map(|(id, node)| Some((id, node?.workflow_id)));
    Ok(Json(Waiting {
        approvals,
        forms,
        runs: api.app.work.plans.at_gates().await?,
        workflows: workflows.collect(),
    }))
}
