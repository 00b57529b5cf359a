//! The method table, and what every request goes through, whichever door it came in by.

mod discovery;
mod limits;
mod owner;
mod queue;
mod repeats;
mod schedule;
mod session;
mod table;
mod workflow;
mod workspace;

use std::sync::{Arc, LazyLock};
use std::time::{Duration, Instant};

use futures_util::future::BoxFuture;
use ring::hmac;
use serde_json::Value;
use serde_json::value::RawValue;

pub use limits::Pace;
pub use table::{Effect, Method};

use crate::app::App;
use crate::protocol::{Error, Result, TenantName, fit, params};
use crate::store::{Receipt, RequestKey};
use crate::sys::rpc;
use crate::tenant::{Activity, Tenant};
use queue::Queues;
use table::Table;

/// Methods that a session takes strictly in the order in which they came.
const IN_ORDER: [&str; 3] = ["session.send", "session.inject", "session.switchModel"];

/// Other requests about that session let those go first, but for no longer than this.
const YIELD_AT_MOST: Duration = Duration::from_millis(100);

pub static TABLE: LazyLock<Table> = LazyLock::new(|| {
    let mut table = Table::default();
    workspace::register(&mut table);
    discovery::register(&mut table);
    schedule::register(&mut table);
    session::register(&mut table);
    workflow::register(&mut table);
    table
});

/// What only the owner may do, or may do to any tenant's work. An action has its wire method's name.
pub static OWNER_TABLE: LazyLock<Table> = LazyLock::new(owner::table);

/// What keeps requests in order, and repeats from running twice.
pub(super) struct Requests {
    by_session: Queues<(TenantName, String)>,
    by_id: Queues<RequestKey>,
    digest_key: hmac::Key,
}

impl Requests {
    pub fn new(digest_key: hmac::Key) -> Self {
        Self {
            by_session: Queues::default(),
            by_id: Queues::default(),
            digest_key,
        }
    }
}

/// What a handler gets besides its parameters.
pub struct Call {
    pub app: Arc<App>,
    pub tenant: Arc<Tenant>,
    pub receipt: Receipt,
    /// The parameters as they were sent, for when the order of members matters.
    pub raw: Box<RawValue>,
}

pub type Response = Result<Box<RawValue>>;

impl App {
    /// Takes a request in, which fixes its order among the others. The future must be run to its
    /// end. None if there is no such method.
    pub fn admit(
        self: &Arc<Self>,
        tenant: &Arc<Tenant>,
        method: &str,
        raw: &RawValue,
        receipt: Receipt,
    ) -> Option<impl Future<Output = Response> + use<>> {
        let method = TABLE.get(method)?;
        let permission = tenant.policy().check_method(method.name);
        Some(rpc::aside_if_large(raw.get().len(), || {
            let call = Call {
                app: Arc::clone(self),
                tenant: Arc::clone(tenant),
                receipt,
                raw: raw.to_owned(),
            };
            dispatch(method, call, permission, false)
        }))
    }

    /// One of the owner's own actions, which `allowed_methods` does not narrow.
    pub async fn act_as_owner(self: &Arc<Self>, action: &str, params: &Value) -> Response {
        let method = OWNER_TABLE
            .get(action)
            .ok_or_else(|| Error::internal(unknown_method(action)))?;
        let call = Call {
            app: Arc::clone(self),
            tenant: self.tenants.local(),
            receipt: Receipt::default(),
            raw: serde_json::value::to_raw_value(params)?,
        };
        rpc::aside_if_large(call.raw.get().len(), || {
            dispatch(method, call, Ok(()), true)
        })
        .await
    }
}

/// `audits_result` is for an action whose ids may be known only from its result.
fn dispatch(
    method: &'static Method,
    call: Call,
    permission: Result<()>,
    audits_result: bool,
) -> impl Future<Output = Response> {
    let began = Instant::now();
    let params = rpc::parse_value(call.raw.get())
        .map(params::without_nulls)
        .map_err(|error| Error::invalid(format!("invalid params: {error}")));
    let asked_about = params.as_ref().ok().and_then(subject);
    let (activities, tenant) = (call.app.activities.clone(), call.tenant.name.clone());
    let lane = call.app.store.lanes(&tenant).requests;
    let work = permission.and_then(|()| begin(method, call, params?));
    lane.carry(async move {
        let response = async { work?.await }.await;
        let result = response.as_ref().ok().filter(|_| audits_result);
        let result = result.and_then(|raw| serde_json::from_str(raw.get()).ok());
        activities.report(&Activity::Request {
            tenant,
            method: method.name,
            subject: result.as_ref().and_then(subject).or(asked_about),
            error: response.as_ref().err().cloned(),
            took: began.elapsed(),
        });
        response
    })
}

pub fn unknown_method(method: &str) -> String {
    format!(
        "there is no method {:?}",
        fit::prefix(method, params::MAX_ID_BYTES)
    )
}

fn begin(
    method: &'static Method,
    mut call: Call,
    mut params: Value,
) -> Result<BoxFuture<'static, Response>> {
    limits::check_lists("params", &params)?;
    let holding = limits::holding(method.name, call.raw.get().len())?;
    let (app, tenant) = (Arc::clone(&call.app), call.tenant.name.clone());
    let session = params["sessionId"]
        .as_str()
        .map(|id| (tenant.clone(), id.to_owned()));
    let once = repeats::Once::of(method, &mut call, &mut params)?;
    let work = (method.handler)(call, params)?;
    let is_ordered = IN_ORDER.contains(&method.name);
    let slot = session.map(|key| match is_ordered {
        true => app.requests.by_session.join(key),
        false => app.requests.by_session.watch(&key),
    });
    Ok(Box::pin(async move {
        match &slot {
            Some(slot) if is_ordered => slot.reached().await,
            Some(slot) => drop(tokio::time::timeout(YIELD_AT_MOST, slot.reached()).await),
            None => {}
        }
        let work = async {
            if let Some(holding) = holding {
                app.store.check_holding(&tenant, holding).await?;
            }
            work.await
        };
        match once {
            Some(once) => once.run(&app, work).await,
            None => work.await,
        }
    }))
}

/// What a request is about, for the audit trail: its ids and names, and none of its content.
fn subject(params: &Value) -> Option<String> {
    const NAMING: [&str; 13] = [
        "sessionId",
        "workflowId",
        "scheduleId",
        "runId",
        "projectId",
        "project",
        "agent",
        "name",
        "path",
        "command",
        "hookId",
        "requestId",
        "ruleId",
    ];
    let named = NAMING.iter().filter_map(|key| {
        Some(format!(
            "{key}={}",
            fit::prefix(params[key].as_str()?, params::MAX_ID_BYTES)
        ))
    });
    Some(named.collect::<Vec<_>>().join(" ")).filter(|subject| !subject.is_empty())
}
