//! The owner's chats: each is one turn, with a stream that has the turn's id.

use super::App;
use crate::protocol::discovery::DEFAULT_MODEL;
use crate::protocol::owner::ChatRequest;
use crate::protocol::session::{
    CreateParams, InterruptResponse, SendParams, SendResponse, SwitchModelParams, WhenRunning,
};
use crate::protocol::{AgentId, Code, Error, Result, TurnId};
use crate::session::{Purpose, Session};
use crate::store::Receipt;

impl App {
    pub(super) async fn chat(
        &self,
        mut chat: ChatRequest,
        receipt: Receipt,
    ) -> Result<SendResponse> {
        let last = chat.messages.pop();
        let input = last
            .ok_or_else(|| Error::invalid("messages: must not be empty"))?
            .content;
        if input.trim().is_empty() && chat.command.is_none() && chat.attachments.is_empty() {
            let at = chat.messages.len();
            return Err(Error::invalid(format!(
                "messages[{at}].content: must not be empty"
            )));
        }
        let (sessions, owner) = (&self.sessions, self.tenants.local());
        let session = match &chat.session_id {
            Some(id) => {
                let session = sessions.get_for(&owner, id).await?;
                if let Some(model) = chat.model
                    && model != session.describe().await?.model
                {
                    let switch = SwitchModelParams {
                        session_id: id.clone(),
                        model,
                        when_running: WhenRunning::AfterCurrentTurn,
                    };
                    session.switch_model(switch, Receipt::default()).await?;
                }
                session
            }
            None => {
                let defaults = self
                    .owners_session("chat", chat.agent, chat.model, chat.project)
                    .await?;
                let params = CreateParams {
                    initial_context: chat.messages,
                    worktree_id: chat.worktree_id,
                    client_tag: chat.client_tag.or(defaults.client_tag),
                    conversation_id: chat.conversation_id,
                    track_changes: chat.track_changes.unwrap_or(true),
                    ..defaults
                };
                sessions
                    .create(&owner, params, Purpose::default(), &Receipt::default())
                    .await?
            }
        };
        let turn_id = TurnId::mint();
        let (transcript, turn) = (session.log, turn_id.clone());
        self.store
            .write(move |tx| tx.add_chat_stream(transcript, &turn))
            .await?;
        let params = SendParams {
            turn_id: Some(turn_id),
            attachments: chat.attachments,
            command: chat.command,
            read_only: chat.read_only,
            unattended: chat.unattended,
            ..SendParams::new(session.id.clone(), input)
        };
        let sent = session.send(params, receipt).await;
        if sent.is_err() && chat.session_id.is_none() {
            session.terminate(false).await?;
        }
        sent
    }

    pub(super) async fn cancel_chat(&self, turn: TurnId) -> Result<InterruptResponse> {
        let wanted = turn.clone();
        let session = self.store.read(move |db| db.chat_session(&wanted)).await?;
        let session = session.ok_or_else(|| Error::not_found(format!("stream {turn}")))?;
        let reason = "cancelled by the owner".into();
        self.sessions
            .get(&session)
            .await?
            .cancel_turn(&turn, Some(reason))
            .await
    }

    /// The chat's session and the position to read on from, but only the first time.
    pub async fn open_chat_stream(&self, turn: TurnId) -> Result<Option<(Session, i64)>> {
        match self
            .store
            .write(move |tx| tx.open_chat_stream(&turn))
            .await?
        {
            Some((session, after)) => Ok(Some((self.sessions.get(&session).await?, after))),
            None => Ok(None),
        }
    }

    /// A session of the owner's, with the defaults for what a request leaves out.
    pub(super) async fn owners_session(
        &self,
        client_tag: &str,
        agent: Option<AgentId>,
        model: Option<String>,
        project: Option<String>,
    ) -> Result<CreateParams> {
        let agent = match agent {
            Some(agent) => agent,
            None => self.default_agent().await?,
        };
        let project = match project {
            Some(project) => project,
            None => self.scratch_project().await?,
        };
        let model = model.unwrap_or_else(|| DEFAULT_MODEL.into());
        Ok(CreateParams {
            client_tag: Some(client_tag.into()),
            ..CreateParams::new(project, agent, model)
        })
    }

    async fn default_agent(&self) -> Result<AgentId> {
        let policy = self.tenants.local().policy();
        let is_allowed = |id: &AgentId| policy.check_agent(id).is_ok();
        let first = self.agents.first_available(is_allowed).await;
        let none =
            || Code::AgentUnavailable.because("no agent is available; `phonond doctor` says why");
        Ok(first.ok_or_else(none)?.descriptor.agent_id.clone())
    }

    async fn scratch_project(&self) -> Result<String> {
        let path = self.config().scratch_project();
        let made = tokio::fs::create_dir_all(&path).await;
        made.map_err(|error| {
            Error::internal(format!("cannot create {}: {error}", path.display()))
        })?;
        Ok(path.to_string_lossy().into_owned())
    }
}
