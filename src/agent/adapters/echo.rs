//! A built-in agent with no model behind it: it streams each prompt back, word by word.
//! It is a plain command, and this binary is its program.

use std::io::{self, Write};
use std::time::Duration;

use futures_util::future::BoxFuture;

use super::command::CommandDriver;
use crate::agent::{Launch, Launched, Probe, Runtime, Traits};
use crate::config::AgentConfig;
use crate::protocol::discovery::Capabilities;
use crate::sys::process::{Scope, Spec};

/// Slow enough to watch, and to interrupt.
const WORD_PAUSE: Duration = Duration::from_millis(80);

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

    fn launch(&self, launch: Launch) -> BoxFuture<'_, Launched> {
        let program = Spec::own_program().args(["echo-agent"]);
        // With an id to resume, it is never retold the history.
        Box::pin(async move {
            CommandDriver::launch(&launch.scope, &program, Some("echo".into())).await
        })
    }
}

/// The agent's program.
pub fn main() -> io::Result<()> {
    let input = io::read_to_string(io::stdin())?;
    let words: Vec<_> = input
        .strip_suffix('\n')
        .unwrap_or(&input)
        .split_inclusive(' ')
        .collect();
    for piece in words.chunks(words.len().div_ceil(MAX_PIECES).max(1)) {
        io::stdout().write_all(piece.concat().as_bytes())?;
        io::stdout().flush()?;
        std::thread::sleep(WORD_PAUSE);
    }
    Ok(())
}
