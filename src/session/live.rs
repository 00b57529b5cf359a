//! An agent that has been launched for a session.

use std::time::{Duration, SystemTime};

use serde::{Deserialize, Serialize};
use tokio::time::Instant;

use super::Session;
use super::conversations::FORKED_NOTICE;
use super::prepare::Setup;
use crate::agent::{Access, AgentError, Conversation, Event};
use crate::config::AgentKind;
use crate::protocol::owner::BackgroundTask;
use crate::store::ConversationRecord;

const LAUNCH_DEADLINE: Duration = Duration::from_secs(120);

pub struct Live {
    pub conversation: Box<dyn Conversation>,
    pub facts: Facts,
    pub last_event: Instant,
}

/// What the session knows of the process. It is stored, so it holds no secrets.
#[derive(Clone, Serialize, Deserialize)]
pub struct Facts {
    pub kind: AgentKind,
    /// A keyed digest of all that the process was started with.
    fingerprint: String,
    pub access: Access,
    pub skills_revision: u64,
    /// As of its first work, since an agent may rewrite its login as it starts.
    pub login_changed_at: Option<SystemTime>,
    pub is_stateless: bool,
    pub passes_refusal_reason: bool,
    pub native_id: Option<String>,
    /// It has the session's past: it resumed the conversation, or has taken a prompt.
    pub remembers: bool,
    /// It has been given something to do.
    pub is_used: bool,
    pub has_background_work: bool,
    pub background_tasks: Vec<BackgroundTask>,
    /// The owner may open its conversation too, so it must not stay after its work.
    pub is_shared: bool,
}

impl Live {
    pub fn new(conversation: Box<dyn Conversation>, facts: Facts) -> Self {
        Self {
            conversation,
            facts,
            last_event: Instant::now(),
        }
    }

    pub async fn launch(
        session: &Session,
        setup: Setup,
        mut stored: ConversationRecord,
    ) -> Result<Self, AgentError> {
        let was_forked = session.fork_if_in_use(&setup, &mut stored).await?;
        let launch = setup.launch(session, &stored).await?;
        let traits = &setup.agent.traits;
        let mut facts = Facts {
            kind: setup.agent.kind(),
            fingerprint: setup.fingerprint,
            access: setup.access,
            skills_revision: setup.skills_revision,
            login_changed_at: setup.login_changed_at,
            is_stateless: traits.stateless,
            passes_refusal_reason: traits.passes_refusal_reason,
            native_id: None,
            remembers: stored.native_id.is_some() && !traits.stateless,
            is_used: false,
            has_background_work: false,
            background_tasks: Vec::new(),
            is_shared: stored.is_shared,
        };
        let ready = async {
            let mut conversation = setup.agent.launch(launch).await?;
            conversation
                .events()
                .extend(Event::unknown_options(&session.record.options));
            (conversation.events()).extend(was_forked.then(|| Event::Notice(FORKED_NOTICE.into())));
            loop {
                let is_ready = |event: &mut Event| matches!(event, Event::Ready { .. });
                let last_ready = conversation.events().extract_if(.., is_ready).last();
                if let Some(Event::Ready { native_id }) = last_ready {
                    facts.native_id = native_id;
                    return Ok(conversation);
                }
                // A handshake need not be stored: after a crash the process is launched again.
                conversation.release();
                conversation.receive().await?;
            }
        };
        let seconds = LAUNCH_DEADLINE.as_secs();
        let too_slow = |_| {
            Err(AgentError::Other(format!(
                "the agent did not start within {seconds} s"
            )))
        };
        match tokio::time::timeout(LAUNCH_DEADLINE, ready)
            .await
            .unwrap_or_else(too_slow)
        {
            Ok(conversation) => Ok(Self::new(conversation, facts)),
            Err(error) => Err(facts.explain(error)),
        }
    }

    /// Whether this process will do for work that needs `setup`.
    pub fn serves(&self, setup: &Setup) -> bool {
        self.facts.fingerprint == setup.fingerprint
            && (self.facts.login_changed_at == setup.login_changed_at || !self.facts.is_used)
            && (self.facts.skills_revision == setup.skills_revision
                || setup.agent.traits.reloads_skills)
    }

    pub fn has_exited(&mut self) -> bool {
        self.conversation
            .child()
            .is_some_and(|child| child.has_exited())
    }

    /// Such a program can be interrupted only by stopping it.
    pub fn is_one_shot(&mut self) -> bool {
        self.conversation
            .child()
            .is_some_and(|child| child.is_one_shot())
    }
}

impl Facts {
    /// Only a resumed conversation can be lost, so a fresh start is tried at most once.
    pub fn explain(&self, error: AgentError) -> AgentError {
        match error {
            AgentError::ConversationLost if !self.remembers => AgentError::Other(error.to_string()),
            error => error,
        }
    }
}
