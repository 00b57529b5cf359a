//! `/api/sessions`: the sessions of every tenant, and their transcripts.

use axum::Json;
use axum::extract::State;
use axum::response::Response;
use serde::Deserialize;
use serde_json::json;
use serde_json::value::RawValue;

use super::Api;
use super::error::{Reply, Result};
use super::extract::{Id, Page, Query};
use super::sse::{Resume, Subscriber};
use crate::protocol::owner::{Session, Sessions, Transcript};
use crate::protocol::session::Status;
use crate::protocol::{Error, SessionId, TenantName};
use crate::session::{SessionFilter, Side, Stored};

const TRANSCRIPT_PAGE: u32 = 200;

#[derive(Deserialize)]
pub struct Filter {
    tenant: Option<TenantName>,
    status: Option<Status>,
}

pub async fn list(
    State(api): State<Api>,
    Query(page): Query<Page<String>>,
    Query(filter): Query<Filter>,
) -> Reply<Sessions> {
    let filter = SessionFilter {
        tenant: filter.tenant,
        status: filter.status,
        newest_first: true,
        ..SessionFilter::default()
    };
    let listed = api
        .app
        .sessions
        .list(filter, page.cursor.as_deref(), page.size()?, usize::MAX);
    Ok(Json(listed.await?))
}

pub async fn get(State(api): State<Api>, Id(id): Id<SessionId>) -> Reply<Session> {
    Ok(Json(api.app.sessions.get(&id).await?.view().await?))
}

#[derive(Deserialize)]
pub struct Span {
    after: Option<i64>,
    before: Option<String>,
}

impl Span {
    fn side(self) -> Result<Side, Error> {
        match (self.after, self.before.as_deref()) {
            (after, None) => Ok(Side::After(after.unwrap_or(0))),
            (None, Some("end")) => Ok(Side::Before(i64::MAX)),
            (None, Some(pos)) => pos
                .parse()
                .map(Side::Before)
                .map_err(|_| Error::invalid("before: must be a position, or `end`")),
            (Some(_), Some(_)) => Err(Error::invalid("give `after` or `before`, not both")),
        }
    }
}

pub async fn transcript(
    State(api): State<Api>,
    Id(id): Id<SessionId>,
    Query(page): Query<Page>,
    Query(span): Query<Span>,
) -> Reply<Transcript<Box<RawValue>>> {
    let (side, size) = (span.side()?, page.size_or(TRANSCRIPT_PAGE)?);
    let (entries, more) = api
        .app
        .sessions
        .get(&id)
        .await?
        .transcript(side, size)
        .await?;
    let entries = entries
        .iter()
        .map(|entry| RawValue::from_string(positioned(entry)));
    let entries = entries.collect::<Result<_, _>>().map_err(Error::from)?;
    Ok(Json(Transcript { entries, more }))
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Which {
    session_id: SessionId,
}

pub async fn stream(
    State(api): State<Api>,
    subscriber: Subscriber,
    Query(which): Query<Which>,
    Resume(after): Resume,
) -> Response {
    subscriber.serve(async move |events| {
        let mut transcript = api.app.sessions.get(&which.session_id).await?.follow(after);
        while let Some(page) = transcript.next().await? {
            for entry in page.iter().filter(|entry| !entry.is_repeat()) {
                events
                    .send_at(entry.pos, "entry", &positioned(entry))
                    .await?;
            }
        }
        events.send("end", json!({})).await
    })
}

/// The stored object, with `pos` as its first member.
fn positioned(entry: &Stored) -> String {
    format!(
        "{{\"pos\":{},{}",
        entry.pos,
        entry.body.trim_start_matches('{')
    )
}
