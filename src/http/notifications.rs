//! `/api/notifications`

use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;
use axum::response::Response;
use serde::Deserialize;
use serde_json::{Value, json};

use super::Api;
use super::error::{HttpError, Reply, Result};
use super::extract::{Body, Id, Page, Query};
use super::sse::Subscriber;
use crate::protocol::notification::{Draft, Notification};

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Filter {
    #[serde(default)]
    unread_only: bool,
    before: Option<i64>,
}

pub async fn list(
    State(api): State<Api>,
    Query(page): Query<Page>,
    Query(filter): Query<Filter>,
) -> Reply<Vec<Notification>> {
    let (before, limit) = (filter.before.unwrap_or(i64::MAX), page.size()?);
    let items = api
        .store()
        .read(move |db| db.notifications_before(before, filter.unread_only, limit));
    Ok(Json(items.await?))
}

pub async fn post(
    State(api): State<Api>,
    Body(draft): Body<Draft>,
) -> Result<(StatusCode, Json<Notification>)> {
    Ok((
        StatusCode::CREATED,
        Json(api.notifications.post(draft).await?),
    ))
}

pub async fn unread_count(State(api): State<Api>) -> Reply<Value> {
    let count = api.store().read(|db| db.unread_notifications()).await?;
    Ok(Json(json!({"count": count})))
}

pub async fn read(State(api): State<Api>, Id(id): Id<i64>) -> Reply<Notification> {
    let item = api
        .store()
        .write(move |tx| tx.read_notification(id))
        .await?;
    item.map(Json).ok_or_else(|| unknown(id))
}

pub async fn read_all(State(api): State<Api>) -> Reply<Value> {
    let marked = api.store().write(|tx| tx.read_all_notifications()).await?;
    Ok(Json(json!({"marked": marked})))
}

pub async fn delete(State(api): State<Api>, Id(id): Id<i64>) -> Result<StatusCode> {
    let existed = api
        .store()
        .write(move |tx| tx.delete_notification(id))
        .await?;
    existed
        .then_some(StatusCode::NO_CONTENT)
        .ok_or_else(|| unknown(id))
}

pub async fn stream(State(api): State<Api>, subscriber: Subscriber) -> Result<Response> {
    // Before the response, so that a client that has seen `: connected` misses nothing.
    let mut subscription = api.notifications.subscribe().await?;
    Ok(subscriber.serve(async move |events| {
        loop {
            for item in subscription.next().await? {
                events.send("notification", item).await?;
            }
        }
    }))
}

fn unknown(id: i64) -> HttpError {
    HttpError::not_found(format!("notification {id}"))
}
