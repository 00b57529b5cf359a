//! Workflows: many sessions' turns, arranged as a DAG, as an executor's graph or as a discussion.
//!
//! Each run or resume is an attempt, with a task of its own. Its turns go through the session
//! layer, and its events through the workflow's log, in the transaction of the change they report.

mod artifact;
mod attempt;
mod check;
pub mod control;
mod dag;
mod directive;
mod discussion;
mod graph;
mod member;
mod order;
mod prompt;
mod query;
mod resume;
mod review;
mod site;

use std::collections::BTreeSet;
use std::sync::Arc;

use futures_util::future::join_all;

use attempt::Attempt;
use control::{Control, Live, Stop};

use crate::host::{Host, Receipt};
use crate::protocol::workflow::{
    CancelParams, CancelResponse, Definition, Event, Happening, NodeState, Plan, ResumeParams,
    RunParams, RunResponse, Site, Status, Strategy, WorkflowId,
};
use crate::protocol::{Error, Result, TenantName, Time};
use crate::session::{Audience, Sessions};
use crate::store::{Db, LogId, LogKind, Tx, WorkflowRow};
use crate::tenant::Tenant;

#[derive(Clone)]
pub struct Workflows {
    host: Arc<Host>,
    sessions: Sessions,
    live: Arc<Live<WorkflowId>>,
}

pub struct Started {
    pub response: RunResponse,
    pub log: LogId,
    pub control: Arc<Control>,
}

impl Workflows {
    pub fn new(host: Arc<Host>, sessions: Sessions) -> Self {
        Self {
            host,
            sessions,
            live: Arc::new(Live::new()),
        }
    }

    /// Fails the workflows that an earlier run of the daemon left. The sessions recover first.
    pub async fn recover(&self) -> Result<()> {
        let cut_off = |db: &Db| {
            let rows = db.running_workflows()?.into_iter();
            rows.map(|row| {
                Ok((
                    db.workflow_definition(row.log)?,
                    db.workflow_nodes(row.log)?,
                    row,
                ))
            })
            .collect::<Result<Vec<_>>>()
        };
        let each = self.host.store.read(cut_off).await?.into_iter();
        join_all(each.map(|(definition, states, row)| {
            Attempt::new(self, &row, definition, Audience::Owner).abandon(states)
        }))
        .await;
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
            site: Site {
                project: params.project,
                worktree_key: params.worktree_id,
                branch: params.branch,
            },
            plan: Plan::decode(&plan)?,
            input: params.input,
            policy: params.policy,
            shared: params.shared_context,
        };
        let started = self.start(tenant, definition, Audience::Tenant, receipt);
        Ok(started.await?.response)
    }

    /// Refuses a plan that is not sound, or that names a project that the tenant may not use.
    pub async fn check(&self, tenant: &Tenant, definition: &Definition) -> Result<()> {
        check::check(definition)?;
        let sites = definition.plan.nodes().map(|node| &node.site);
        let projects = sites
            .chain([&definition.site])
            .flat_map(|site| &site.project);
        for project in projects.collect::<BTreeSet<_>>() {
            self.host
                .workspace
                .workdir(&tenant.caller(), project, None)
                .await?;
        }
        Ok(())
    }

    /// Unless the audience is the tenant, the workflow and its sessions are hidden from it.
    pub async fn start(
        &self,
        tenant: &Tenant,
        definition: Definition,
        audience: Audience,
        receipt: Receipt,
    ) -> Result<Started> {
        self.check(tenant, &definition).await?;
        let (this, tenant) = (self.clone(), tenant.name.clone());
        let create = move |tx: &Tx| {
            let (id, visible) = (WorkflowId::mint(), audience == Audience::Tenant);
            let row = WorkflowRow {
                log: tx.create_log(&tenant, LogKind::Workflow, &id, visible)?,
                id,
                tenant,
                status: Status::Running,
                created_at: Time::now(),
            };
            tx.add_workflow(&row, &definition, visible)?;
            let nodes = definition.plan.nodes();
            let states = nodes.map(|node| NodeState::pending(node, 0)).collect();
            let attempt = Attempt::new(&this, &row, definition, audience);
            this.launch(tx, attempt, states, None, receipt)
        };
        self.host.store.write(create).await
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
            let attempt = Attempt::new(&this, &row, definition, Audience::Tenant);
            this.launch(tx, attempt, states, Some(&params.strategy), receipt)
        };
        Ok(self.host.store.write(reopen).await?.response)
    }

    fn launch(
        &self,
        tx: &Tx,
        attempt: Attempt,
        states: Vec<NodeState>,
        resumed_by: Option<&Strategy>,
        receipt: Receipt,
    ) -> Result<Started> {
        if self.host.shutdown.is_cancelled() {
            return Err(Error::shutting_down());
        }
        let queued = resumed_by.map_or(Happening::Queued, |strategy| Happening::Resumed {
            resumed: true,
            strategy,
        });
        let opening: [Event; 2] = [attempt.event(&queued)?, attempt.event(&Happening::Running)?];
        let WorkflowRow {
            log,
            id,
            created_at,
            ..
        } = attempt.row.clone();
        tx.begin_attempt(log, &attempt.definition, &states, opening)?;
        let response = RunResponse {
            workflow_id: id.clone(),
            status: Status::Running,
            created_at,
            resumed: resumed_by.is_some(),
        };
        receipt.save(tx, &response)?;
        let control = Arc::clone(&attempt.control);
        let work = attempt.run(states, receipt);
        self.live
            .spawn(tx, &self.host, (id, Arc::clone(&control)), work);
        Ok(Started {
            response,
            log,
            control,
        })
    }

    /// The answer is the same for a workflow that has ended, and for one that does not exist.
    pub async fn cancel(&self, tenant: &Tenant, params: CancelParams) -> Result<CancelResponse> {
        let viewer = Some(tenant.name.clone());
        self.stop(viewer, &params.workflow_id, params.reason)
            .await?;
        Ok(CancelResponse {
            workflow_id: params.workflow_id,
            status: Status::Cancelled,
        })
    }

    /// Gives the status that the workflow ended with, or nothing for an unknown id.
    pub async fn owner_cancel(&self, id: &WorkflowId) -> Result<Option<CancelResponse>> {
        self.stop(None, id, Some("cancelled by the device's owner".into()))
            .await?;
        Ok(self.row(None, id).await?.map(|row| CancelResponse {
            workflow_id: row.id,
            status: row.status,
        }))
    }

    async fn stop(
        &self,
        viewer: Option<TenantName>,
        id: &WorkflowId,
        reason: Option<String>,
    ) -> Result<()> {
        if let Some(control) = self
            .row(viewer, id)
            .await?
            .and_then(|row| self.live.get(&row.id))
        {
            control.stop(Stop::Cancelled(reason));
            control.ended().await;
        }
        Ok(())
    }

    async fn row(
        &self,
        viewer: Option<TenantName>,
        id: &WorkflowId,
    ) -> Result<Option<WorkflowRow>> {
        let id = id.clone();
        self.host
            .store
            .read(move |db| db.workflow(viewer.as_ref(), &id))
            .await
    }
}

/// Another tenant's workflow, and one that consent hides, are unknown too.
fn find(db: &Db, tenant: &TenantName, id: &WorkflowId) -> Result<WorkflowRow> {
    let row = db.workflow(Some(tenant), id)?;
    row.ok_or_else(|| Error::invalid(format!("there is no workflow {id:.256}")))
}
