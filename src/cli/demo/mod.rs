//! `phonond demo`: a small server and a real daemon. In the middle of a turn, the link is cut and
//! the daemon is killed.

mod daemon;
mod server;
mod story;

use std::io;
use std::net::Ipv4Addr;
use std::path::Path;

use tokio::net::TcpListener;
use tokio::signal::unix::{SignalKind, signal};

use crate::config::{AgentConfig, AgentKind, Config, ConfigError};
use crate::daemon::DaemonError;
use crate::protocol::{self, AgentId};
use daemon::Daemon;
use story::Story;

pub const ECHO: &str = "echo";

#[derive(Debug, thiserror::Error)]
pub enum DemoError {
    #[error("there is no agent {0}; try one of: {1}")]
    UnknownAgent(AgentId, String),
    #[error("the turn did not complete")]
    TurnFailed,
    #[error("the server did not get the reply whole; this is a bug in phonond")]
    Lossy,
    #[error("the demo's daemon has stopped")]
    DaemonStopped,
    #[error("the demo was interrupted")]
    Interrupted,
    #[error(transparent)]
    Config(#[from] ConfigError),
    #[error(transparent)]
    Daemon(#[from] DaemonError),
    #[error(transparent)]
    Refused(#[from] protocol::Error),
    #[error(transparent)]
    Io(#[from] io::Error),
}

type Result<T> = std::result::Result<T, DemoError>;

/// `file` is the owner's config.
pub async fn run(file: Option<&Path>, agent: AgentId, prompt: Option<String>) -> Result<()> {
    let is_echo = entry_for(&agent, file)?.kind == AgentKind::Echo;
    let mut interrupt = signal(SignalKind::interrupt())?;
    let mut terminate = signal(SignalKind::terminate())?;
    let directory = tempfile::TempDir::with_prefix("phonond-demo-")?;
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await?;
    let key = uuid::Uuid::new_v4().to_string();
    let address = listener.local_addr()?;
    let settings = format!(
        "device_id = 'demo'
         data_dir = 'data'
         workspace_root = 'projects'
         detect_agents = false
         shutdown_grace_secs = 0
         unattended_secs = 15
         http.enabled = false

         [[servers]]
         name = 'demo'
         url = 'ws://{address}'
         device_key = '{key}'
         policy.abort_ends_turn = false"
    );
    let settings_file = directory.path().join("config.toml");
    tokio::fs::write(&settings_file, settings).await?;
    let mut daemon = Daemon::start(file, &agent, &settings_file)?;
    let outcome = tokio::select! {
        outcome = Story::new(listener, key, is_echo, prompt).tell(&agent, &mut daemon) => outcome,
        _ = interrupt.recv() => Err(DemoError::Interrupted),
        _ = terminate.recv() => Err(DemoError::Interrupted),
    };
    daemon.stop().await;
    outcome
}

/// The demo's daemon, in a process of its own. It stops when the demo's end closes its input.
pub async fn serve(file: Option<&Path>, agent: AgentId, settings_file: &Path) -> Result<()> {
    let mut config = Config::parse(
        &tokio::fs::read_to_string(settings_file).await?,
        settings_file,
    )?;
    config.agents = vec![entry_for(&agent, file)?];
    std::thread::spawn(|| {
        let _ = io::read_to_string(io::stdin());
        rustix::process::kill_process(rustix::process::getpid(), rustix::process::Signal::TERM)
    });
    Ok(crate::daemon::run(config).await?)
}

/// Of the owner's settings the demo takes only the entry that offers `agent`, such as `hermes` for
/// `hermes:work`. No other is probed.
fn entry_for(agent: &AgentId, file: Option<&Path>) -> Result<AgentConfig> {
    let configured = match &**agent {
        ECHO => Vec::new(),
        _ => Config::load(file)?.agents,
    };
    let built_in = AgentKind::KNOWN.into_iter().chain([AgentKind::Echo]);
    let mut entries = configured;
    entries.extend(built_in.map(AgentConfig::of_kind));
    let family = agent.split(':').next().unwrap_or_default();
    let mut ids: Vec<_> = entries.iter().map(|entry| entry.id().to_string()).collect();
    if let Some(at) = ids.iter().position(|id| **id == **agent || id == family) {
        return Ok(entries.swap_remove(at));
    }
    ids.sort();
    ids.dedup();
    Err(DemoError::UnknownAgent(agent.clone(), ids.join(", ")))
}
