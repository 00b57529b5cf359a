//! Making a schedule of the owner's.

use axum::Json;
use axum::extract::State;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use serde_json::value::RawValue;

use super::Api;
use super::error::Reply;
use super::extract::Body;
use crate::protocol::Time;
use crate::protocol::schedule::Trigger;

pub async fn create(State(api): State<Api>, Body(schedule): Body<Value>) -> Reply<Box<RawValue>> {
    api.act("schedule.create", schedule).await
}

#[derive(Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Preview {
    trigger: Trigger,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct NextRuns {
    next_runs: Vec<Time>,
}

pub async fn preview(State(api): State<Api>, Body(asked): Body<Preview>) -> Reply<NextRuns> {
    let next_runs = api.app.work.schedules.next_ticks(&asked.trigger)?;
    Ok(Json(NextRuns { next_runs }))
}
