//! The life of a session's agent.

use futures_util::future::BoxFuture;
use serde::{Deserialize, Serialize};

use crate::agent::{AgentError, Command};
use crate::protocol::usage::Usage;
use crate::session::Session;
use crate::session::live::Live;
use crate::session::pool::Idle;
use crate::session::turns::Ending;

#[derive(Default)]
pub enum Life {
    #[default]
    Absent,
    Starting(BoxFuture<'static, Result<Live, AgentError>>),
    /// It has nothing to do, and may be evicted.
    Idle(Box<Live>, Idle),
    Working(Box<Live>),
    /// The future is first polled after a commit, so a crash cannot hide that the stop began.
    Stopping(Stop, BoxFuture<'static, ()>),
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Stop {
    /// How the running turn ends when the process is gone.
    pub ending: Ending,
    pub reach: Reach,
    /// What the running turn is known to have used.
    pub usage: Option<Usage>,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum Reach {
    /// The session goes on, and may want the server that its agent started.
    Process,
    /// All that the session ever started.
    Descendants,
}

pub enum Step {
    Launched,
    NotLaunched(AgentError),
    /// The agent has said something, or is gone.
    Received(Result<(), AgentError>),
    Evicted,
    Stopped(Ending, Option<Usage>),
}

impl Stop {
    /// For a process that has no turn.
    pub fn spare() -> Self {
        Self {
            ending: Ending::failed("the agent was stopped"),
            reach: Reach::Process,
            usage: None,
        }
    }
}

impl Life {
    pub fn live(&mut self) -> Option<&mut Live> {
        match self {
            Self::Idle(live, _) | Self::Working(live) => Some(live),
            _ => None,
        }
    }

    pub fn is_absent(&self) -> bool {
        matches!(self, Self::Absent)
    }

    pub fn send(&mut self, command: Command) {
        match self.live() {
            Some(live) => live.conversation.send(command),
            None => tracing::debug!("a command is moot: its agent is gone, and its turn with it"),
        }
    }

    /// Moves a live agent into the pool that `join` joins, or with None out of it.
    pub fn set_idle(&mut self, join: Option<impl FnOnce() -> Idle>) {
        *self = match (std::mem::take(self), join) {
            (Self::Working(live), Some(join)) => Self::Idle(live, join()),
            (Self::Idle(live, _), None) => Self::Working(live),
            (unchanged, _) => unchanged,
        };
    }

    pub fn open_usage(&mut self) -> Option<Usage> {
        self.live()?.conversation.open_usage()
    }

    /// Stops the agent in whatever state it is; `Step::Stopped` follows.
    pub fn stop(&mut self, stop: Stop, session: &Session) {
        let process: BoxFuture<_> = match std::mem::take(self) {
            Self::Idle(live, _) | Self::Working(live) => {
                Box::pin(async { live.conversation.close().await })
            }
            Self::Stopping(_, stopped) => stopped,
            Self::Absent | Self::Starting(_) => Box::pin(async {}),
        };
        let (launcher, id, reach) = (
            session.services().launcher.clone(),
            session.id.clone(),
            stop.reach,
        );
        let descendants = async move {
            if reach == Reach::Descendants {
                launcher.end(&id).await;
            }
        };
        *self = Self::Stopping(
            stop,
            Box::pin(async { tokio::join!(descendants, process).0 }),
        );
    }

    /// With `read` off, a live agent's output stays with its keeper. Cancel-safe.
    pub async fn next(&mut self, read: bool) -> Step {
        let receive = async |live: &mut Live| match read {
            true => Step::Received(live.conversation.receive().await),
            false => std::future::pending().await,
        };
        let (life, step) = match self {
            Self::Absent => return std::future::pending().await,
            Self::Working(live) => return receive(live).await,
            Self::Idle(live, idle) => {
                return tokio::select! {
                    biased;
                    step = receive(live) => step,
                    () = idle.evicted() => Step::Evicted,
                };
            }
            Self::Starting(launch) => match launch.await {
                Ok(live) => (Self::Working(Box::new(live)), Step::Launched),
                Err(error) => (Self::Absent, Step::NotLaunched(error)),
            },
            Self::Stopping(stop, stopped) => {
                stopped.await;
                (Self::Absent, Step::Stopped(stop.ending.clone(), stop.usage))
            }
        };
        *self = life;
        step
    }
}
