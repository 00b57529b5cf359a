//! `/api/agent`: runs that plan, then execute.

use axum::Json;
use axum::extract::State;
use axum::response::Response;
use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Map, Value, json};

use super::Api;
use super::error::Reply;
use super::extract::{Body, Id, Page, Query};
use super::sse::{Resume, Subscriber};
use crate::protocol::plan::{GateId, PlanRunId, PlanRunReport, PlanRunsPage};

pub async fn start(State(api): State<Api>, Body(run): Body<Value>) -> Reply<Box<RawValue>> {
    api.act("plan.run", run).await
}

pub async fn list(State(api): State<Api>, Query(page): Query<Page>) -> Reply<PlanRunsPage> {
    Ok(Json(
        api.app.work.plans.list(page.cursor, page.size()?).await?,
    ))
}

pub async fn get(State(api): State<Api>, Id(id): Id<PlanRunId>) -> Reply<PlanRunReport> {
    Ok(Json(api.app.work.plans.get(id).await?))
}

#[derive(Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct WhichGate {
    gate_id: Option<GateId>,
}

pub async fn approve(
    State(api): State<Api>,
    Id(id): Id<PlanRunId>,
    Query(which): Query<WhichGate>,
    Body(mut edited): Body<Map<String, Value>>,
) -> Reply<Box<RawValue>> {
    let request_id = edited.remove("clientRequestId");
    let params = json!({"runId": id, "gateId": which.gate_id, "edited": edited, "clientRequestId": request_id});
    api.act("plan.approve", params).await
}

#[derive(Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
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
