//! `/api/notifications`

use axum::Json;
use axum::extract::State;
use axum::response::{NoContent, Response};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use serde_json::value::RawValue;

use super::Api;
use super::error::{Created, Reply, Result};
use super::extract::{Body, Id, Page, Query};
use super::sse::Subscriber;
use crate::protocol::notification::Notification;

#[derive(Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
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
    Ok(Json(
        api.app
            .notifications
            .before(before, filter.unread_only, limit)
            .await?,
    ))
}

pub async fn post(
    State(api): State<Api>,
    Body(draft): Body<Value>,
) -> Result<Created<Json<Box<RawValue>>>> {
    Ok(Created(api.act("notification.post", draft).await?))
}

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Unread {
    count: i64,
}

pub async fn unread_count(State(api): State<Api>) -> Reply<Unread> {
    let count = api.app.notifications.count_unread().await?;
    Ok(Json(Unread { count }))
}

pub async fn read(State(api): State<Api>, Id(id): Id<i64>) -> Reply<Notification> {
    Ok(Json(api.app.notifications.mark_read(id).await?))
}

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Marked {
    marked: usize,
}

pub async fn read_all(State(api): State<Api>) -> Reply<Marked> {
    let marked = api.app.notifications.mark_all_read().await?;
    Ok(Json(Marked { marked }))
}

pub async fn delete(State(api): State<Api>, Id(id): Id<i64>) -> Result<NoContent> {
    api.app.notifications.delete(id).await?;
    Ok(NoContent)
}

pub async fn stream(State(api): State<Api>, subscriber: Subscriber) -> Result<Response> {
    // Before the response, so that a client that has seen `: connected` misses nothing.
    let mut subscription = api.app.notifications.subscribe().await?;
    Ok(subscriber.serve(async move |events| {
        loop {
            for item in subscription.next().await? {
                events.send("notification", item).await?;
            }
        }
    }))
}
