//! A session's agent process: absent, being stopped or started, or live.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::BoxFuture;

use crate::agent::{Access, Agent, AgentError, Command, Conversation, Ending, Event, Launch};
use crate::store::{ConversationRecord, SessionRecord};
use crate::sys::process::Scope;

const LAUNCH_DEADLINE: Duration = Duration::from_secs(120);

/// What a process is started with. If a turn needs something else, it gets a new process.
#[derive(Clone)]
pub struct Setup {
    pub agent: Arc<Agent>,
    pub cwd: PathBuf,
    pub env: BTreeMap<String, String>,
    pub access: Access,
    pub skills_revision: u64,
}

impl Setup {
    pub fn serves(&self, wanted: &Self) -> bool {
        self.agent.same_runtime(&wanted.agent)
            && (&self.cwd, &self.env, self.access) == (&wanted.cwd, &wanted.env, wanted.access)
            && (self.skills_revision == wanted.skills_revision || self.agent.traits.reloads_skills)
    }
}

pub struct Live {
    pub conversation: Conversation,
    pub setup: Setup,
    pub native_id: Option<String>,
    /// It has the session's past: it resumed the conversation, or has taken a prompt.
    pub remembers: bool,
    /// It has been given something to do.
    pub used: bool,
    pub has_background_work: bool,
    /// Events that came with `Ready`.
    early: Vec<Event>,
}

impl Live {
    pub async fn launch(
        session: &SessionRecord,
        setup: Setup,
        model: String,
        stored: ConversationRecord,
        scope: Scope,
    ) -> Result<Self, AgentError> {
        let remembers = stored.native_id.is_some() && !setup.agent.traits.stateless;
        let takes_instructions = setup.agent.traits.system_prompt;
        let mut conversation = setup.agent.open(Launch {
            agent: session.agent.clone(),
            cwd: setup.cwd.clone(),
            model,
            resume: stored.native_id,
            instructions: if takes_instructions {
                stored.instructions
            } else {
                String::new()
            },
            env: setup.env.clone(),
            options: session.options.clone(),
            access: setup.access,
            scope,
        });
        let mut early = Vec::from_iter(Event::unknown_options(&session.options));
        let ready = async {
            while !early
                .iter()
                .any(|event| matches!(event, Event::Ready { .. }))
            {
                if !conversation.receive(&mut early).await {
                    return Err(why_it_returned(&mut conversation).await);
                }
            }
            Ok(())
        };
        let too_slow = |_| {
            let seconds = LAUNCH_DEADLINE.as_secs();
            Err(AgentError::Other(format!(
                "the agent did not start within {seconds} s"
            )))
        };
        if let Err(error) = tokio::time::timeout(LAUNCH_DEADLINE, ready)
            .await
            .unwrap_or_else(too_slow)
        {
            conversation.close(Ending::KeepDescendants).await;
            return Err(error);
        }
        let mut native_id = None;
        early.retain_mut(|event| match event {
            Event::Ready { native_id: id } => {
                native_id = id.take();
                false
            }
            _ => true,
        });
        Ok(Self {
            conversation,
            setup,
            native_id,
            remembers,
            used: false,
            has_background_work: false,
            early,
        })
    }

    /// Adds at least one event, or says why there will be no more. Cancel-safe.
    pub async fn receive(&mut self, events: &mut Vec<Event>) -> Result<(), AgentError> {
        events.append(&mut self.early);
        if !events.is_empty() || self.conversation.receive(events).await {
            return Ok(());
        }
        Err(why_it_returned(&mut self.conversation).await)
    }
}

async fn why_it_returned(conversation: &mut Conversation) -> AgentError {
    let error = conversation.outcome().await.err();
    error.unwrap_or_else(|| AgentError::Other("the agent stopped".into()))
}

#[derive(Default)]
pub enum Process {
    #[default]
    Absent,
    Starting(BoxFuture<'static, Result<Live, AgentError>>),
    Live(Box<Live>),
    Stopping(BoxFuture<'static, ()>),
}

pub enum News {
    Events,
    Exited(AgentError),
    Launched,
    NotLaunched(AgentError),
    Stopped,
}

impl Process {
    pub fn live(&mut self) -> Option<&mut Live> {
        match self {
            Self::Live(live) => Some(live),
            _ => None,
        }
    }

    pub fn is_live(&self) -> bool {
        matches!(self, Self::Live(_))
    }

    pub fn is_absent(&self) -> bool {
        matches!(self, Self::Absent)
    }

    pub fn send(&mut self, command: Command) {
        if let Some(live) = self.live() {
            live.conversation.send(command);
        }
    }

    /// Stops a live process; `News::Stopped` follows.
    pub fn stop(&mut self, ending: Ending) {
        *self = match std::mem::take(self) {
            Self::Live(live) => Self::Stopping(Box::pin(live.conversation.close(ending))),
            other => other,
        };
    }

    pub fn start(
        &mut self,
        launch: impl Future<Output = Result<Live, AgentError>> + Send + 'static,
    ) {
        *self = Self::Starting(Box::pin(launch));
    }

    /// For a shutdown, whose last sweep ends whatever this leaves.
    pub fn abandon_launch(&mut self) {
        if matches!(self, Self::Starting(_)) {
            *self = Self::Absent;
        }
    }

    /// Ends the process and all that the session ever started, whatever state it is in.
    pub async fn sweep(self, scope: Scope) {
        if let Self::Live(live) = self {
            return live.conversation.close(Ending::Sweep).await;
        }
        scope.sweep().await;
    }

    /// With `read` off, a live agent's output stays in its pipe. Cancel-safe.
    pub async fn news(&mut self, read: bool, events: &mut Vec<Event>) -> News {
        match self {
            Self::Live(live) if read => match live.receive(events).await {
                Ok(()) => News::Events,
                Err(error) => News::Exited(error),
            },
            Self::Starting(launch) => {
                let (now, news) = match launch.await {
                    Ok(live) => (Self::Live(Box::new(live)), News::Launched),
                    Err(error) => (Self::Absent, News::NotLaunched(error)),
                };
                *self = now;
                news
            }
            Self::Stopping(close) => {
                close.await;
                *self = Self::Absent;
                News::Stopped
            }
            _ => std::future::pending().await,
        }
    }
}
