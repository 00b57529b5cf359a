//! The projects of every tenant, registered or not.

use axum::Json;
use axum::extract::State;

use super::Api;
use super::error::Reply;
use crate::protocol::project::Directories;

pub async fn all(State(api): State<Api>) -> Reply<Directories> {
    let projects = api.app.store.read(|db| db.directories()).await?;
    Ok(Json(Directories { projects }))
}
