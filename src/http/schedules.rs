//! Making a schedule of the owner's.

use axum::Json;
use axum::extract::State;
use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Value, json};

use super::Api;
use super::error::Reply;
use super::extract::Body;
use crate::protocol::schedule::Trigger;

pub async fn create(State(api): State<Api>, Body(schedule): Body<Value>) -> Reply<Box<RawValue>> {
    api.act("schedule.create", schedule).await
}

#[derive(Deserialize)]
pub struct Preview {
    trigger: Trigger,
}

pub async fn preview(State(api): State<Api>, Body(asked): Body<Preview>) -> Reply<Value> {
    let ticks = api.app.work.schedules.next_ticks(&asked.trigger)?;
    Ok(Json(json!({"nextRuns": ticks})))
}
