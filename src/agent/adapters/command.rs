//! Any program that reads a prompt on stdin and prints its reply: one process for each turn.

use futures_util::future::BoxFuture;
use serde::{Deserialize, Serialize};

use crate::agent::driver::{Driver, Effects};
use crate::agent::{
    Access, AgentError, Command, Event, Launch, Launched, Probe, Runtime, Traits, TurnOutcome,
    driven, probe,
};
use crate::config::AgentConfig;
use crate::protocol::discovery::Capabilities;
use crate::sys::process::{Exit, Scope, Spec};

pub struct PlainCommand {
    config: AgentConfig,
}

impl PlainCommand {
    pub fn new(config: AgentConfig) -> Self {
        Self { config }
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

    fn launch(&self, launch: Launch) -> BoxFuture<'_, Launched> {
        Box::pin(async move {
            if launch.access == Access::ReadOnly {
                return Err(AgentError::Other(
                    "a plain command cannot be kept from writing, so it cannot plan".into(),
                ));
            }
            let program = launch
                .program(&self.config)
                .envs([("PHONOND_MODEL", &launch.model)]);
            CommandDriver::launch(&launch.scope, &program, None).await
        })
    }
}

/// Follows one run of a program. The session interrupts it by stopping the process.
#[derive(Serialize, Deserialize)]
pub struct CommandDriver {
    has_prompt: bool,
}

impl CommandDriver {
    /// The program starts only with its prompt, since it may act before it reads.
    pub async fn launch(scope: &Scope, program: &Spec, native_id: Option<String>) -> Launched {
        let mut out = Effects::default();
        out.emit(Event::Ready { native_id });
        driven::drive(
            Self { has_prompt: false },
            out,
            scope.spawn_one_shot(program)?,
        )
        .await
    }
}

impl Driver for CommandDriver {
    type Side = ();

    fn command(&mut self, command: Command, out: &mut Effects<Self>) {
        match command {
            Command::Prompt(prompt) => {
                self.has_prompt = true;
                out.write(prompt.text);
                out.emit(Event::Taken(prompt.id));
            }
            Command::Steer { id, .. } => out.emit(Event::Declined(id)),
            _ => {}
        }
    }

    fn line(&mut self, text: &str, out: &mut Effects<Self>) -> Result<(), AgentError> {
        out.emit(Event::Text(text.into()));
        Ok(())
    }

    async fn open_side(&self) -> Result<(), AgentError> {
        Ok(())
    }

    fn exited(&mut self, exit: Exit, out: &mut Effects<Self>) -> AgentError {
        if self.has_prompt && exit.status.is_some_and(|status| status.success()) {
            out.emit(Event::TurnEnded {
                outcome: TurnOutcome::Completed,
                usage: None,
            });
        }
        exit.into()
    }
}
