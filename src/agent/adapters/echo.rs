//! A built-in agent with no model behind it: it streams each prompt back, word by word.

use std::time::Duration;

use futures_util::future::BoxFuture;

use crate::agent::{AgentError, Command, Event, Launch, Port, Probe, Runtime, Traits, TurnOutcome};
use crate::config::AgentConfig;
use crate::protocol::discovery::Capabilities;
use crate::sys::process::Scope;

/// Slow enough to watch, and to interrupt.
const WORD_PAUSE: Duration = Duration::from_millis(60);

/// A long prompt comes back in longer pieces, so that no reply takes more than a few seconds.
const MAX_PIECES: usize = 50;

pub struct Echo {
    config: AgentConfig,
}

impl Echo {
    pub fn new(config: AgentConfig) -> Self {
        Self { config }
    }
}

impl Runtime for Echo {
    fn probe<'a>(&'a self, _: &'a Scope) -> BoxFuture<'a, Vec<Probe>> {
        let capabilities = Capabilities {
            interrupt: true,
            streaming: true,
            ..Capabilities::default()
        };
        // It drops the instructions, so that they are not echoed with the first prompt.
        let traits = Traits {
            system_prompt: true,
            ..Traits::default()
        };
        let mut probe = Probe::new(
            self.config.id(),
            "Echo (built in, no model)",
            capabilities,
            traits,
        );
        probe.version = Some(env!("CARGO_PKG_VERSION").into());
        Box::pin(async { vec![probe] })
    }

    fn converse(&self, _: Launch, mut port: Port) -> BoxFuture<'_, Result<(), AgentError>> {
        Box::pin(async move {
            port.emit(Event::Ready {
                native_id: Some("echo".into()),
            })
            .await;
            while let Some(command) = port.command().await {
                if let Command::Prompt(prompt) = command {
                    port.emit(Event::Taken(prompt.id)).await;
                    let outcome = echo(&prompt.text, &mut port).await;
                    port.emit(Event::TurnEnded {
                        outcome,
                        usage: None,
                    })
                    .await;
                }
            }
            Ok(())
        })
    }
}

async fn echo(text: &str, port: &mut Port) -> TurnOutcome {
    let words: Vec<_> = text.split_inclusive(' ').collect();
    for piece in words.chunks(words.len().div_ceil(MAX_PIECES).max(1)) {
        port.emit(Event::Text(piece.concat())).await;
        if let Ok(Some(Command::Interrupt) | None) =
            tokio::time::timeout(WORD_PAUSE, port.command()).await
        {
            return TurnOutcome::Interrupted;
        }
    }
    TurnOutcome::Completed
}
