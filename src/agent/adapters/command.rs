//! Any program that reads a prompt on stdin and prints its reply: one process for each turn.

use bytes::{Buf, BytesMut};
use futures_util::future::BoxFuture;

use crate::agent::{
    Access, AgentError, Command, Event, Launch, Port, Probe, Prompt, Runtime, Traits, TurnOutcome,
    probe,
};
use crate::config::AgentConfig;
use crate::protocol::discovery::Capabilities;
use crate::sys::process::{Exit, Scope};

pub struct PlainCommand {
    config: AgentConfig,
}

impl PlainCommand {
    pub fn new(config: AgentConfig) -> Self {
        Self { config }
    }

    async fn turn(
        &self,
        launch: &Launch,
        prompt: Prompt,
        port: &mut Port,
    ) -> Result<TurnOutcome, AgentError> {
        let program = launch
            .program(&self.config)
            .envs([("PHONOND_MODEL", prompt.model)]);
        let mut child = launch.scope.spawn(&program)?;
        child.write_line(prompt.text);
        child.close_input();
        port.emit(Event::Taken(prompt.id)).await;
        let mut unsent = BytesMut::new();
        let exit = loop {
            tokio::select! {
                biased;
                command = port.command() => match command {
                    Some(Command::Interrupt) | None => return Ok(TurnOutcome::Interrupted),
                    Some(Command::Steer { id, .. }) => port.emit(Event::Declined(id)).await,
                    Some(_) => {}
                },
                output = child.next_bytes() => match output {
                    Ok(bytes) => {
                        unsent.unsplit(bytes);
                        let whole = whole_characters(&unsent);
                        emit_text(port, &unsent[..whole]).await;
                        unsent.advance(whole);
                    }
                    // It has closed its output, and only its exit status will say how it went.
                    Err(Exit { status: None, .. }) => {}
                    Err(exit) => break exit,
                },
            }
        };
        emit_text(port, &unsent).await;
        Ok(if exit.status.is_some_and(|status| status.success()) {
            TurnOutcome::Completed
        } else {
            TurnOutcome::Failed(exit.to_string())
        })
    }
}

impl Runtime for PlainCommand {
    fn probe<'a>(&'a self, _: &'a Scope) -> BoxFuture<'a, Vec<Probe>> {
        Box::pin(async move {
            let capabilities = Capabilities {
                interrupt: true,
                streaming: true,
                model_switch: self.config.models.is_some(),
                ..Capabilities::default()
            };
            let traits = Traits {
                stateless: true,
                ..Traits::default()
            };
            let id = self.config.id();
            let mut found = Probe::new(id.clone(), &id, capabilities, traits);
            // It is not run: an unknown program may take `--version` for a prompt.
            found.unavailable = probe::find(crate::agent::program(&self.config)).await.err();
            vec![found]
        })
    }

    fn converse(&self, launch: Launch, mut port: Port) -> BoxFuture<'_, Result<(), AgentError>> {
        Box::pin(async move {
            if launch.access == Access::ReadOnly {
                return Err(AgentError::Other(
                    "a plain command cannot be kept from writing, so it cannot plan".into(),
                ));
            }
            port.emit(Event::Ready { native_id: None }).await;
            while let Some(command) = port.command().await {
                match command {
                    Command::Prompt(prompt) => {
                        let outcome = self.turn(&launch, prompt, &mut port).await?;
                        port.emit(Event::TurnEnded {
                            outcome,
                            usage: None,
                        })
                        .await;
                    }
                    Command::Steer { id, .. } => port.emit(Event::Declined(id)).await,
                    _ => {}
                }
            }
            Ok(())
        })
    }
}

/// The length without a last character that the next read may complete.
fn whole_characters(bytes: &[u8]) -> usize {
    bytes.len()
        - bytes
            .utf8_chunks()
            .last()
            .map_or(0, |chunk| chunk.invalid().len())
}

async fn emit_text(port: &Port, bytes: &[u8]) {
    if !bytes.is_empty() {
        port.emit(Event::Text(String::from_utf8_lossy(bytes).into_owned()))
            .await;
    }
}
