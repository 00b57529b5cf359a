//! Every route, grouped by what it takes to get in.

use axum::Router;
use axum::extract::{DefaultBodyLimit, Request};
use axum::http::{HeaderValue, Method, StatusCode, header};
use axum::middleware::{Next, from_fn, from_fn_with_state};
use axum::response::Response;

use super::error::{HttpError, Result};
use super::extract::MAX_BODY_BYTES;
use super::table::Routes;
use super::{
    Api, access, chat, console, flows, folders, notifications, owner, projects, render, runs,
    schedules, sessions, sse,
};
use crate::protocol::chat::Tool;
use crate::protocol::notification::Notification;
use crate::protocol::owner::Entry;
use crate::protocol::{Error, plan};

/// Anyone on the machine may send it, and it holds only a code.
const SIGN_IN_BODY_BYTES: usize = 1024;

pub fn router(api: Api) -> Router {
    let token_check = from_fn_with_state(api.clone(), access::require_token);
    Router::new()
        .merge(with_token().router.route_layer(token_check))
        .merge(with_token_or_ticket().router)
        .merge(
            open()
                .router
                .layer(DefaultBodyLimit::max(SIGN_IN_BODY_BYTES)),
        )
        .merge(console::routes())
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

/// The operations of each group, with the security schemes of which any one gets in.
#[cfg(test)]
pub fn operations() -> [(&'static [&'static str], Vec<super::Operation>); 3] {
    [
        (&[], open().operations),
        (&["token", "ticket"], with_token_or_ticket().operations),
        (&["token"], with_token().operations),
    ]
}

#[rustfmt::skip]
fn open() -> Routes {
    Routes::default()
        .add("GET /api/health", "Say that the daemon is up", owner::health)
        .add("POST /api/sign-in", "Trade a sign-in code for the token", access::sign_in)
}

/// Each of these handlers takes an [`sse::Subscriber`], which makes the check.
#[rustfmt::skip]
fn with_token_or_ticket() -> Routes {
    Routes::default()
        .add("GET /api/ai/stream", "Follow a chat's turn from its beginning, once", chat::stream)
        .sends::<chat::Piece>("token")
        .sends::<chat::Piece>("thinking")
        .sends::<Tool>("tool")
        .sends::<chat::Finished>("done")
        .add("GET /api/agent/stream", "Follow a run", runs::stream)
        .sends::<plan::Event>(None)
        .add("GET /api/notifications/stream", "Follow new notifications", notifications::stream)
        .sends::<Notification>("notification")
        .add("GET /api/sessions/stream", "Follow a transcript, old and new", sessions::stream)
        .sends::<Entry>("entry")
        .sends::<sessions::End>("end")
}

#[rustfmt::skip]
fn with_token() -> Routes {
    const DECIDE: (&str, &str) = ("hook.resolve", "hookId");
    let session = |action| (action, "sessionId");
    let schedule = |action| (action, "scheduleId");
    Routes::default()
        .add("GET /api/openapi.json", "Get this description", owner::description)
        .add("POST /api/sign-in/code", "Make a code that signs a browser in", access::sign_in_code)
        .add("GET /api/status", "Get the links and the running turns", owner::status)
        .add("GET /api/agents", "List the agents", owner::agents)
        .add("GET /api/projects", "List a tenant's projects, by default local's", owner::projects)
        .add("GET /api/projects/all", "List every directory registered or worked in", projects::all)
        .add("GET /api/usage", "Sum the usage of all tenants, or of one", sessions::usage)
        .add("POST /api/reload", "Read the config file again", owner::reload)
        .doing("daemon.reload")
        .add("POST /api/restart", "Execute the binary at the daemon's path", owner::restart)
        .doing("daemon.restart")
        .add("GET /api/audit", "List the requests made, newest first", owner::audit)
        .add("GET /metrics", "Get the metrics, for Prometheus", owner::metrics)
        .add("POST /api/rpc/{method}", "Call a method of the wire protocol as local", owner::rpc)
        .add("POST /api/render", "Turn Markdown and diffs into trees of elements", render::render)
        .gives::<render::Rendered>()
        .add("GET /api/folders", "Complete the path of a directory", folders::complete)

        .add("POST /api/ai/chat", "Start a turn", chat::start)
        .doing("session.send")
        .add("POST /api/ai/cancel", "Interrupt a chat's turn", chat::cancel)
        .add("POST /api/ai/stream-ticket", "Get a ticket for a chat's stream", sse::ticket)
        .action_with_body("POST /api/ai/tool-approvals/{id}", "Answer an approval", DECIDE)

        .add("POST /api/agent/run", "Start a run, which plans and then executes", runs::start)
        .doing("plan.run")
        .add("GET /api/agent/runs", "List the runs, newest first", runs::list)
        .add("POST /api/agent/stream-ticket", "Get a ticket for a run's stream", sse::ticket)
        .add("GET /api/agent/{id}", "Get a run", runs::get)
        .add("POST /api/agent/{id}/approve", "Release a gate, maybe with a new plan", runs::approve)
        .doing("plan.approve")
        .may_take::<plan::Plan>()
        .action("POST /api/agent/{id}/cancel", "Cancel a run", ("plan.cancel", "runId"))

        .add("GET /api/notifications", "List notifications, newest first", notifications::list)
        .add("POST /api/notifications", "Post a notification", notifications::post)
        .doing("notification.post")
        .add("POST /api/notifications/read-all", "Mark all as read", notifications::read_all)
        .add("POST /api/notifications/stream-ticket", "Get a ticket for their stream", sse::ticket)
        .add("GET /api/notifications/unread-count", "Count the unread", notifications::unread_count)
        .add("DELETE /api/notifications/{id}", "Delete a notification", notifications::delete)
        .add("POST /api/notifications/{id}/read", "Mark one as read", notifications::read)

        .add("GET /api/sessions", "List the sessions of every tenant", sessions::list)
        .add("POST /api/sessions/stream-ticket", "Get a ticket for a transcript", sse::ticket)
        .add("GET /api/sessions/{id}", "Get a session", sessions::get)
        .add("GET /api/sessions/{id}/transcript", "Read a transcript's page", sessions::transcript)
        .add("GET /api/sessions/{id}/changes", "Get the changes to files", sessions::changes)
        .add("GET /api/sessions/{id}/queue", "List the turns that wait", sessions::queue)
        .action_with_body("POST /api/sessions/{id}/interrupt", "Stop the running turn, or the named one", session("session.interrupt"))
        .action_with_body("POST /api/sessions/{id}/undo", "Undo a turn's changes", session("session.undo"))
        .action_with_body("POST /api/sessions/{id}/dequeue", "Remove a turn that waits", session("session.dequeue"))
        .action_with_body("POST /api/sessions/{id}/stop-task", "Stop a background command", session("session.stopTask"))
        .action("POST /api/sessions/{id}/handoff", "Release the agent, and get the command that opens its conversation", session("session.handoff"))
        .action("POST /api/sessions/{id}/terminate", "End a session", session("session.terminate"))

        .add("GET /api/waiting", "List all that waits for a person", owner::waiting)
        .add("GET /api/approvals", "List the approvals that wait, oldest first", owner::approvals)
        .action_with_body("POST /api/approvals/{id}", "Answer an approval", DECIDE)
        .add("GET /api/rules", "List the standing approvals", sessions::rules)
        .action("DELETE /api/rules/{id}", "Revoke a standing approval", ("rule.revoke", "ruleId"))
        .add("GET /api/forms", "List the forms that wait, oldest first", owner::forms)
        .action_with_body("POST /api/forms/{id}", "Submit or cancel a form", ("interaction.response", "requestId"))

        .add("GET /api/workflows", "List the workflows, newest first", flows::workflows)
        .add("GET /api/workflows/{id}", "Get a workflow", flows::workflow)
        .action("POST /api/workflows/{id}/cancel", "Cancel a workflow", ("workflow.cancel", "workflowId"))

        .add("GET /api/schedules", "List the schedules, newest first", flows::schedules)
        .add("POST /api/schedules", "Make a schedule of the owner's", schedules::create)
        .doing("schedule.create")
        .add("POST /api/schedules/preview", "Get a trigger's next times", schedules::preview)
        .add("GET /api/schedules/{id}/runs", "List a schedule's runs, newest first", flows::runs)
        .action_with_body("POST /api/schedules/{id}", "Change, pause or resume a schedule", schedule("schedule.update"))
        .action_with_body("POST /api/schedules/{id}/delete", "Delete a schedule", schedule("schedule.delete"))
        .action_with_body("POST /api/schedules/{id}/trigger", "Run a schedule now", schedule("schedule.trigger"))
        .action("POST /api/schedules/runs/{id}/cancel", "Cancel a scheduled run", ("run.cancel", "runId"))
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
