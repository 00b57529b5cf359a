//! One run or resume of a workflow, as the engine drives it.

use std::sync::Arc;

use super::directories::Directories;
use super::nodes::Context;
use super::order::Dependencies;
use super::state::{Progress, Report, State, Task};
use super::{prompt, review};
use crate::protocol::session::{ContextItem, CreateParams, Role, SendParams};
use crate::protocol::stream::NodeTag;
use crate::protocol::workflow::{Definition, Event, Happening, Mode, Node, Plan, WorkflowId};
use crate::protocol::{Error, Result, SessionId, Time, TurnId};
use crate::session::Purpose;
use crate::store::{Db, LogId, Tx, WorkflowRow};
use crate::tenant::Tenant;
use crate::work::engine::{Agenda, Driven, Input, NewSession, Services};

pub struct Attempt {
    services: Arc<Services>,
    tenant: Arc<Tenant>,
    log: LogId,
    id: WorkflowId,
    definition: Definition,
    dependencies: Dependencies,
    directories: Directories,
}

impl Attempt {
    pub fn new(services: &Arc<Services>, row: &WorkflowRow, definition: Definition) -> Self {
        Self {
            services: Arc::clone(services),
            tenant: (services.tenant)(&row.tenant),
            log: row.log,
            id: row.id.clone(),
            dependencies: Dependencies::of(&definition.plan),
            directories: Directories::new(services.workspace.clone(), &row.id, &definition),
            definition,
        }
    }

    async fn state(&self) -> Result<State> {
        let log = self.log;
        let state = self.services.store.read(move |db| db.work_state(log));
        state.await?.ok_or_else(moved_on)
    }

    fn node_of(&self, state: &State, turn: &TurnId) -> Result<(usize, &Node)> {
        let index = state.nodes.index_of(turn).ok_or_else(moved_on)?;
        let node = self.definition.plan.nodes().nth(index);
        Ok((index, node.ok_or_else(moved_on)?))
    }
}

fn moved_on() -> Error {
    Error::internal("the workflow no longer waits for this")
}

impl Driven for Attempt {
    type Task = Task;
    type Report = Report;

    fn log(&self) -> LogId {
        self.log
    }

    fn tenant(&self) -> &Arc<Tenant> {
        &self.tenant
    }

    fn apply(&self, tx: &Tx, input: Input<Report>, now: Time) -> Result<Agenda<Task>> {
        let Some(mut state) = tx.work_state::<State>(self.log)? else {
            return Ok(Agenda::new());
        };
        let [own, device] = self.services.sessions.turn_quotas(&self.tenant);
        let mut context = Context {
            definition: &self.definition,
            dependencies: &self.dependencies,
            max_turns: own.limit.min(device.limit),
            now,
            happenings: Vec::new(),
        };
        state.apply(&mut context, input);
        tx.save_work_state(self.log, &state)?;

        let budget = self.tenant.limits().payload_bytes();
        let event = |happening| Event::new(&self.id, happening, now, budget);
        let events: Result<Vec<_>> = context.happenings.iter().map(event).collect();
        tx.add_workflow_events(self.log, &events?)?;
        for happening in &context.happenings {
            match happening {
                Happening::Node(index, node) => tx.save_node(self.log, *index, node)?,
                Happening::Ended(ending) => {
                    tx.end_attempt(self.log, ending, now)?;
                    tracing::info!(workflow = %self.id, status = ?ending.status, "workflow ended");
                }
                _ => {}
            }
        }
        Ok(state.agenda())
    }

    async fn session(&self, turn: &TurnId) -> Result<NewSession> {
        let state = self.state().await?;
        let (index, node) = self.node_of(&state, turn)?;
        let (caller, shared) = (self.tenant.caller(), &self.definition.shared);
        let directory = self.directories.prepare(&caller, index).await?;
        let paths = shared.files.as_deref().unwrap_or_default();
        let files = self.directories.read(&caller, &directory, paths).await;
        let content = prompt::system(node, &directory.workdir, shared, &files);
        Ok(NewSession {
            params: CreateParams {
                worktree_id: directory.worktree_id,
                agent_config: node.agent_config.clone(),
                initial_context: vec![ContextItem {
                    role: Role::System,
                    content,
                }],
                ..CreateParams::new(directory.project, node.agent.clone(), node.model.clone())
            },
            purpose: Purpose {
                node: Some(NodeTag {
                    workflow_id: self.id.to_string(),
                    node_id: node.node_id.to_string(),
                    role: node.role.clone(),
                }),
                audience: state.audience,
                managed: true,
            },
            may_wait: self.definition.plan.mode() == Mode::Dag || state.nodes.open_sessions() == 1,
        })
    }

    fn message(&self, db: &Db, session: SessionId, turn: &TurnId) -> Result<SendParams> {
        let state: State = db.work_state(self.log)?.ok_or_else(moved_on)?;
        let (index, node) = self.node_of(&state, turn)?;
        let input = self.definition.input.as_deref();
        let text = match (&state.progress, &self.definition.plan) {
            (Some(Progress::Graph(graph)), Plan::Graph(plan)) => graph.prompt(plan, input),
            (Some(Progress::Discussion(discussion)), Plan::Discussion(plan)) => {
                discussion.prompt(plan, index)
            }
            _ => {
                let upstream = self.dependencies.before(index).iter();
                let upstream = upstream.map(|&before| db.workflow_node(self.log, before));
                let input = node.input.as_deref().or(input).unwrap_or_default();
                prompt::dag_input(input, &upstream.collect::<Result<Vec<_>>>()?)
            }
        };
        Ok(SendParams::new(session, text))
    }

    async fn perform(&self, task: Task) -> Result<Report> {
        let Task::Review(open) = task else {
            let kept = self.directories.tidy(&self.tenant.caller()).await;
            return Ok(Report::Tidied(kept));
        };
        let state = self.state().await?;
        let request = state
            .review()
            .and_then(|(_, asked)| review::request(&self.id, &open, asked));
        let (request, asking) = (
            request.ok_or_else(moved_on)?,
            review::asking(state.audience, self.log),
        );
        let reply = self
            .services
            .sessions
            .forms
            .ask(&self.tenant, request, asking);
        Ok(Report::Reviewed(open.id, review::read(&reply.await)))
    }
}
