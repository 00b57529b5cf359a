//! The method table, and what every request goes through, whichever door it came in by.

mod discovery;
mod line;
mod repeats;
mod schedule;
mod session;
mod table;
mod workflow;
mod workspace;

use std::sync::{Arc, LazyLock};
use std::time::{Duration, Instant};

use futures_util::future::BoxFuture;
use serde_json::Value;
use serde_json::value::RawValue;
use tokio_util::sync::CancellationToken;

use crate::app::notification::{self, Notifications};
use crate::app::restart::Restart;
use crate::host::{Activity, Host, Receipt};
use crate::protocol::{Error, Result, TenantName, Time, fit, params};
use crate::session::Sessions;
use crate::store::RequestKey;
use crate::tenant::Tenant;
use crate::work::{Services, Work};
use line::Lines;
use table::{Effect, Method, Table};

/// Methods that a session takes strictly in the order in which they came.
const IN_ORDER: [&str; 3] = ["session.send", "session.inject", "session.switchModel"];

/// Other requests about that session let those go first, but for no longer than this.
const COURTESY: Duration = Duration::from_millis(100);

static TABLE: LazyLock<Table> = LazyLock::new(|| {
    let mut table = Table::default();
    workspace::register(&mut table);
    discovery::register(&mut table);
    schedule::register(&mut table);
    session::register(&mut table);
    workflow::register(&mut table);
    table
});

/// The daemon's operations.
pub struct App {
    pub host: Arc<Host>,
    pub sessions: Sessions,
    pub work: Work,
    pub notifications: Notifications,
    pub restart: Restart,
    recovered: CancellationToken,
    session_lines: Lines<(TenantName, String)>,
    request_lines: Lines<RequestKey>,
}

/// What a handler gets besides its parameters.
pub struct Call {
    pub app: Arc<App>,
    pub tenant: Arc<Tenant>,
    pub receipt: Receipt,
    /// The parameters as they were sent, for when the order of members matters.
    pub raw: Box<RawValue>,
}

pub type Outcome = Result<Box<RawValue>>;

fn work(host: &Arc<Host>, sessions: Sessions, notifications: Notifications) -> Work {
    let of_tenants = Arc::clone(host);
    let services = Services {
        store: host.store.clone(),
        sessions,
        workspace: host.workspace.clone(),
        tenant: Box::new(move |name| of_tenants.tenants.get(name)),
        clock: Time::now,
        started_at: host.started_at,
        shutdown: host.shutdown.clone(),
        tasks: host.tasks.clone(),
    };
    Work::new(
        services,
        Arc::new(move |tx, page, level, title, body| {
            let draft = notification::about(page, level, title, body);
            notifications.add(tx, draft).map(drop)
        }),
        host.config().data_dir.join("transcripts"),
    )
}

impl App {
    pub fn new(host: Arc<Host>) -> Arc<Self> {
        let sessions = Sessions::new(Arc::clone(&host));
        let notifications = Notifications::start(&host);
        Arc::new(Self {
            work: work(&host, sessions.clone(), notifications.clone()),
            host,
            sessions,
            notifications,
            restart: Restart::of_this_program(),
            recovered: CancellationToken::new(),
            session_lines: Lines::default(),
            request_lines: Lines::default(),
        })
    }

    /// Stops what an earlier run left running, then ends or takes up its work.
    pub async fn recover(&self) -> Result<()> {
        let _recovered = self.recovered.clone().drop_guard();
        self.sessions.adopt().await;
        let sessions = self.sessions.recover().await;
        sessions.and(self.work.recover().await)
    }

    /// Returns once `recover` has.
    pub async fn ready(&self) {
        self.recovered.cancelled().await;
    }

    /// Takes a request in, which fixes its order among the others. The future must be run to its
    /// end. None if there is no such method.
    pub fn admit(
        self: &Arc<Self>,
        tenant: &Arc<Tenant>,
        method: &str,
        raw: &RawValue,
        receipt: Receipt,
    ) -> Option<impl Future<Output = Outcome> + use<>> {
        let method = TABLE.get(method)?;
        let began = Instant::now();
        let params = serde_json::from_str(raw.get())
            .map(params::without_nulls)
            .map_err(|error| Error::invalid(format!("invalid params: {error}")));
        let subject = params.as_ref().ok().and_then(subject);
        let call = Call {
            app: Arc::clone(self),
            tenant: Arc::clone(tenant),
            receipt,
            raw: raw.to_owned(),
        };
        let work = tenant
            .policy()
            .check_method(method.name)
            .and_then(|()| begin(method, call, params?));
        let (host, tenant) = (Arc::clone(&self.host), tenant.name.clone());
        Some(async move {
            let outcome = async { work?.await }.await;
            host.report(&Activity::Request {
                tenant,
                method: method.name,
                subject,
                error: outcome.as_ref().err().cloned(),
                took: began.elapsed(),
            });
            outcome
        })
    }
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
) -> Result<BoxFuture<'static, Outcome>> {
    let app = Arc::clone(&call.app);
    let session = params["sessionId"]
        .as_str()
        .map(|id| (call.tenant.name.clone(), id.to_owned()));
    let once = repeats::Once::of(method, &mut call, &mut params)?;
    let work = (method.handler)(call, params)?;
    let is_ordered = IN_ORDER.contains(&method.name);
    let place = session.map(|key| match is_ordered {
        true => app.session_lines.join(key),
        false => app.session_lines.watch(&key),
    });
    Ok(Box::pin(async move {
        match &place {
            Some(place) if is_ordered => place.turn().await,
            Some(place) => drop(tokio::time::timeout(COURTESY, place.turn()).await),
            None => {}
        }
        match once {
            Some(once) => once.run(&app, work).await,
            None => work.await,
        }
    }))
}

/// What a request is about, for the audit trail: its ids and names, and none of its content.
fn subject(params: &Value) -> Option<String> {
    const NAMING: [&str; 11] = [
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
    ];
    let named = NAMING.iter().filter_map(|key| {
        Some(format!(
            "{key}={}",
            fit::prefix(params[key].as_str()?, params::MAX_ID_BYTES)
        ))
    });
    Some(named.collect::<Vec<_>>().join(" ")).filter(|subject| !subject.is_empty())
}
