//! Turns what happens in the daemon into notifications.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;

use tokio::sync::{mpsc, watch};
use tokio::task::JoinSet;
use tokio::time::timeout;

use super::{Notifications, about};
use crate::protocol::notification::{Draft, Level};
use crate::protocol::owner::LinkState;
use crate::protocol::stream::TurnStatus;
use crate::tenant::{Activities, Activity, LinkStatus, Tenant, Tenants};

/// After this long, the owner has probably looked away.
const LONG: Duration = Duration::from_secs(60);
/// Whoever reports never waits, so news past this many is dropped.
const WAITING_NEWS: usize = 1024;

impl Notifications {
    /// Observes from now on. The future stores the notifications.
    pub fn follow(
        self,
        tenants: Arc<Tenants>,
        activities: &Activities,
    ) -> impl Future<Output = ()> + use<> {
        let (sender, news) = mpsc::channel(WAITING_NEWS);
        activities.observe(move |activity| {
            if is_news(activity) && sender.try_send(activity.clone()).is_err() {
                tracing::debug!("a notification was dropped");
            }
        });
        self.watch(tenants, news)
    }

    async fn watch(self, tenants: Arc<Tenants>, mut news: mpsc::Receiver<Activity>) {
        let (mut watched, mut links) = (HashSet::new(), JoinSet::new());
        loop {
            for tenant in tenants.servers() {
                if watched.insert(tenant.name.clone()) {
                    links.spawn(self.clone().watch_link(tenant));
                }
            }
            let Some(activity) = news.recv().await else {
                return;
            };
            if let Some(draft) = self.draft(activity).await {
                self.tell(draft).await;
            }
        }
    }

    async fn draft(&self, activity: Activity) -> Option<Draft> {
        let (session, level, title, body) = match activity {
            Activity::ApprovalWaiting {
                tenant,
                session,
                tool,
                ..
            } => (
                session,
                Level::Warning,
                "Tool call needs approval",
                format!("{tenant}: {tool}"),
            ),
            Activity::FormWaiting {
                tenant,
                session,
                title,
                ..
            } => (
                session,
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
                // A run tells of its own end, not of each step's.
                let id = session.clone();
                if self.store.read(move |db| db.serves_plan_run(&id)).await == Ok(true) {
                    return None;
                }
                (
                    session,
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
        Some(about(&format!("{area}/{session}"), level, title, &body))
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

    async fn tell(&self, draft: Draft) {
        if let Err(error) = self.post(draft, Default::default()).await {
            tracing::warn!(%error, "a notification could not be stored");
        }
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
