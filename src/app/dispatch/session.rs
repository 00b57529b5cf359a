//! `session.*`, and the answers to a session's questions: `hook.resolve` and `interaction.*`.

use serde_json::Map;

use super::{Call, Effect, Table};
use crate::protocol::interaction::{Action, CancelParams, CancelResponse, Reply, ResponseParams};
use crate::protocol::session::*;
use crate::protocol::{Code, Result, SessionId, changes, hook, input, params};
use crate::session::{Audience, Purpose, Session, SessionFilter};

impl Call {
    async fn session(&self, id: &SessionId) -> Result<Session> {
        self.app.sessions.get_for(&self.tenant, id).await
    }
}

pub(super) fn register(table: &mut Table) {
    use Effect::{External, Read, Repeatable, Stored};
    table.add(
        "session.create",
        Stored,
        async |call: Call, params: CreateParams| {
            let sessions = &call.app.sessions;
            sessions
                .create(&call.tenant, params, Purpose::default(), &call.receipt)
                .await?
                .describe()
                .await
        },
    );
    table.add(
        "session.send",
        Stored,
        async |call: Call, params: SendParams| {
            call.session(&params.session_id)
                .await?
                .send(params, call.receipt)
                .await
        },
    );
    table.add(
        "session.inject",
        Stored,
        async |call: Call, params: InjectParams| {
            call.session(&params.session_id)
                .await?
                .inject(params.context, call.receipt)
                .await
        },
    );
    table.add(
        "session.switchModel",
        Stored,
        async |call: Call, params: SwitchModelParams| {
            call.session(&params.session_id)
                .await?
                .switch_model(params, call.receipt)
                .await
        },
    );
    table.add(
        "session.compress",
        Repeatable,
        async |call: Call, params: CompressParams| {
            call.session(&params.session_id)
                .await?
                .compress(params)
                .await
        },
    );
    // A second interrupt would hit the next turn.
    table.add(
        "session.interrupt",
        External,
        async |call: Call, params: InterruptParams| {
            call.session(&params.session_id)
                .await?
                .interrupt(params.reason)
                .await
        },
    );
    table.add(
        "session.terminate",
        Repeatable,
        async |call: Call, params: TerminateParams| {
            call.session(&params.session_id)
                .await?
                .terminate(params.clean_worktree)
                .await
        },
    );
    table.add(
        "session.status",
        Read,
        async |call: Call, params: StatusParams| {
            call.session(&params.session_id).await?.describe().await
        },
    );
    table.add(
        "session.events",
        Read,
        async |call: Call, params: EventsParams| {
            call.session(&params.session_id).await?.events(params).await
        },
    );
    table.add("session.list", Read, list);
    register_extensions(table);

    // These answer as the request arrives, so that the first answer on the link is the one that wins.
    table.add("hook.resolve", Repeatable, resolve_hook);
    table.add(
        "interaction.response",
        Repeatable,
        |call: Call, params: ResponseParams| {
            let answered =
                (call.app.sessions).answer_form(Some(call.tenant), params.request_id, params.reply);
            async {
                answered.await;
                Ok(Map::new())
            }
        },
    );
    table.add(
        "interaction.cancel",
        Repeatable,
        |call: Call, CancelParams { request_id }| {
            let cancelled = (call.app.sessions).answer_form(
                Some(call.tenant),
                request_id.clone(),
                Reply::empty(Action::Cancel),
            );
            async move {
                Ok(CancelResponse {
                    request_id,
                    cancelled: cancelled.await,
                })
            }
        },
    );
}

fn register_extensions(table: &mut Table) {
    use Effect::{External, Read, Stored};
    table.add(
        "session.commands",
        Read,
        async |call: Call, on: StatusParams| call.session(&on.session_id).await?.commands().await,
    );
    table.add(
        "session.queue",
        Read,
        async |call: Call, on: input::QueueParams| {
            call.session(&on.session_id)
                .await?
                .queue(on.cursor, on.limit)
                .await
        },
    );
    table.add(
        "session.dequeue",
        External,
        async |call: Call, on: input::DequeueParams| {
            call.session(&on.session_id)
                .await?
                .dequeue(on.turn_id)
                .await
        },
    );
    table.add(
        "session.changes",
        Read,
        async |call: Call, on: changes::ChangesParams| {
            call.session(&on.session_id)
                .await?
                .changes(on.turn_id)
                .await
        },
    );
    table.add(
        "session.undo",
        External,
        async |call: Call, on: changes::UndoParams| {
            call.session(&on.session_id).await?.undo(on.turn_id).await
        },
    );
    table.add(
        "session.fork",
        Stored,
        async |call: Call, on: StatusParams| {
            call.session(&on.session_id).await?.fork(call.receipt).await
        },
    );
    table.add("conversation.list", Read, async |call: Call, params| {
        call.app.sessions.conversations(&call.tenant, params).await
    });
    table.add(
        "usage.get",
        Read,
        async |Call { app, tenant, .. }, params| {
            let budget = tenant.limits().payload_bytes();
            app.sessions
                .usage(Some(tenant.name.clone()), params, budget)
                .await
        },
    );
}

async fn list(call: Call, params: ListParams) -> Result<ListResponse> {
    let filter = SessionFilter {
        tenant: Some(call.tenant.name.clone()),
        audience: Some(Audience::Tenant),
        project: params.project,
        agent: params.agent,
        status: params.status,
        ..SessionFilter::default()
    };
    let (limit, budget) = (
        params::limit(params.limit, 100, 500)?,
        call.tenant.limits().payload_bytes(),
    );
    let page = call
        .app
        .sessions
        .list(filter, params.cursor.as_deref(), limit, budget)
        .await?;
    Ok(ListResponse {
        sessions: page
            .sessions
            .into_iter()
            .map(|session| session.descriptor)
            .collect(),
        next_cursor: page.next_cursor,
    })
}

fn resolve_hook(
    call: Call,
    params: hook::ResolveParams,
) -> impl Future<Output = Result<hook::ResolveResponse>> {
    let (session_id, hook_id) = (params.session_id.clone(), params.hook_id.clone());
    let applied = call.app.sessions.resolve(call.tenant.clone(), params);
    async move {
        let applied = applied.await;
        if applied {
            return Ok(hook::ResolveResponse {
                session_id,
                hook_id,
                applied,
            });
        }
        let foreign = call
            .session(&session_id)
            .await
            .err()
            .filter(|error| error.code == Code::SessionNotInTenant);
        Err(foreign.unwrap_or_else(|| {
            Code::HookResolveInvalid.because("no such call waits for this server's verdict")
        }))
    }
}
