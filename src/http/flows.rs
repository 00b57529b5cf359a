//! `/api/workflows` and `/api/schedules`, of every tenant.

use axum::Json;
use axum::extract::State;

use super::Api;
use super::error::Reply;
use super::extract::{Id, Page, Query};
use crate::protocol::Error;
use crate::protocol::owner::Owned;
use crate::protocol::schedule::{self, OfTenant, RunsResponse, ScheduleId, ScheduledRun};
use crate::protocol::workflow::{ListResponse, Overview, WorkflowId};

pub async fn workflows(
    State(api): State<Api>,
    Query(page): Query<Page<String>>,
) -> Reply<ListResponse<Owned<Overview>>> {
    let size = page.size()?;
    Ok(Json(
        api.app
            .work
            .workflows
            .owner_list(Some(size), page.cursor)
            .await?,
    ))
}

pub async fn workflow(State(api): State<Api>, Id(id): Id<WorkflowId>) -> Reply<Owned<Overview>> {
    found(
        api.app.work.workflows.owner_get(&id).await?,
        "workflow",
        &id,
    )
}

pub async fn schedules(
    State(api): State<Api>,
) -> Reply<schedule::ListResponse<schedule::Overview>> {
    Ok(Json(api.app.work.schedules.owner_list().await?))
}

pub async fn runs(
    State(api): State<Api>,
    Id(id): Id<ScheduleId>,
    Query(page): Query<Page>,
) -> Reply<RunsResponse<OfTenant<ScheduledRun>>> {
    found(
        api.app
            .work
            .schedules
            .owner_runs(&id, Some(page.size()?))
            .await?,
        "schedule",
        &id,
    )
}

fn found<T>(answer: Option<T>, kind: &str, id: &str) -> Reply<T> {
    answer
        .map(Json)
        .ok_or_else(|| Error::not_found(format!("{kind} {id}")).into())
}
