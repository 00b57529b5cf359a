//! A conversation that a task holds, for an agent that is no process of ours. It ends with the daemon.

use std::time::Duration;

use futures_util::future::BoxFuture;
use tokio::sync::mpsc;
use tokio_util::task::AbortOnDropHandle;

use super::{AgentError, Command, Conversation, Event};

const EVENTS_IN_FLIGHT: usize = 128;
const COMMANDS_IN_FLIGHT: usize = 1024;
const TIDY_UP: Duration = Duration::from_secs(2);

/// The task's end of the conversation.
pub struct Port {
    commands: mpsc::Receiver<Command>,
    events: mpsc::Sender<Event>,
}

impl Port {
    /// `None` means stop: there are two seconds to tidy up. Cancel-safe.
    pub async fn command(&mut self) -> Option<Command> {
        self.commands.recv().await
    }

    /// Waits while the session is behind.
    pub async fn emit(&self, event: Event) {
        // A session that has hung up is noticed at the next `command`.
        let _ = self.events.send(event).await;
    }
}

struct Task {
    held: Vec<Command>,
    commands: mpsc::Sender<Command>,
    is_overrun: bool,
    from_task: mpsc::Receiver<Event>,
    events: Vec<Event>,
    task: AbortOnDropHandle<Result<(), AgentError>>,
}

pub fn spawn<F>(hold: impl FnOnce(Port) -> F) -> Box<dyn Conversation>
where
    F: Future<Output = Result<(), AgentError>> + Send + 'static,
{
    let (to_task, commands) = mpsc::channel(COMMANDS_IN_FLIGHT);
    let (events, from_task) = mpsc::channel(EVENTS_IN_FLIGHT);
    Box::new(Task {
        held: Vec::new(),
        commands: to_task,
        is_overrun: false,
        from_task,
        events: Vec::new(),
        task: AbortOnDropHandle::new(tokio::spawn(hold(Port { commands, events }))),
    })
}

impl Conversation for Task {
    fn send(&mut self, command: Command) {
        self.held.push(command);
    }

    fn events(&mut self) -> &mut Vec<Event> {
        &mut self.events
    }

    fn receive(&mut self) -> BoxFuture<'_, Result<(), AgentError>> {
        Box::pin(async {
            if self.is_overrun {
                return Err(AgentError::Other("the agent takes no more commands".into()));
            }
            if self
                .from_task
                .recv_many(&mut self.events, EVENTS_IN_FLIGHT)
                .await
                > 0
            {
                return Ok(());
            }
            let error = (&mut self.task).await.ok().and_then(Result::err);
            Err(error.unwrap_or_else(|| AgentError::Other("the agent stopped".into())))
        })
    }

    fn awaits_release(&self) -> bool {
        !self.held.is_empty()
    }

    fn release(&mut self) {
        for command in self.held.drain(..) {
            let sent = self.commands.try_send(command);
            self.is_overrun |= matches!(sent, Err(mpsc::error::TrySendError::Full(_)));
        }
    }

    fn close(mut self: Box<Self>) -> BoxFuture<'static, ()> {
        // An agent that lives on without us must be stopped, even if that could not be stored.
        self.held
            .retain(|command| matches!(command, Command::Interrupt));
        self.release();
        let task = self.task;
        Box::pin(async {
            if !task.is_finished() {
                let _ = tokio::time::timeout(TIDY_UP, task).await;
            }
        })
    }
}
