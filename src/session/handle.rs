//! What can be done with a session. Reads go to the store, and changes to the session's task.

use std::sync::Arc;

use tokio::sync::oneshot;

use super::actor::{self, Message, Reply, Send, Switch};
use super::compress::Strategy;
use super::turns::Ending;
use super::{Services, SessionFilter, Sessions, prepare};
use crate::protocol::owner;
use crate::protocol::session::*;
use crate::protocol::stream::{Body, TurnStatus, Usage};
use crate::protocol::{Code, Error, Result, SessionId, TurnId, fit, params};
use crate::store::Receipt;
use crate::store::{Follower, LogId, SessionRecord, Side, Stored, TurnRecord, TurnRequest};
use crate::sys::rpc;
use crate::tenant::Tenant;
use crate::workspace::Workdir;

#[derive(Clone)]
pub struct Session {
    pub id: SessionId,
    pub tenant: Arc<Tenant>,
    /// The whole transcript.
    pub log: LogId,
    pub(super) record: Arc<SessionRecord>,
    pub(super) sessions: Sessions,
}

#[derive(Clone, Debug)]
pub struct TurnEnd {
    pub status: TurnStatus,
    /// The reply, or what went wrong.
    pub text: String,
    pub usage: Option<Usage>,
}

impl Session {
    pub(super) fn services(&self) -> &Arc<Services> {
        &self.sessions.services
    }

    pub(super) fn terminated(&self) -> Error {
        Code::SessionTerminated.because(format!("the session {} is terminated", self.id))
    }

    /// As far as the tenant's policy allows at this moment.
    pub(super) async fn workdir(&self) -> Result<Workdir> {
        let (record, caller) = (&self.record, self.tenant.caller());
        let workspace = &self.services().workspace;
        workspace
            .workdir(&caller, &record.project, record.worktree.as_ref())
            .await
    }

    pub async fn view(&self) -> Result<owner::Session> {
        let filter = SessionFilter {
            id: Some(self.id.clone()),
            ..SessionFilter::default()
        };
        let mut page = self.sessions.list(filter, None, 1, usize::MAX).await?;
        page.sessions
            .pop()
            .ok_or_else(|| super::not_found(&self.id))
    }

    pub async fn describe(&self) -> Result<Descriptor> {
        Ok(self.view().await?.descriptor)
    }

    /// Returns once the turn is on disk.
    pub async fn send(&self, params: SendParams, receipt: Receipt) -> Result<SendResponse> {
        self.tenant.policy().check_agent(&self.record.agent)?;
        let id = params
            .turn_id
            .filter(|id| !id.is_empty())
            .unwrap_or_else(TurnId::mint);
        params::check_id("turnId", &id)?;
        self.check_daily_cost().await?;
        let command = match &params.command {
            Some(name) => Some(self.check_command(name).await?),
            None => None,
        };
        let (attachments, saved) = self.save_attachments(params.attachments).await?;
        let request = TurnRequest {
            attachments,
            command,
            input: params.input,
            skills: params.skills,
            read_only: params.read_only,
            unattended: params.unattended,
        };
        if !request.skills.is_empty() {
            prepare::set_up(self, &request, String::new()).await?;
        }
        let send = Send {
            when_busy: self.busy_mode(params.when_busy, params.fallback).await,
            turn: TurnRecord {
                id,
                lane: WhenBusy::Queue,
                verbosity: params.verbosity.unwrap_or(self.record.verbosity),
                source: None,
                quota_wait: None,
            },
            attached_bytes: request.attachments.iter().map(|file| file.bytes).sum(),
            request: rpc::to_json(&request),
            receipt,
        };
        drop(request);
        let sent = self.ask(|reply| Message::Send(Box::new(send), reply)).await;
        sent.inspect(|_| saved.keep())
    }

    async fn busy_mode(&self, asked: WhenBusy, fallback: Option<WhenBusy>) -> Result<WhenBusy> {
        if asked == WhenBusy::Queue {
            return Ok(asked);
        }
        let agent = self.services().agents.get(&self.record.agent).await?;
        let can = &agent.descriptor.capabilities;
        let is_offered = |mode: &WhenBusy| match mode {
            WhenBusy::Queue => true,
            WhenBusy::Interrupt => can.interrupt,
            WhenBusy::Inject => can.inject_mid_turn,
        };
        [asked]
            .into_iter()
            .chain(fallback)
            .find(is_offered)
            .ok_or_else(|| {
                let agent = &self.record.agent;
                Code::CapabilityUnsupported
                    .because(format!("{agent} lacks this whenBusy mode; give a fallback"))
            })
    }

    /// Also works for a turn that ended long ago.
    pub async fn wait(&self, turn: &TurnId) -> Result<TurnEnd> {
        let (store, log) = (&self.services().store, self.log);
        let mut watch = store.watch(log);
        loop {
            let turn = turn.clone();
            match store.read(move |db| db.turn_ending(log, &turn)).await? {
                Some(Body::Result {
                    status,
                    text,
                    usage,
                    ..
                }) => {
                    return Ok(TurnEnd {
                        status,
                        text,
                        usage,
                    });
                }
                Some(Body::Error {
                    status,
                    message,
                    usage,
                    ..
                }) => {
                    return Ok(TurnEnd {
                        status,
                        text: message,
                        usage,
                    });
                }
                _ => watch.changed().await,
            }
        }
    }

    /// Stops the current turn. The queue goes on.
    pub async fn interrupt(&self, reason: Option<String>) -> Result<InterruptResponse> {
        let ending = Ending::new(TurnStatus::Interrupted, reason);
        self.ask(|reply| Message::Stop(None, ending, reply)).await
    }

    /// Stops one turn, running or queued.
    pub async fn cancel_turn(
        &self,
        turn: &TurnId,
        reason: Option<String>,
    ) -> Result<InterruptResponse> {
        let ending = Ending::new(TurnStatus::Interrupted, reason);
        self.ask(|reply| Message::Stop(Some(turn.clone()), ending, reply))
            .await
    }

    /// Returns when the session's processes are gone. It may be repeated.
    pub async fn terminate(&self, clean_worktree: bool) -> Result<TerminateResponse> {
        self.ask(Message::Terminate).await?;
        self.services().delete_files_of(self.log).await;
        self.sessions.quotas.freed.send_replace(());
        let (mut cleaned_worktree_id, mut worktree_kept_reason) = (None, None);
        if let Some(worktree) = self.record.worktree.clone().filter(|_| clean_worktree) {
            let (workspace, caller) = (&self.services().workspace, self.tenant.caller());
            match workspace.clean_worktree(&caller, &worktree).await {
                Ok(()) => cleaned_worktree_id = Some(worktree),
                Err(error) => worktree_kept_reason = Some(error.message),
            }
        }
        Ok(TerminateResponse {
            session_id: self.id.clone(),
            status: Status::Terminated,
            cleaned_worktree_id,
            worktree_kept_reason,
        })
    }

    /// Stops a command that the agent runs in the background.
    pub async fn stop_task(&self, task: String) -> Result<()> {
        self.ask(|reply| Message::StopTask(task, reply)).await
    }

    pub async fn inject(
        &self,
        context: Vec<ContextItem>,
        receipt: Receipt,
    ) -> Result<InjectResponse> {
        let session = self.clone();
        let write = move |tx: &crate::store::Tx| {
            if tx.session_state(session.log)?.ended {
                return Err(session.terminated());
            }
            tx.add_context(session.log, &context)?;
            tx.touch_session(session.log, session.services().started_at)?;
            let response = InjectResponse {
                session_id: session.id,
                injected: context.len(),
            };
            receipt.save(tx, &response).map(|()| response)
        };
        self.services().store.write(write).await
    }

    pub async fn switch_model(
        &self,
        params: SwitchModelParams,
        receipt: Receipt,
    ) -> Result<SwitchModelResponse> {
        let agent = self
            .services()
            .workspace
            .available_agent(&self.tenant.caller(), &self.record.agent)
            .await?;
        agent.check_model(&params.model)?;
        if !agent.descriptor.capabilities.model_switch {
            return Err(self.lacks("switch its model"));
        }
        let switch = Switch {
            model: params.model,
            when_running: params.when_running,
            warnings: agent
                .traits
                .switch_warning
                .into_iter()
                .map(String::from)
                .collect(),
            receipt,
        };
        self.ask(|reply| Message::Switch(Box::new(switch), reply))
            .await
    }

    pub async fn compress(&self, params: CompressParams) -> Result<CompressResponse> {
        let strategy = match params.mode {
            CompressMode::Custom => Some(Strategy::of(&params)?),
            CompressMode::Native => {
                let agent = self
                    .services()
                    .workspace
                    .available_agent(&self.tenant.caller(), &self.record.agent)
                    .await?;
                if !agent.descriptor.capabilities.native_compression {
                    return Err(self.lacks("compress natively; use the mode custom"));
                }
                None
            }
        };
        let mut compaction = self.ask(|reply| Message::Compress(strategy, reply)).await?;
        if let Some(summary) = &mut compaction.summary {
            fit::cut(summary, self.tenant.limits().payload_bytes());
        }
        Ok(CompressResponse {
            session_id: self.id.clone(),
            mode: params.mode,
            compaction,
        })
    }

    /// The entries of the transcript nearest to a position, and whether more lie beyond them.
    pub async fn transcript(&self, side: Side, limit: u32) -> Result<(Vec<Stored>, bool)> {
        let log = self.log;
        self.services()
            .store
            .read(move |db| db.transcript(log, side, limit))
            .await
    }

    /// The transcript after a position, as it grows.
    pub fn follow(&self, after: i64) -> Follower {
        self.services().store.follow(self.log, after)
    }

    /// The sent events, again.
    pub async fn events(&self, params: EventsParams) -> Result<EventsResponse> {
        let limit = params::limit(params.limit, 200, 1000)?;
        let (log, budget) = (self.log, self.tenant.limits().event_bytes());
        let page =
            move |db: &crate::store::Db| db.sent_events(log, params.after_seq, limit, budget);
        self.services().store.read(page).await
    }

    /// Keeps the agent's conversation open from now on, for what it says by itself.
    pub(super) async fn attach(&self) -> Result<()> {
        self.ask(Message::Attach).await
    }

    pub(super) async fn recover(&self) -> Result<()> {
        self.ask(Message::Recover).await
    }

    /// Returns once the verdicts and answers that have been given are stored.
    pub(super) async fn store_answers(&self) -> Result<()> {
        self.ask(Message::StoreAnswers).await
    }

    pub(super) fn lacks(&self, what: &str) -> Error {
        Code::CapabilityUnsupported.because(format!("{} cannot {what}", self.record.agent))
    }

    pub(super) async fn ask<T>(&self, message: impl FnOnce(Reply<T>) -> Message) -> Result<T> {
        let (reply, answer) = oneshot::channel();
        let _ = actor::mailbox(self).send(message(reply)).await;
        answer
            .await
            .map_err(|_| Error::internal("the session's task has stopped; try again"))?
    }
}
