//! What a tenant, or the device's owner, can read of workflows.

use std::collections::BTreeSet;

use serde::Serialize;

use super::{Workflows, find};
use crate::protocol::fit::Fitted;
use crate::protocol::owner::Owned;
use crate::protocol::session::EventsResponse;
use crate::protocol::workflow::{
    Definition, Descriptor, EventsParams, ListParams, ListResponse, Overview, WorkflowId,
};
use crate::protocol::{Error, Result, TenantName, fit, params};
use crate::store::{Db, LogId, WorkflowRow};
use crate::tenant::Tenant;

/// The owner's pages need not fit in a frame, but should not grow with the nodes' replies.
const OWNER_PAGE_BYTES: usize = 8 << 20;

impl Workflows {
    /// Texts are cut if the whole would not fit in a frame.
    pub async fn status(&self, tenant: &Tenant, id: WorkflowId) -> Result<Fitted<Descriptor>> {
        let (name, budget) = (tenant.name.clone(), tenant.limits().payload_bytes());
        let read =
            move |db: &Db| Fitted::new(&db.describe_workflow(find(db, &name, &id)?.log)?, budget);
        self.store().read(read).await
    }

    pub async fn list(
        &self,
        tenant: &Tenant,
        filter: ListParams,
    ) -> Result<ListResponse<Fitted<Descriptor>>> {
        let (name, budget) = (tenant.name.clone(), tenant.limits().payload_bytes());
        let describe =
            move |db: &Db, row: &WorkflowRow| Fitted::new(&db.describe_workflow(row.log)?, budget);
        self.store()
            .read(move |db| page(db, Some(&name), &filter, budget, describe))
            .await
    }

    pub async fn events(&self, tenant: &Tenant, asked: EventsParams) -> Result<EventsResponse> {
        let (name, budget) = (tenant.name.clone(), tenant.limits().payload_bytes());
        let limit = params::limit(asked.limit, 200, 1000)?;
        let read = move |db: &Db| {
            let log = find(db, &name, &asked.workflow_id)?.log;
            db.sent_events(log, asked.after_seq, limit, budget)
        };
        self.store().read(read).await
    }

    pub async fn owner_get(&self, id: &WorkflowId) -> Result<Option<Owned<Overview>>> {
        let id = id.clone();
        let read = move |db: &Db| {
            let Some(row) = db.workflow(None, &id)? else {
                return Ok(None);
            };
            let mut found = overview(db, &row)?;
            found.item.reviews = db.past_reviews(row.log)?;
            Ok(Some(found))
        };
        self.store().read(read).await
    }

    pub async fn owner_list(
        &self,
        limit: Option<u32>,
        cursor: Option<String>,
    ) -> Result<ListResponse<Owned<Overview>>> {
        let filter = ListParams {
            limit,
            cursor,
            ..ListParams::default()
        };
        self.store()
            .read(move |db| page(db, None, &filter, OWNER_PAGE_BYTES, overview))
            .await
    }
}

fn overview(db: &Db, row: &WorkflowRow) -> Result<Owned<Overview>> {
    let Definition { location, plan, .. } = db.workflow_definition(row.log)?;
    let projects: BTreeSet<_> = plan
        .nodes()
        .filter_map(|node| node.location.project.as_ref().or(location.project.as_ref()))
        .collect();
    let project_dirs = projects.into_iter().map(|key| db.project_dir(key));
    let item = Overview {
        project_dirs: project_dirs.collect::<Result<_>>()?,
        workflow: db.describe_workflow(row.log)?,
        edges: plan.edges(),
        reviews: Vec::new(),
    };
    Ok(Owned {
        tenant: row.tenant.clone(),
        item,
    })
}

/// A page ends at the limit, or before the workflow that would take it past `budget` bytes.
fn page<T: Serialize>(
    db: &Db,
    viewer: Option<&TenantName>,
    filter: &ListParams,
    budget: usize,
    describe: impl Fn(&Db, &WorkflowRow) -> Result<T>,
) -> Result<ListResponse<T>> {
    let limit = params::limit(filter.limit, 50, 100)?;
    let before = filter.cursor.as_deref().map_or(Ok(i64::MAX), str::parse);
    let before = before.map_err(|_| Error::invalid("cursor is not one that a list gave"))?;
    let rows = db.workflows(viewer, filter, LogId(before), limit + 1)?;
    let (mut workflows, mut used) = (Vec::new(), 0);
    for row in rows.iter().take(limit as usize) {
        let workflow = describe(db, row)?;
        used += fit::json_len(&workflow) + ",".len();
        if used > budget && !workflows.is_empty() {
            break;
        }
        workflows.push(workflow);
    }
    let (shown, rest) = rows.split_at(workflows.len());
    let last = shown.last().filter(|_| !rest.is_empty());
    let next_cursor = last.map(|row| row.log.0.to_string());
    Ok(ListResponse {
        workflows,
        next_cursor,
    })
}
