//! Conversations that cross a session's bounds: adopted from a terminal, handed to one, or forked.
//!
//! Agents lock no conversation. So one that the owner knows of is held only during a turn, and is
//! forked if another process has it open.

use std::sync::Arc;

use super::actor::Message;
use super::history::{History, Keep};
use super::prepare::{self, Setup};
use super::{Purpose, Session, Sessions};
use crate::agent::AgentError;
use crate::config::policy::{Permission, denied};
use crate::protocol::conversation::{Handoff, ListParams, ListResponse, Summary};
use crate::protocol::session::{ContextItem, CreateParams, Descriptor, Role};
use crate::protocol::{AgentId, Code, Error, Result, SessionId, WorktreeId, fit, params};
use crate::store::{ConversationRecord, Receipt, TurnRequest, Tx};
use crate::tenant::Tenant;

/// Listing and forking may each start an agent, outside the quotas on turns.
pub const MAX_AT_ONCE: usize = 4;

pub const FORKED_NOTICE: &str =
    "This conversation is open in another program, so this session goes on in a copy of it.";

impl Sessions {
    pub async fn conversations(&self, tenant: &Tenant, params: ListParams) -> Result<ListResponse> {
        let limit = params::limit(params.limit, 50, 500)? as usize;
        let skipped = params.cursor.map_or(Ok(0), |text| text.parse());
        let skipped =
            skipped.map_err(|_| Error::invalid("cursor is not a nextCursor of this list"))?;
        let all = self
            .adoptable(tenant, &params.agent, &params.project, None)
            .await?;
        let count = all.len();
        let mut conversations: Vec<_> = all.into_iter().skip(skipped).take(limit).collect();
        fit::keep_fitting(&mut conversations, tenant.limits().payload_bytes());
        let next = skipped + conversations.len();
        let next_cursor = (next < count).then(|| next.to_string());
        Ok(ListResponse {
            conversations,
            next_cursor,
        })
    }

    async fn adoptable(
        &self,
        tenant: &Tenant,
        agent: &AgentId,
        project: &str,
        worktree: Option<&WorktreeId>,
    ) -> Result<Vec<Summary>> {
        let (services, caller) = (&self.services, tenant.caller());
        caller
            .policy
            .require(Permission::Adopt, "the owner's conversations")?;
        check_unconfined(tenant)?;
        caller.policy.check_agent(agent)?;
        let dir = services
            .workspace
            .workdir(&caller, project, worktree)
            .await?
            .dir;
        let found = services.workspace.available_agent(&caller, agent).await?;
        if !found.descriptor.capabilities.adoption {
            let why = format!("{agent} cannot list or carry on its own conversations");
            return Err(Code::CapabilityUnsupported.because(why));
        }
        let _permit = self.conversation_jobs.acquire().await;
        let scope = services.launcher.own_scope();
        let all = found.runtime().conversations(&dir, &scope).await;
        let (all, name) = (all.map_err(unavailable)?, tenant.name.clone());
        let read = services.store.read(move |db| {
            let kept = |it: Summary| Ok(db.may_adopt(&name, &it.conversation_id)?.then_some(it));
            all.into_iter()
                .map(kept)
                .filter_map(Result::transpose)
                .collect()
        });
        read.await
    }

    /// The conversation that a new session is to carry on, if it names one.
    pub(super) async fn to_adopt(
        &self,
        tenant: &Tenant,
        params: &CreateParams,
    ) -> Result<Option<Summary>> {
        let Some(id) = &params.conversation_id else {
            return Ok(None);
        };
        let worktree = params.worktree_id.as_ref();
        let all = self
            .adoptable(tenant, &params.agent, &params.project, worktree)
            .await?;
        let found = all.into_iter().find(|it| it.conversation_id == *id);
        let unknown = || {
            Error::invalid("conversationId: the project has no such conversation of the owner's")
        };
        found.ok_or_else(unknown).map(Some)
    }
}

/// A confined agent has a store of its own, and a terminal would run it outside.
fn check_unconfined(tenant: &Tenant) -> Result<()> {
    match tenant.policy().is_sandboxed() {
        true => Err(denied("sharing a conversation with a terminal", "sandbox")),
        false => Ok(()),
    }
}

fn unavailable(error: AgentError) -> Error {
    Code::AgentUnavailable.because(error)
}

impl Session {
    /// Gives the id of a copy that the agent makes.
    async fn fork_natively(
        &self,
        setup: &Setup,
        conversation: &ConversationRecord,
    ) -> Result<String, AgentError> {
        let _permit = self.sessions.conversation_jobs.acquire().await;
        let launch = setup.launch(self, conversation).await?;
        setup.agent.runtime().fork(launch).await
    }

    /// Moves the session to a copy of a conversation that another process has open, and says so.
    pub(super) async fn fork_if_in_use(
        &self,
        setup: &Setup,
        conversation: &mut ConversationRecord,
    ) -> Result<bool, AgentError> {
        let Some(id) = conversation
            .native_id
            .as_ref()
            .filter(|_| conversation.is_shared)
        else {
            return Ok(false);
        };
        let (services, log) = (self.services(), self.log);
        if !setup
            .agent
            .runtime()
            .is_in_use(id, &services.launcher.own_scope())
            .await
        {
            return Ok(false);
        }
        let copy = self.fork_natively(setup, conversation).await?;
        (conversation.native_id, conversation.is_shared) = (Some(copy.clone()), false);
        let stored = services
            .store
            .write(move |tx| tx.set_native_id(log, Some(&copy)));
        stored
            .await
            .map_err(|error| AgentError::Other(error.message))?;
        Ok(true)
    }

    /// Fixes the history of an adopted conversation that is in use, before more is said in it.
    /// If this fails, the first launch tries again.
    pub(super) async fn fork_adopted(&self, model: String) {
        let log = self.log;
        let forked = async {
            let (setup, _) = prepare::set_up(self, &TurnRequest::default(), model).await?;
            let mut conversation = self
                .services()
                .store
                .read(move |db| db.conversation(log))
                .await?;
            self.fork_if_in_use(&setup, &mut conversation)
                .await
                .map_err(unavailable)
        };
        if let Err(error) = forked.await {
            tracing::warn!(session = %self.id, %error, "cannot fork the conversation yet");
        }
    }

    pub async fn fork(&self, receipt: Receipt) -> Result<Descriptor> {
        let (record, source) = (Arc::clone(&self.record), self.describe().await?);
        let session = self.clone();
        let read = self.services().store.read(move |db| {
            if !db.is_open_session(session.log)? {
                return Err(session.terminated());
            }
            let conversation = db.conversation(session.log)?;
            let history = History::read(db, session.log, &conversation, Keep::ALL)?;
            Ok((conversation, history, db.pending_context(session.log)?))
        });
        let (conversation, history, context) = read.await?;
        let (setup, _) =
            prepare::set_up(self, &TurnRequest::default(), source.model.clone()).await?;
        let mut copy = None;
        if setup.agent.descriptor.capabilities.native_fork && conversation.native_id.is_some() {
            let retold =
                |error: &_| tracing::warn!(session = %self.id, %error, "the fork is retold");
            copy = self
                .fork_natively(&setup, &conversation)
                .await
                .inspect_err(retold)
                .ok();
        }
        let params = CreateParams {
            worktree_id: record.worktree.clone(),
            agent_config: record.options.clone(),
            initial_context: vec![ContextItem {
                role: Role::System,
                content: conversation.instructions,
            }],
            verbosity: record.verbosity,
            client_tag: record.client_tag.clone(),
            track_changes: record.tracks_changes,
            when_limited: record.when_limited,
            ..CreateParams::new(record.project.clone(), record.agent.clone(), source.model)
        };
        let inherit = move |tx: &Tx, log, _: &Descriptor| {
            tx.set_digest(log, &history.0, 0)?;
            tx.set_native_id(log, copy.as_deref())?;
            let context: Vec<_> = context.into_iter().map(|(_, item)| item).collect();
            tx.add_context(log, &context)?;
            source
                .title
                .map_or(Ok(()), |title| tx.offer_title(log, &title))
        };
        let with_receipt = move |tx: &Tx, log, descriptor: &Descriptor| {
            inherit(tx, log, descriptor)?;
            receipt.save(tx, descriptor)
        };
        let (id, purpose) = (SessionId::mint(), Purpose::default());
        let fork = self
            .sessions
            .create_as(id, &self.tenant, params, purpose, with_receipt);
        fork.await?.describe().await
    }

    /// Releases the agent, and says how to open the conversation in its own interface.
    pub async fn handoff(&self) -> Result<Handoff> {
        check_unconfined(&self.tenant)?;
        let (services, log) = (self.services(), self.log);
        let agent = services.agents.available(&self.record.agent).await?;
        let id = services
            .store
            .read(move |db| db.conversation(log))
            .await?
            .native_id;
        let empty = || {
            Code::Conflict
                .because("the agent has no conversation for this session yet: send it a turn first")
        };
        let args = agent.runtime().resume_args(&id.ok_or_else(empty)?);
        let args = args.ok_or_else(|| self.lacks("open a conversation in its own interface"))?;
        let cwd =
            prepare::working_directory(&self.workdir().await?.dir, &self.record.options).await?;
        self.ask(Message::Release).await?;
        let config = agent.config();
        let env = config
            .variables()
            .map(|(name, value)| (name.into(), value.into()));
        Ok(Handoff {
            program: config.program().into(),
            args,
            env: env.collect(),
            cwd,
        })
    }
}
