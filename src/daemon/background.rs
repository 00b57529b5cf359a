//! What the daemon does by itself, in the background.

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::broadcast::error::RecvError;

use crate::app::App;
use crate::protocol::{Result, Time};

const RETENTION_INTERVAL: Duration = Duration::from_hours(1);

pub async fn recover(app: Arc<App>) {
    let recovered = async { app.recover().await.and(app.sessions.reattach().await) };
    if let Err(error) = recovered.await {
        tracing::error!(%error, "recovery is incomplete");
    }
}

pub async fn apply_retention(app: Arc<App>) {
    app.ready().await;
    loop {
        if let Err(error) = expire(&app).await {
            tracing::warn!(%error, "old data could not be removed");
        }
        tokio::time::sleep(RETENTION_INTERVAL).await;
    }
}

/// A tenant that has left the config keeps everything.
async fn expire(app: &App) -> Result<()> {
    let app = &app;
    for tenant in app
        .tenants
        .servers()
        .into_iter()
        .chain([app.tenants.local(), app.tenants.unattended()])
    {
        let cutoff = Time::now().minus(tenant.limits().retention);
        app.store.expire_logs(&tenant.name, cutoff).await?;
    }
    app.work.schedules.transcripts.prune().await?;
    app.sessions.delete_stale_files().await?;
    app.store.expire_requests().await?;
    app.store.release_space().await
}

pub async fn announce_agents(app: Arc<App>) {
    let mut changes = app.agents.changes();
    loop {
        match changes.recv().await {
            Ok(change) => {
                let tenants = app.tenants.servers().into_iter();
                let allowed =
                    tenants.filter(|tenant| tenant.policy().check_agent(&change.agent_id).is_ok());
                allowed.for_each(|tenant| tenant.notify("discovery.changed", &change));
            }
            Err(RecvError::Lagged(_)) => {}
            Err(RecvError::Closed) => return,
        }
    }
}
