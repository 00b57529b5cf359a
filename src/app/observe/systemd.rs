//! Readiness and the watchdog, as sd_notify(3) defines them. Without systemd, nothing happens.

use std::sync::Arc;

use sd_notify::NotifyState;

use crate::app::App;

/// As long as the unit allows a first start, since the new binary may migrate the database.
const RESTART_WITHIN_USEC: u32 = 600_000_000;

/// Call it once the daemon listens. It reports readiness when crash recovery is done too.
pub fn report_health(app: &Arc<App>) {
    if std::env::var_os("NOTIFY_SOCKET").is_none() {
        return;
    }
    let app = Arc::clone(app);
    tokio::spawn(async move {
        let shutdown = &app.shutdown;
        let running = async {
            app.ready().await;
            notify(vec![NotifyState::Ready]).await;
            feed_watchdog(&app).await;
        };
        shutdown.run_until_cancelled(running).await;
        shutdown.cancelled().await;
        // This also switches the watchdog off, so the turns' grace may be longer than its period.
        notify(vec![NotifyState::Stopping]).await;
    });
}

/// To systemd a restart in place is a reload, which ends when the new binary reports readiness.
/// The extension also holds off the watchdog.
pub async fn report_restart() {
    let mut states = vec![
        NotifyState::Reloading,
        NotifyState::ExtendTimeoutUsec(RESTART_WITHIN_USEC),
    ];
    states.extend(NotifyState::monotonic_usec_now().ok());
    notify(states).await;
}

/// Each ping shows that the runtime and the database both still answer.
async fn feed_watchdog(app: &App) {
    let Some(period) = sd_notify::watchdog_enabled() else {
        return;
    };
    loop {
        // An error is an answer too: a restart would not empty a full disk.
        let _ = app.store.read(|_| Ok(())).await;
        notify(vec![NotifyState::Watchdog]).await;
        tokio::time::sleep(period / 3).await;
    }
}

async fn notify(states: Vec<NotifyState<'static>>) {
    // The send blocks while the manager's queue is full.
    let sent = tokio::task::spawn_blocking(move || sd_notify::notify(&states)).await;
    if let Ok(Err(error)) = sent {
        tracing::warn!(%error, "cannot reach systemd's notify socket");
    }
}
