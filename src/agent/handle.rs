//! The session's end of a conversation.

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::mpsc;
use tokio_util::task::AbortOnDropHandle;

use super::{AgentError, Command, Event, Launch, Port, Runtime};
use crate::sys::process::Scope;

/// Also the most events that one commit takes from one session.
const EVENTS_IN_FLIGHT: usize = 128;
const COMMANDS_IN_FLIGHT: usize = 1024;
const TIDY_UP: Duration = Duration::from_secs(2);

pub struct Conversation {
    commands: mpsc::Sender<Command>,
    events: mpsc::Receiver<Event>,
    adapter: AbortOnDropHandle<Result<(), AgentError>>,
    scope: Scope,
}

/// What to do with the commands that an agent leaves running.
#[derive(Clone, Copy, PartialEq)]
pub enum Ending {
    /// The session goes on, and may want the server that it started.
    KeepDescendants,
    Sweep,
}

impl Conversation {
    pub(super) fn open(runtime: Arc<dyn Runtime>, launch: Launch) -> Self {
        let (commands, from_session) = mpsc::channel(COMMANDS_IN_FLIGHT);
        let (to_session, events) = mpsc::channel(EVENTS_IN_FLIGHT);
        let port = Port {
            commands: from_session,
            events: to_session,
        };
        let scope = launch.scope.clone();
        let adapter = tokio::spawn(async move { runtime.converse(launch, port).await });
        Self {
            commands,
            events,
            adapter: AbortOnDropHandle::new(adapter),
            scope,
        }
    }

    /// Never waits. An adapter that is gone or stuck shows up as an exit or a timeout.
    pub fn send(&self, command: Command) {
        let _ = self.commands.try_send(command);
    }

    /// Takes the events that are waiting, at least one; false when the adapter has returned.
    /// Cancel-safe.
    pub async fn receive(&mut self, events: &mut Vec<Event>) -> bool {
        self.events.recv_many(events, EVENTS_IN_FLIGHT).await > 0
    }

    /// Why the adapter returned, once `receive` has said that it did. Call it once.
    pub async fn outcome(&mut self) -> Result<(), AgentError> {
        (&mut self.adapter)
            .await
            .unwrap_or_else(|error| Err(AgentError::Other(format!("the adapter failed: {error}"))))
    }

    /// Returns when the agent's process is gone, so that another may resume the conversation.
    pub async fn close(self, ending: Ending) {
        let Self {
            commands,
            events,
            adapter,
            scope,
        } = self;
        drop((commands, events));
        let tidy_up = async {
            if !adapter.is_finished() {
                let _ = tokio::time::timeout(TIDY_UP, adapter).await;
            }
        };
        if ending == Ending::Sweep {
            // At once, while the agent still links its descendants to us.
            tokio::join!(tidy_up, scope.sweep());
        } else {
            tidy_up.await;
            scope.stop().await;
        }
    }
}
