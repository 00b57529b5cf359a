//! Turns what happens in the daemon into notifications.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::time::Duration;

use tokio::sync::{mpsc, watch};
use tokio::task::JoinSet;
use tokio::time::{Instant, MissedTickBehavior, interval_at, timeout};

use super::{Notifications, about};
use crate::app::App;
use crate::protocol::notification::{Draft, Level, Notification};
use crate::protocol::owner::LinkState;
use crate::protocol::stream::TurnStatus;
use crate::store::Db;
use crate::tenant::{Activity, LinkStatus, Tenant};

/// After this long, the owner has probably looked away.
const LONG: Duration = Duration::from_secs(60);
/// Whoever reports never waits, so news past this many is dropped.
const WAITING_NEWS: usize = 1024;
const LOOK_AGAIN: Duration = Duration::from_secs(1);

/// Observes from now on. The future stores the notifications.
pub fn follow(app: &Arc<App>) -> impl Future<Output = ()> + use<> {
    let (sender, news) = mpsc::channel(WAITING_NEWS);
    app.activities.observe(move |activity| {
        if is_news(activity) && sender.try_send(activity.clone()).is_err() {
            tracing::debug!("a notification was dropped");
        }
    });
    watch(Arc::clone(app), news)
}

async fn watch(app: Arc<App>, mut news: mpsc::Receiver<Activity>) {
    let notifications = &app.notifications;
    let (mut watched, mut links) = (HashSet::new(), JoinSet::new());
    app.ready().await;
    // The unread notifications of approvals and forms, by the id of what they wait for.
    let unread = notifications.before(i64::MAX, true, u32::MAX).await;
    let of_ask = |item: Notification| Some((item.content.waits_for?, item.id));
    let mut asks: HashMap<_, _> = unread.into_iter().flatten().filter_map(of_ask).collect();
    let mut looks = interval_at(Instant::now() + LOOK_AGAIN, LOOK_AGAIN);
    looks.set_missed_tick_behavior(MissedTickBehavior::Delay);
    loop {
        for tenant in app.tenants.servers() {
            if watched.insert(tenant.name.clone()) {
                links.spawn(notifications.clone().watch_link(tenant));
            }
        }
        tokio::select! {
            Some(activity) = news.recv() => {
                // A form is put again after a restart.
                let is_new = |draft: &Draft| draft.waits_for.as_ref().is_none_or(|id| !asks.contains_key(id));
                if let Some(draft) = notifications.draft(activity).await.filter(is_new) {
                    asks.extend(notifications.tell(draft).await.and_then(of_ask));
                }
            }
            _ = looks.tick(), if !asks.is_empty() => mark_settled(&app, &mut asks).await,
            else => return,
        }
    }
}

/// Looks at what still waits, since a wait can also end while no daemon runs.
async fn mark_settled(app: &App, asks: &mut HashMap<String, i64>) {
    let approvals = app.sessions.approvals.waiting().into_iter();
    let forms = app.sessions.forms.waiting().into_iter();
    let waiting: HashSet<_> = approvals
        .map(|approval| approval.approval_id.to_string())
        .chain(forms.map(|form| form.request_id))
        .collect();
    for (_, item) in asks.extract_if(|id, _| !waiting.contains(id)) {
        // The owner may have deleted it.
        let _ = app.notifications.mark_read(item).await;
    }
}

impl Notifications {
    async fn draft(&self, activity: Activity) -> Option<Draft> {
        let (session, waits_for, level, title, body) = match activity {
            Activity::ApprovalWaiting {
                id,
                tenant,
                session,
                tool,
                ..
            } => (
                session,
                Some(id),
                Level::Warning,
                "Tool call needs approval",
                format!("{tenant}: {tool}"),
            ),
            Activity::FormWaiting {
                id,
                tenant,
                session,
                title,
                ..
            } => (
                session,
                Some(id),
                Level::Warning,
                "Question needs an answer",
                format!("{tenant}: {title}"),
            ),
            Activity::TurnEnded {
                tenant,
                session,
                agent,
                status,
                took,
                ..
            } => {
                let (level, title) = match status {
                    TurnStatus::Completed => (Level::Success, "Turn completed"),
                    TurnStatus::Failed | TurnStatus::Timeout => (Level::Error, "Turn failed"),
                    TurnStatus::Interrupted | TurnStatus::Aborted => return None,
                };
                // A plan run tells of its own end, and a scheduled run of its own failure.
                let id = session.clone();
                let is_told = move |db: &Db| {
                    let purpose = db.session(&id)?.map(|record| record.purpose);
                    let is_scheduled = purpose.is_some_and(|it| it.managed && it.node.is_none());
                    Ok(is_scheduled && level == Level::Error || db.serves_plan_run(&id)?)
                };
                if self.store.read(is_told).await == Ok(true) {
                    return None;
                }
                (
                    session,
                    None,
                    level,
                    title,
                    format!("{tenant}: {agent}, {} min", took.as_secs() / 60),
                )
            }
            Activity::Request { .. } | Activity::Reloaded => return None,
        };
        // A workflow's review is asked in the workflow's name, not a session's.
        let area = if session.starts_with("wf_") {
            "workflows"
        } else {
            "sessions"
        };
        Some(Draft {
            waits_for,
            ..about(&format!("{area}/{session}"), level, title, &body)
        })
    }

    async fn watch_link(self, tenant: Arc<Tenant>) {
        let mut link = tenant.link();
        let of_host = |level, title, body: &str| Draft {
            source: "host".into(),
            ..about("", level, title, body)
        };
        loop {
            until_up_is(false, &mut link).await;
            if timeout(LONG, until_up_is(true, &mut link)).await.is_ok() {
                continue;
            }
            if tenant.server().is_none() {
                // It has left the config. Its link stays as it is until it comes back.
                let _ = link.changed().await;
                continue;
            }
            let why = link
                .borrow()
                .last_error
                .as_ref()
                .map(|error| format!(": {error}"));
            let body = format!("{}{}", tenant.name, why.unwrap_or_default());
            self.tell(of_host(Level::Error, "Link down", &body)).await;
            until_up_is(true, &mut link).await;
            self.tell(of_host(Level::Success, "Link restored", &tenant.name))
                .await;
        }
    }

    async fn tell(&self, draft: Draft) -> Option<Notification> {
        let posted = self.post(draft, Default::default()).await;
        posted
            .inspect_err(|error| tracing::warn!(%error, "a notification could not be stored"))
            .ok()
    }
}

fn is_news(activity: &Activity) -> bool {
    match activity {
        Activity::ApprovalWaiting { for_owner, .. } | Activity::FormWaiting { for_owner, .. } => {
            *for_owner
        }
        Activity::TurnEnded { took, .. } => *took >= LONG,
        // There may be new links to watch.
        Activity::Reloaded => true,
        Activity::Request { .. } => false,
    }
}

/// The caller holds the tenant, and with it the sender.
async fn until_up_is(up: bool, link: &mut watch::Receiver<LinkStatus>) {
    let _ = link
        .wait_for(|status| (status.state == LinkState::Connected) == up)
        .await;
}
