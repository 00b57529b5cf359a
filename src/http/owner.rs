//! The daemon as a whole, and whatever waits for the owner's answer.

use axum::Json;
use axum::extract::State;
use axum::http::{StatusCode, header};
use axum::response::IntoResponse;
use serde::Deserialize;
use serde_json::value::RawValue;

use super::error::{HttpError, Reply};
use super::extract::{Body, Id, Query, RawBody};
use super::{Api, DONE, Done};
use crate::app::dispatch::unknown_method;
use crate::app::observe::METRICS_CONTENT_TYPE;
use crate::config::public_url;
use crate::host::Receipt;
use crate::protocol::hook::{self, Verdict};
use crate::protocol::owner::{Approvals, Decision, Forms, Link, Reloaded, Restarting, Status};
use crate::protocol::{Error, HookId, TenantName, audit, discovery, interaction, project};
use crate::tenant::Tenant;

pub async fn status(State(api): State<Api>) -> Json<Status> {
    let (host, sessions) = (&api.app.host, &api.app.sessions);
    Json(Status {
        device_id: host.config().device_id.clone(),
        version: env!("CARGO_PKG_VERSION").into(),
        pid: std::process::id(),
        started_at: host.started_at,
        links: host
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
    let agents = api.app.host.agents.list().await;
    Json(discovery::ListResponse {
        agents: agents
            .iter()
            .map(|agent| agent.descriptor.clone())
            .collect(),
    })
}

#[derive(Deserialize)]
pub struct Whose {
    tenant: Option<TenantName>,
}

pub async fn projects(
    State(api): State<Api>,
    Query(whose): Query<Whose>,
) -> Reply<project::ListResponse> {
    let (host, name) = (
        &api.app.host,
        whose.tenant.unwrap_or_else(TenantName::local),
    );
    let mut tenants = host
        .tenants
        .servers()
        .into_iter()
        .chain([host.tenants.local()]);
    let tenant = tenants.find(|tenant| tenant.name == name);
    let tenant = tenant.ok_or_else(|| HttpError::not_found(format!("tenant {name}")))?;
    Ok(Json(host.workspace.projects(&tenant.caller()).await?))
}

pub async fn reload(State(api): State<Api>) -> Reply<Reloaded> {
    let host = &api.app.host;
    let warnings = host.request_reload().await?;
    // So that the caller's next request meets the new token.
    api.access.refresh(&host.config()).await?;
    Ok(Json(Reloaded { ok: true, warnings }))
}

pub async fn restart(State(api): State<Api>) -> Reply<Restarting> {
    let host = &api.app.host;
    let config = host.config();
    let requested = api.app.restart.request(&config.data_dir);
    let requested = host.shutdown.run_until_cancelled(requested).await;
    let version = requested.ok_or_else(Error::shutting_down)??;
    Ok(Json(Restarting { ok: true, version }))
}

pub async fn audit(
    State(api): State<Api>,
    Query(query): Query<audit::Query>,
) -> Reply<audit::Page> {
    Ok(Json(api.observer.audit(query).await?))
}

pub async fn metrics(State(api): State<Api>) -> impl IntoResponse {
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
    let owner = api.app.host.tenants.local();
    let work = api.app.admit(&owner, &method, &params, Receipt::default());
    let unknown = || HttpError::new(StatusCode::NOT_FOUND, unknown_method(&method));
    Ok(Json(work.ok_or_else(unknown)?.await?))
}

pub async fn approvals(State(api): State<Api>) -> Json<Approvals> {
    let approvals = api.app.sessions.approvals.waiting();
    Json(Approvals { approvals })
}

pub async fn decide(
    State(api): State<Api>,
    Id(id): Id<HookId>,
    Body(decision): Body<Decision>,
) -> Reply<Done> {
    let verdict = if decision.approved {
        Verdict::default()
    } else {
        Verdict {
            action: hook::Action::Abort,
            reason: decision
                .reason
                .or_else(|| Some("refused by the device's owner".into())),
            ..Verdict::default()
        }
    };
    if !api.app.sessions.decide(id.clone(), verdict).await {
        return Err(HttpError::not_found(format!("waiting approval {id}")));
    }
    DONE
}

pub async fn forms(State(api): State<Api>) -> Json<Forms> {
    let forms = api.app.sessions.forms.waiting();
    Json(Forms { forms })
}

pub async fn answer(
    State(api): State<Api>,
    Id(id): Id<String>,
    Body(reply): Body<interaction::Reply>,
) -> Reply<Done> {
    if reply.action == interaction::Action::Timeout {
        return Err(Error::invalid("action: must be `submit` or `cancel`").into());
    }
    if !api.app.sessions.answer_form(None, id.clone(), reply).await {
        return Err(HttpError::not_found(format!("waiting form {id}")));
    }
    DONE
}
