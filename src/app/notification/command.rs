//! `[notify] command`. It reads from the store, so whoever notifies never waits for it.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use super::Subscription;
use crate::app::App;
use crate::config::policy::from_home;
use crate::protocol::notification::Notification;
use crate::protocol::{Error, Result};
use crate::sys::printable::one_line;
use crate::sys::process::{Capture, Spec};

/// How much of what a failed command said goes to the log.
const COMPLAINT_BYTES: usize = 500;
/// The pause after the store could not be read.
const READ_AGAIN: Duration = Duration::from_secs(5);

/// Runs the command for each notification, one at a time and in order.
pub async fn run_command(app: Arc<App>, mut added: Subscription) {
    // Recovery ends the processes that it does not know.
    app.ready().await;
    loop {
        let Ok(items) = added.next().await else {
            tokio::time::sleep(READ_AGAIN).await;
            continue;
        };
        for item in items {
            if let Err(error) = run_for(&app, &item).await {
                tracing::warn!(%error, "the [notify] command failed");
            }
        }
    }
}

async fn run_for(app: &App, item: &Notification) -> Result<()> {
    let config = app.config();
    let Some((program, args)) = config.notify.command.split_first() else {
        return Ok(());
    };
    let directory = config.path.parent().unwrap_or(Path::new("/"));
    let program = match program.contains('/') {
        true => directory.join(from_home(Path::new(program))),
        false => program.into(),
    };
    let limits = Capture {
        timeout: config.notify.timeout_secs.duration(),
        max_bytes: COMPLAINT_BYTES,
    };
    let command = Spec::new(program).args(args).cwd(directory);
    let line = serde_json::to_string(item)? + "\n";
    let scope = app.launcher.own_scope();
    let ran = scope.run_with_input(&command, line.into(), limits).await;
    let ran = ran.map_err(Error::internal)?;
    let said = one_line(&String::from_utf8_lossy(&ran.stderr));
    match ran.status {
        Some(status) if status.success() => Ok(()),
        Some(status) => Err(Error::internal(format!("{status}: {said}"))),
        None => Err(Error::internal("it passed `timeout_secs`")),
    }
}
