//! `/api/agent`: runs that plan, then execute.

use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;
use axum::response::Response;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use super::Api;
use super::error::{HttpError, Reply};
use super::extract::{Body, Id, Page, Query};
use super::sse::{Resume, Subscriber};
use crate::protocol::plan::{
    GateId, Plan, PlanRunConfig, PlanRunId, PlanRunReport, PlanRunStatus, PlanRunsPage,
};
use crate::protocol::{AgentId, params};
use crate::work::plan::PlanError;

#[derive(Deserialize)]
pub struct RunRequest {
    goal: String,
    #[serde(default)]
    config: PlanRunConfig,
    workflow: Option<Plan>,
    agent: Option<AgentId>,
    model: Option<String>,
    project: Option<String>,
}

pub async fn start(State(api): State<Api>, Body(run): Body<RunRequest>) -> Reply<Value> {
    let session = api
        .new_session("run", run.agent, run.model, run.project)
        .await?;
    let id = api
        .app
        .work
        .plans
        .start(run.goal, run.config, run.workflow, session)
        .await?;
    Ok(Json(json!({"runId": id})))
}

pub async fn list(State(api): State<Api>, Query(page): Query<Page>) -> Reply<PlanRunsPage> {
    Ok(Json(
        api.app.work.plans.list(page.cursor, page.size()?).await?,
    ))
}

pub async fn get(State(api): State<Api>, Id(id): Id<PlanRunId>) -> Reply<PlanRunReport> {
    Ok(Json(api.app.work.plans.get(id).await?))
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Steered {
    ok: bool,
    run_id: PlanRunId,
    status: PlanRunStatus,
}

fn steered(run_id: PlanRunId, status: PlanRunStatus) -> Reply<Steered> {
    Ok(Json(Steered {
        ok: true,
        run_id,
        status,
    }))
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct WhichGate {
    gate_id: Option<GateId>,
}

pub async fn approve(
    State(api): State<Api>,
    Id(id): Id<PlanRunId>,
    Query(which): Query<WhichGate>,
    Body(body): Body<Map<String, Value>>,
) -> Reply<Steered> {
    let edited = (!body.is_empty())
        .then(|| params::decode(body.into()))
        .transpose()?;
    steered(
        id.clone(),
        api.app
            .work
            .plans
            .approve(id, which.gate_id, edited)
            .await?,
    )
}

pub async fn cancel(State(api): State<Api>, Id(id): Id<PlanRunId>) -> Reply<Steered> {
    steered(id.clone(), api.app.work.plans.cancel(id).await?)
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct WhichRun {
    run_id: PlanRunId,
}

pub async fn stream(
    State(api): State<Api>,
    subscriber: Subscriber,
    Query(which): Query<WhichRun>,
    Resume(after): Resume,
) -> Response {
    subscriber.serve(async move |events| {
        let mut log = api.app.work.plans.events(which.run_id, after).await?;
        while let Some(page) = log.next().await? {
            for entry in page {
                events.send_at(entry.pos, &entry.kind, &entry.body).await?;
            }
        }
        Ok(())
    })
}

impl From<PlanError> for HttpError {
    fn from(error: PlanError) -> Self {
        match error {
            PlanError::Unknown(_) => Self::new(StatusCode::NOT_FOUND, error),
            PlanError::NoGate | PlanError::OtherGate(_) => Self::new(StatusCode::CONFLICT, error),
            PlanError::Other(error) => error.into(),
        }
    }
}
