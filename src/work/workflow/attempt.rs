//! One run or resume of a workflow, from its first event to its last.

use std::num::NonZeroUsize;
use std::sync::Arc;

use tokio_util::task::TaskTracker;

use super::control::{CUT_OFF, Control, Stop, seconds};
use super::member::Member;
use super::site::Sites;
use super::{Workflows, dag, discussion, graph};
use crate::host::{Host, Receipt};
use crate::protocol::workflow::{
    Definition, Ending, Event, Happening, NodeState, NodeStatus, Plan,
};
use crate::protocol::{Error, Result};
use crate::session::{Audience, Sessions};
use crate::store::{Tx, WorkflowRow};
use crate::tenant::Tenant;

pub struct Attempt {
    pub host: Arc<Host>,
    pub sessions: Sessions,
    pub tenant: Arc<Tenant>,
    pub row: WorkflowRow,
    pub definition: Definition,
    pub audience: Audience,
    pub control: Arc<Control>,
    pub sites: Sites,
    /// The sessions that are being terminated.
    pub closing: TaskTracker,
}

/// Why a plan was not followed to its end.
pub enum Halt {
    /// A cancel, the timeout, or the daemon's shutdown.
    Stopped,
    Failed(String),
}

impl From<Error> for Halt {
    fn from(error: Error) -> Self {
        Self::Failed(error.message)
    }
}

impl Attempt {
    pub fn new(
        workflows: &Workflows,
        row: &WorkflowRow,
        definition: Definition,
        audience: Audience,
    ) -> Self {
        Self {
            host: Arc::clone(&workflows.host),
            sessions: workflows.sessions.clone(),
            tenant: workflows.host.tenants.get(&row.tenant),
            row: row.clone(),
            sites: Sites::new(&row.id, &definition),
            definition,
            audience,
            control: Arc::default(),
            closing: TaskTracker::new(),
        }
    }

    pub async fn run(self, states: Vec<NodeState>, receipt: Receipt) {
        receipt.replied().await;
        let mut members = self.members(states);
        let limit = seconds(self.definition.policy.timeout_seconds);
        let outcome = self
            .control
            .limit(limit, self.follow_plan(&mut members))
            .await;
        let ending = match (self.control.why_stopped(), outcome) {
            (Some(Stop::Cancelled(reason)), _) => Ending::cancelled(reason.clone()),
            (Some(Stop::TimedOut(limit)), _) => Ending::timeout(format!(
                "the workflow passed its limit of {} s",
                limit.as_secs()
            )),
            (None, Ok(ending)) => ending,
            (None, Err(Halt::Failed(error))) => Ending::failed(error),
            (None, Err(Halt::Stopped)) => Ending::failed(CUT_OFF),
        };
        members.iter_mut().for_each(Member::close);
        self.closing.close();
        self.closing.wait().await;
        self.end(ending).await;
    }

    /// Ends an attempt whose daemon died.
    pub async fn abandon(self, states: Vec<NodeState>) {
        for mut member in self.members(states) {
            if member.state.status == NodeStatus::Running {
                member.recover().await;
            }
        }
        self.end(Ending::failed(CUT_OFF)).await;
    }

    fn members(&self, states: Vec<NodeState>) -> Vec<Member<'_>> {
        let nodes = self.definition.plan.nodes().zip(states).enumerate();
        nodes
            .map(|(place, (node, state))| Member::new(self, place, node, state))
            .collect()
    }

    async fn follow_plan(&self, members: &mut [Member<'_>]) -> Result<Ending, Halt> {
        // With no events of its own, this releases the opening ones.
        self.write(Vec::new(), |_| Ok(())).await?;
        match &self.definition.plan {
            Plan::Dag(plan) => dag::run(self, plan, members).await,
            Plan::Graph(plan) => graph::run(self, plan, members).await,
            Plan::Discussion(plan) => discussion::run(self, plan, members).await,
        }
    }

    async fn end(&self, mut ending: Ending) {
        ending.worktrees_kept = self.sites.tidy(&self.host, &self.tenant).await;
        let (workflow, status, log) = (&self.row.id, ending.status, self.row.log);
        let stored = async {
            let event = self.event(&Happening::Ended(&ending))?;
            self.write(vec![event], move |tx| tx.end_attempt(log, &ending))
                .await
        };
        match stored.await {
            Ok(()) => tracing::info!(%workflow, ?status, "workflow ended"),
            Err(error) => tracing::error!(%workflow, %error, "cannot store the end of a workflow"),
        }
    }

    pub fn is_halted(&self) -> bool {
        self.control.is_halted(&self.host)
    }

    /// How many turns may run at once. More than the limits allow would only be refused.
    pub fn width(&self) -> usize {
        let asked = self.definition.policy.max_parallel;
        let allowed = self
            .tenant
            .limits()
            .max_running_turns
            .min(self.host.config().max_running_turns.get());
        asked.map_or(allowed, NonZeroUsize::get).min(allowed)
    }

    pub fn event(&self, happening: &Happening) -> Result<Event> {
        Event::new(
            &self.row.id,
            happening,
            self.tenant.limits().payload_bytes(),
        )
    }

    pub async fn report(&self, happening: Happening<'_>) -> Result<()> {
        self.write(vec![self.event(&happening)?], |_| Ok(())).await
    }

    /// Stores and reports the new states of the nodes at these places.
    pub async fn save_nodes(&self, nodes: Vec<(usize, NodeState)>) -> Result<()> {
        let events = nodes
            .iter()
            .map(|(_, state)| self.event(&Happening::Node(state)));
        let (events, log) = (events.collect::<Result<_>>()?, self.row.log);
        let save = move |tx: &Tx| {
            nodes
                .iter()
                .try_for_each(|(place, state)| tx.save_node(log, *place, state))
        };
        self.write(events, save).await
    }

    /// Stores a change together with the events that report it.
    async fn write(
        &self,
        events: Vec<Event>,
        change: impl Fn(&Tx) -> Result<()> + Send + Sync + 'static,
    ) -> Result<()> {
        let log = self.row.log;
        let both = move |tx: &Tx| {
            tx.add_workflow_events(log, &events)
                .and_then(|()| change(tx))
        };
        self.host.store.write_until_done(both).await
    }
}
