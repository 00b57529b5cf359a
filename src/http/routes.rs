//! Every route, grouped by what it takes to get in.

use axum::extract::{DefaultBodyLimit, Request, State};
use axum::http::{HeaderValue, Method, StatusCode, header};
use axum::middleware::{Next, from_fn, from_fn_with_state};
use axum::response::Response;
use axum::routing::{MethodRouter, delete, get, post};
use axum::{Json, Router};
use serde_json::{Map, Value, json};

use super::error::{HttpError, Result};
use super::extract::{Body, Id, MAX_BODY_BYTES};
use super::{
    Api, access, chat, console, flows, folders, notifications, owner, projects, render, runs,
    schedules, sessions, sse,
};
use crate::protocol::Error;

/// Anyone on the machine may send it, and it holds only a code.
const SIGN_IN_BODY_BYTES: usize = 1024;

pub fn router(api: Api) -> Router {
    let token_check = from_fn_with_state(api.clone(), access::require_token);
    Router::new()
        .merge(with_token().route_layer(token_check))
        .merge(with_token_or_ticket())
        .merge(open())
        .fallback(async || HttpError::from(Error::not_found("such route")))
        .method_not_allowed_fallback(async |verb: Method| {
            HttpError::new(
                StatusCode::METHOD_NOT_ALLOWED,
                format!("this route does not take {verb}"),
            )
        })
        .layer(DefaultBodyLimit::max(MAX_BODY_BYTES))
        .layer(from_fn(see_through))
        .layer(from_fn_with_state(api.clone(), access::same_origin))
        .with_state(api)
}

fn open() -> Router<Api> {
    let sign_in = post(access::sign_in).layer(DefaultBodyLimit::max(SIGN_IN_BODY_BYTES));
    console::routes()
        .route("/api/health", get(async || Json(json!({"status": "ok"}))))
        .route(access::SIGN_IN, sign_in)
}

/// Each of these handlers takes an [`sse::Subscriber`], which makes the check.
fn with_token_or_ticket() -> Router<Api> {
    Router::new()
        .route("/api/ai/stream", get(chat::stream))
        .route("/api/agent/stream", get(runs::stream))
        .route("/api/notifications/stream", get(notifications::stream))
        .route("/api/sessions/stream", get(sessions::stream))
}

fn with_token() -> Router<Api> {
    Router::new()
        .route("/api/sign-in/code", post(access::sign_in_code))
        .route("/api/ai/chat", post(chat::start))
        .route("/api/ai/cancel", post(chat::cancel))
        .route("/api/ai/stream-ticket", post(sse::ticket))
        .route(
            "/api/ai/tool-approvals/{id}",
            action_with_body("hook.resolve", "hookId"),
        )
        .route(
            "/api/agent/run",
            post(async |State(api): State<Api>, Body(run)| api.act("plan.run", run).await),
        )
        .route("/api/agent/runs", get(runs::list))
        .route("/api/agent/stream-ticket", post(sse::ticket))
        .route("/api/agent/{id}", get(runs::get))
        .route("/api/agent/{id}/approve", post(runs::approve))
        .route("/api/agent/{id}/cancel", action("plan.cancel", "runId"))
        .route(
            "/api/notifications",
            get(notifications::list).post(notifications::post),
        )
        .route("/api/notifications/read-all", post(notifications::read_all))
        .route("/api/notifications/stream-ticket", post(sse::ticket))
        .route(
            "/api/notifications/unread-count",
            get(notifications::unread_count),
        )
        .route("/api/notifications/{id}", delete(notifications::delete))
        .route("/api/notifications/{id}/read", post(notifications::read))
        .route("/api/sessions", get(sessions::list))
        .route("/api/sessions/stream-ticket", post(sse::ticket))
        .route("/api/sessions/{id}", get(sessions::get))
        .route("/api/sessions/{id}/transcript", get(sessions::transcript))
        .route(
            "/api/sessions/{id}/interrupt",
            action_with_body("session.interrupt", "sessionId"),
        )
        .route(
            "/api/sessions/{id}/terminate",
            action("session.terminate", "sessionId"),
        )
        .route("/api/sessions/{id}/changes", get(sessions::changes))
        .route(
            "/api/sessions/{id}/undo",
            action_with_body("session.undo", "sessionId"),
        )
        .route("/api/sessions/{id}/queue", get(sessions::queue))
        .route(
            "/api/sessions/{id}/dequeue",
            action_with_body("session.dequeue", "sessionId"),
        )
        .route(
            "/api/sessions/{id}/stop-task",
            action_with_body("session.stopTask", "sessionId"),
        )
        .route(
            "/api/sessions/{id}/handoff",
            action("session.handoff", "sessionId"),
        )
        .route("/api/usage", get(sessions::usage))
        .route("/api/rules", get(sessions::rules))
        .route(
            "/api/rules/{id}",
            delete(async |State(api): State<Api>, Id(id): Id<String>| {
                api.act("rule.revoke", json!({"ruleId": id})).await
            }),
        )
        .route("/api/render", post(render::render))
        .route("/api/folders", get(folders::complete))
        .route("/api/waiting", get(owner::waiting))
        .route("/api/status", get(owner::status))
        .route("/api/agents", get(owner::agents))
        .route("/api/projects", get(owner::projects))
        .route("/api/projects/all", get(projects::all))
        .route("/api/reload", post(owner::reload))
        .route(
            "/api/restart",
            post(async |State(api): State<Api>| api.act("daemon.restart", json!({})).await),
        )
        .route("/api/audit", get(owner::audit))
        .route("/metrics", get(owner::metrics))
        .route("/api/rpc/{method}", post(owner::rpc))
        .route("/api/approvals", get(owner::approvals))
        .route(
            "/api/approvals/{id}",
            action_with_body("hook.resolve", "hookId"),
        )
        .route("/api/forms", get(owner::forms))
        .route(
            "/api/forms/{id}",
            action_with_body("interaction.response", "requestId"),
        )
        .route("/api/workflows", get(flows::workflows))
        .route("/api/workflows/{id}", get(flows::workflow))
        .route(
            "/api/workflows/{id}/cancel",
            action("workflow.cancel", "workflowId"),
        )
        .route(
            "/api/schedules",
            get(flows::schedules).post(schedules::create),
        )
        .route("/api/schedules/preview", post(schedules::preview))
        .route(
            "/api/schedules/{id}",
            action_with_body("schedule.update", "scheduleId"),
        )
        .route(
            "/api/schedules/{id}/delete",
            action_with_body("schedule.delete", "scheduleId"),
        )
        .route(
            "/api/schedules/runs/{id}/cancel",
            action("run.cancel", "runId"),
        )
        .route("/api/schedules/{id}/runs", get(flows::runs))
        .route(
            "/api/schedules/{id}/trigger",
            action_with_body("schedule.trigger", "scheduleId"),
        )
}

/// A route that does one of the owner's actions, with the id in its path as the param `key`.
fn action(name: &'static str, key: &'static str) -> MethodRouter<Api> {
    post(async move |State(api): State<Api>, Id(id): Id<String>| {
        api.act(name, json!({key: id})).await
    })
}

/// The same, with the other params in the body.
fn action_with_body(name: &'static str, key: &'static str) -> MethodRouter<Api> {
    post(
        async move |State(api): State<Api>,
                    Id(id): Id<String>,
                    Body(mut params): Body<Map<String, Value>>| {
            params.insert(key.into(), id.into());
            api.act(name, params.into()).await
        },
    )
}

/// Runs a handler to its end even if its client hangs up, so that no change is left half made.
/// Unless it says otherwise, a browser may neither keep its answer nor guess at the type.
async fn see_through(request: Request, next: Next) -> Result<Response> {
    let mut response = tokio::spawn(next.run(request)).await.map_err(Error::from)?;
    for (name, value) in [
        (header::CACHE_CONTROL, "no-store"),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
    ] {
        response
            .headers_mut()
            .entry(name)
            .or_insert(HeaderValue::from_static(value));
    }
    Ok(response)
}
