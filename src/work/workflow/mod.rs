//! Workflows: many sessions' turns, arranged as a DAG, as an executor's graph or as a discussion.
//!
//! Each run or resume is an attempt. Its logic is in `state`, with a file for each mode.

mod artifact;
mod attempt;
mod check;
mod dag;
mod directive;
mod directories;
mod discussion;
mod graph;
mod nodes;
mod order;
mod prompt;
mod query;
mod resume;
mod review;
mod state;

use std::collections::BTreeSet;
use std::sync::Arc;

use serde::de::IgnoredAny;

use attempt::Attempt;
use state::State;

use super::engine::{Engine, Input};
use crate::protocol::workflow::{
    CancelParams, CancelResponse, Definition, Event, Happening, Location, NodeState, Plan,
    ResumeParams, RunParams, RunResponse, Status, Strategy, WorkflowId,
};
use crate::protocol::{Error, Result, TenantName};
use crate::session::Audience;
use crate::store::{Db, LogId, LogKind, Receipt, Store, Tx, WorkflowRow};
use crate::tenant::Tenant;

#[derive(Clone)]
pub struct Workflows {
    engine: Arc<Engine<Attempt>>,
}

impl Workflows {
    pub(super) fn new(engine: Arc<Engine<Attempt>>) -> Self {
        Self { engine }
    }

    pub(super) fn recover(&self, tx: &Tx) -> Result<()> {
        for row in tx.running_workflows()? {
            if tx.work_state::<IgnoredAny>(row.log)?.is_none() {
                tx.save_work_state(row.log, &State::abandoned(&tx.workflow_nodes(row.log)?))?;
            }
            self.engine
                .start(tx, self.attempt(tx, &row)?, Receipt::default());
        }
        Ok(())
    }

    pub async fn run(
        &self,
        tenant: &Tenant,
        params: RunParams,
        receipt: Receipt,
    ) -> Result<RunResponse> {
        if let Some(resume) = params.resume_from {
            return self.resume(tenant, resume, receipt).await;
        }
        let plan = params
            .plan
            .ok_or_else(|| Error::invalid("invalid params: missing field `plan`"))?;
        let definition = Definition {
            location: Location {
                project: params.project,
                worktree_key: params.worktree_id,
                branch: params.branch,
            },
            plan: Plan::decode(&plan)?,
            input: params.input,
            policy: params.policy,
            shared: params.shared_context,
        };
        self.check(tenant, &definition).await?;
        let (this, tenant) = (self.clone(), tenant.name.clone());
        let start = move |tx: &Tx| {
            let names = (tenant, WorkflowId::mint());
            this.start(tx, names, definition, Audience::Tenant, receipt)
        };
        Ok(self.store().write(start).await?.1)
    }

    /// Refuses a plan that is not sound, or that names a project that the tenant may not use.
    pub async fn check(&self, tenant: &Tenant, definition: &Definition) -> Result<()> {
        check::check(definition)?;
        let (workspace, caller) = (&self.engine.services.workspace, tenant.caller());
        let locations = definition.plan.nodes().map(|node| &node.location);
        let projects = locations
            .chain([&definition.location])
            .flat_map(|location| &location.project);
        for project in projects.collect::<BTreeSet<_>>() {
            workspace.workdir(&caller, project, None).await?;
        }
        Ok(())
    }

    /// Starts a checked workflow, and gives its log. Unless the audience is the tenant, the
    /// workflow and its sessions are hidden from it.
    pub(super) fn start(
        &self,
        tx: &Tx,
        (tenant, id): (TenantName, WorkflowId),
        definition: Definition,
        audience: Audience,
        receipt: Receipt,
    ) -> Result<(LogId, RunResponse)> {
        let visible = audience == Audience::Tenant;
        let row = WorkflowRow {
            log: tx.create_log(&tenant, LogKind::Workflow, &id, visible)?,
            id,
            tenant,
            status: Status::Running,
            created_at: self.engine.services.now(),
        };
        tx.add_workflow(&row, &definition, visible)?;
        let nodes = definition.plan.nodes();
        let states: Vec<_> = nodes.map(|node| NodeState::pending(node, 0)).collect();
        let attempt = (definition, states, audience);
        Ok((row.log, self.begin(tx, &row, attempt, None, receipt)?))
    }

    pub async fn resume(
        &self,
        tenant: &Tenant,
        params: ResumeParams,
        receipt: Receipt,
    ) -> Result<RunResponse> {
        let (this, tenant) = (self.clone(), tenant.name.clone());
        let reopen = move |tx: &Tx| {
            let row = find(tx, &tenant, &params.workflow_id)?;
            let mut definition = tx.workflow_definition(row.log)?;
            let mut states = tx.workflow_nodes(row.log)?;
            resume::rewind(row.status, &mut definition, &mut states, &params)?;
            check::check(&definition)?;
            let attempt = (definition, states, Audience::Tenant);
            this.begin(tx, &row, attempt, Some(params.strategy), receipt)
        };
        self.store().write(reopen).await
    }

    fn begin(
        &self,
        tx: &Tx,
        row: &WorkflowRow,
        (definition, states, audience): (Definition, Vec<NodeState>, Audience),
        resumed_by: Option<Strategy>,
        receipt: Receipt,
    ) -> Result<RunResponse> {
        let services = &self.engine.services;
        let response = RunResponse {
            workflow_id: row.id.clone(),
            status: Status::Running,
            created_at: row.created_at,
            resumed: resumed_by.is_some(),
        };
        let queued = resumed_by.map_or(Happening::Queued, |strategy| Happening::Resumed {
            resumed: true,
            strategy,
        });
        let (now, limits) = (services.now(), (services.tenant)(&row.tenant).limits());
        let event = |happening| Event::new(&row.id, &happening, now, limits.payload_bytes());
        let opening = [event(queued)?, event(Happening::Running)?];
        tx.begin_attempt(row.log, &definition, &states, opening)?;
        tx.save_work_state(row.log, &State::new(&definition, &states, audience, now))?;
        receipt.save(tx, &response)?;
        self.engine
            .start(tx, Attempt::new(services, row, definition), receipt);
        Ok(response)
    }

    /// The answer is the same for a workflow that has ended, and for one that does not exist.
    pub async fn cancel(&self, tenant: &Tenant, params: CancelParams) -> Result<CancelResponse> {
        let (viewer, id) = (Some(tenant.name.clone()), params.workflow_id);
        self.cancel_as(viewer, id.clone(), params.reason).await?;
        Ok(CancelResponse {
            workflow_id: id,
            status: Status::Cancelled,
        })
    }

    /// Gives the status that the workflow ended with, or nothing for an unknown id.
    pub async fn owner_cancel(&self, id: &WorkflowId) -> Result<Option<CancelResponse>> {
        let (id, reason) = (id.clone(), "cancelled by the device's owner".into());
        self.cancel_as(None, id.clone(), Some(reason)).await?;
        let row = self.store().read(move |db| db.workflow(None, &id)).await?;
        Ok(row.map(|row| CancelResponse {
            workflow_id: row.id,
            status: row.status,
        }))
    }

    /// Returns once the workflow has ended.
    async fn cancel_as(
        &self,
        viewer: Option<TenantName>,
        id: WorkflowId,
        reason: Option<String>,
    ) -> Result<()> {
        let this = self.clone();
        let stop = move |tx: &Tx| this.stop(tx, viewer.as_ref(), &id, reason);
        match self.store().write(stop).await? {
            Some(log) => self.engine.idle(log).await,
            None => Ok(()),
        }
    }

    /// Gives the log of the workflow, if it was running.
    pub(super) fn stop(
        &self,
        tx: &Tx,
        viewer: Option<&TenantName>,
        id: &WorkflowId,
        reason: Option<String>,
    ) -> Result<Option<LogId>> {
        let Some(row) = tx.workflow(viewer, id)?.filter(|row| row.status.is_live()) else {
            return Ok(None);
        };
        let attempt = Arc::new(self.attempt(tx, &row)?);
        self.engine.step(tx, &attempt, Input::Cancel(reason))?;
        Ok(Some(row.log))
    }

    fn attempt(&self, db: &Db, row: &WorkflowRow) -> Result<Attempt> {
        let definition = db.workflow_definition(row.log)?;
        Ok(Attempt::new(&self.engine.services, row, definition))
    }

    fn store(&self) -> &Store {
        &self.engine.services.store
    }
}

/// Another tenant's workflow, and one that consent hides, are unknown too.
fn find(db: &Db, tenant: &TenantName, id: &WorkflowId) -> Result<WorkflowRow> {
    let row = db.workflow(Some(tenant), id)?;
    row.ok_or_else(|| Error::invalid(format!("there is no workflow {id:.256}")))
}
