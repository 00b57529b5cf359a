//! `/api.app.notifications`

use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use serde::Deserialize;
use serde_json::{Value, json};

use super::Api;
use super::error::{Reply, Result};
use super::extract::{Body, Id, Page, Query};
use super::sse::Subscriber;
use crate::protocol::notification::Notification;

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
    Ok(Json(
        api.app
            .notifications
            .before(before, filter.unread_only, limit)
            .await?,
    ))
}

pub async fn post(State(api): State<Api>, Body(draft): Body<Value>) -> Result<impl IntoResponse> {
    Ok((
        StatusCode::CREATED,
        api.act("notification.post", draft).await?,
    ))
}

pub async fn unread_count(State(api): State<Api>) -> Reply<Value> {
    Ok(Json(
        json!({"count": api.app.notifications.count_unread().await?}),
    ))
}

pub async fn read(State(api): State<Api>, Id(id): Id<i64>) -> Reply<Notification> {
    Ok(Json(api.app.notifications.mark_read(id).await?))
}

pub async fn read_all(State(api): State<Api>) -> Reply<Value> {
    Ok(Json(
        json!({"marked": api.app.notifications.mark_all_read().await?}),
    ))
}

pub async fn delete(State(api): State<Api>, Id(id): Id<i64>) -> Result<StatusCode> {
    api.app.notifications.delete(id).await?;
    Ok(StatusCode::NO_CONTENT)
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
