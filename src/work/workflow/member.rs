//! A node at work: its session, its turns and the events that report them.

use std::time::Duration;

use super::attempt::{Attempt, Halt};
use super::control::{CUT_OFF, dismiss, elapsed, failure, seconds, see_through};
use super::prompt;
use crate::host::Receipt;
use crate::protocol::session::{ContextItem, CreateParams, Role, SendParams};
use crate::protocol::stream::{NodeTag, TurnStatus};
use crate::protocol::workflow::{Node, NodeResult, NodeState, NodeStatus, NodeUsage};
use crate::protocol::{Result, Time, TurnId};
use crate::session::{Purpose, Session, TurnEnd};

pub struct Member<'a> {
    attempt: &'a Attempt,
    place: usize,
    pub node: &'a Node,
    pub state: NodeState,
    session: Option<Session>,
}

impl<'a> Member<'a> {
    pub fn new(attempt: &'a Attempt, place: usize, node: &'a Node, state: NodeState) -> Self {
        Self {
            attempt,
            place,
            node,
            state,
            session: None,
        }
    }

    /// Runs one turn, and leaves the node completed or failed unless the attempt is halted.
    pub async fn turn(&mut self, input: String) -> Result<(), Halt> {
        let Attempt {
            host,
            tenant,
            control,
            ..
        } = self.attempt;
        let is_active = control.unless_halted(host, tenant.active());
        is_active.await.ok_or(Halt::Stopped)?;
        let session = self.session().await;
        if self.attempt.is_halted() {
            return Err(Halt::Stopped);
        }
        self.state = NodeState::pending(self.node, self.state.iterations);
        let ran = match session {
            Ok(session) => self.converse(&session, input).await,
            Err(error) => Err(error),
        };
        if let Err(error) = ran {
            self.state.turn_id = None;
            self.fail(error.message);
        }
        let is_cut_short = self.state.status == NodeStatus::Failed && self.attempt.is_halted();
        if is_cut_short && control.why_stopped().is_some() {
            (self.state.status, self.state.error) = (NodeStatus::Cancelled, None);
        }
        self.save().await?;
        if is_cut_short {
            return Err(Halt::Stopped);
        }
        Ok(())
    }

    /// Runs one turn, whose failure is the workflow's.
    pub async fn vital_turn(&mut self, input: String) -> Result<String, Halt> {
        self.turn(input).await?;
        let reply = self.state.text().map(Into::into);
        reply.ok_or_else(|| self.failure())
    }

    pub fn failure(&self) -> Halt {
        Halt::Failed(self.state.error.clone().unwrap_or_default())
    }

    /// Begins to terminate the node's session, if it has one. The attempt waits for it at its end.
    pub fn close(&mut self) {
        if let Some(session) = self.session.take() {
            self.attempt.closing.spawn(dismiss(session));
        }
    }

    /// Settles a node that was running when the daemon died. Its turn may have ended in time.
    pub async fn recover(&mut self) {
        let ids = self
            .state
            .session_id
            .clone()
            .zip(self.state.turn_id.clone());
        let stored_end = async {
            let (session, turn) = ids?;
            let session = self.attempt.sessions.get(&session).await.ok()?;
            session.wait(&turn).await.ok()
        };
        match stored_end.await {
            Some(end) => self.conclude(end),
            None => self.fail(CUT_OFF.into()),
        }
        if let Err(error) = self.save().await {
            tracing::error!(workflow = %self.attempt.row.id, %error, "cannot store the end of a node");
        }
    }

    async fn session(&mut self) -> Result<Session> {
        if let Some(session) = &self.session {
            return Ok(session.clone());
        }
        let Attempt {
            host,
            tenant,
            sessions,
            definition,
            sites,
            ..
        } = self.attempt;
        let (node, shared) = (self.node, &definition.shared);
        let desk = sites.prepare(host, tenant, self.place).await?;
        let files = desk
            .read(host, tenant, shared.files.as_deref().unwrap_or_default())
            .await;
        let content = prompt::system(node, &desk.place, shared, &files);
        let params = CreateParams {
            worktree_id: desk.worktree_id,
            agent_config: node.agent_config.clone(),
            initial_context: vec![ContextItem {
                role: Role::System,
                content,
            }],
            ..CreateParams::new(desk.project, node.agent.clone(), node.model.clone())
        };
        let purpose = Purpose {
            node: Some(NodeTag {
                workflow_id: self.attempt.row.id.to_string(),
                node_id: node.node_id.to_string(),
                role: node.role.clone(),
            }),
            audience: self.attempt.audience,
            managed: true,
        };
        let session = sessions
            .create(tenant, params, purpose, &Receipt::default())
            .await?;
        Ok(self.session.insert(session).clone())
    }

    /// The turn's id is stored before the turn exists, so that recovery can look for its end.
    async fn converse(&mut self, session: &Session, input: String) -> Result<()> {
        let turn = TurnId::mint();
        self.state.status = NodeStatus::Running;
        self.state.iterations += 1;
        self.state.started_at = Some(Time::now());
        self.state.session_id = Some(session.id.clone());
        self.state.turn_id = Some(turn.clone());
        self.save().await?;
        let params = SendParams {
            turn_id: Some(turn.clone()),
            ..SendParams::new(session.id.clone(), input)
        };
        session.send(params, Receipt::default()).await?;

        let Attempt {
            control,
            definition,
            ..
        } = self.attempt;
        let mut overrun = None;
        let stop = async {
            tokio::select! {
                () = control.stopped() => "the workflow was stopped".into(),
                limit = elapsed(seconds(definition.policy.per_node_timeout_seconds)) => {
                    overrun.insert(format!("the turn passed its limit of {} s", limit.as_secs())).clone()
                }
            }
        };
        let mut end = see_through(session, &turn, stop).await?;
        if let Some(overrun) = overrun.filter(|_| end.status != TurnStatus::Completed) {
            (end.status, end.text) = (TurnStatus::Timeout, overrun);
        }
        self.conclude(end);
        Ok(())
    }

    fn conclude(&mut self, end: TurnEnd) {
        let now = Time::now();
        let took = self
            .state
            .started_at
            .map_or(Duration::ZERO, |start| now.since(start));
        match failure(&end) {
            Some(error) => self.fail(error),
            None => {
                (self.state.status, self.state.completed_at) = (NodeStatus::Completed, Some(now))
            }
        }
        self.state.result = Some(NodeResult {
            text: self.state.error.clone().unwrap_or(end.text),
            status: end.status,
            usage: NodeUsage {
                tokens: end.usage,
                duration_ms: u64::try_from(took.as_millis()).unwrap_or(u64::MAX),
            },
        });
    }

    fn fail(&mut self, error: String) {
        self.state.status = NodeStatus::Failed;
        self.state.error = Some(error);
        self.state.completed_at = Some(Time::now());
    }

    async fn save(&self) -> Result<()> {
        let node = (self.place, self.state.clone());
        self.attempt.save_nodes(vec![node]).await
    }
}
