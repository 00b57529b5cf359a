//! `phonond demo`: a real daemon and a small server in one process, and a link that is cut in the
//! middle of a turn.

mod server;
mod story;

use std::io;
use std::net::Ipv4Addr;

use tokio::net::TcpListener;
use tokio::signal::unix::{SignalKind, signal};

use crate::app::daemon::{Daemon, DaemonError};
use crate::config::{AgentConfig, AgentKind, Config, ConfigError};
use crate::protocol::{self, AgentId};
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

/// Of the owner's settings it takes only `configured`, their `[[agents]]` entries.
pub async fn run(
    agent: AgentId,
    configured: Vec<AgentConfig>,
    prompt: Option<String>,
) -> Result<()> {
    let entry = entry_for(&agent, configured)?;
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
         http.enabled = false

         [[servers]]
         name = 'demo'
         url = 'ws://{address}'
         device_key = '{key}'
         policy.abort_ends_turn = false"
    );
    let mut config = Config::parse(&settings, &directory.path().join("config.toml"))?;
    let story = Story::new(listener, key, entry.kind == AgentKind::Echo, prompt);
    config.agents = vec![entry];

    let daemon = Daemon::start(config).await?;
    let outcome = tokio::select! {
        outcome = story.tell(&agent) => outcome,
        _ = interrupt.recv() => Err(DemoError::Interrupted),
        _ = terminate.recv() => Err(DemoError::Interrupted),
    };
    daemon.stop().await;
    outcome
}

/// The entry that offers `agent`, such as `hermes` for `hermes:work`. No other is probed.
fn entry_for(agent: &AgentId, configured: Vec<AgentConfig>) -> Result<AgentConfig> {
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
