//! `/api/sessions`: the sessions of every tenant, with their transcripts, usage and rules.

use axum::Json;
use axum::extract::State;
use axum::response::Response;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use super::Api;
use super::error::{Reply, Result};
use super::extract::{Id, Page, Query};
use super::owner::Whose;
use super::sse::{Resume, Subscriber};
use crate::protocol::changes::ChangesResponse;
use crate::protocol::input::QueueResponse;
use crate::protocol::owner::{Session, Sessions, Transcript};
use crate::protocol::rule::Rules;
use crate::protocol::session::Status;
use crate::protocol::{Error, SessionId, TenantName, TurnId, usage};
use crate::session::{SessionFilter, SessionOrder, Side, Stored};

const TRANSCRIPT_PAGE: u32 = 200;

#[derive(Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct Filter {
    tenant: Option<TenantName>,
    status: Option<Status>,
    project_dir: Option<String>,
    q: Option<String>,
    order: Option<Order>,
}

#[derive(Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
enum Order {
    Created,
    Activity,
}

pub async fn list(
    State(api): State<Api>,
    Query(page): Query<Page<String>>,
    Query(filter): Query<Filter>,
) -> Reply<Sessions> {
    let filter = SessionFilter {
        tenant: filter.tenant,
        status: filter.status,
        project_dir: filter.project_dir,
        search: filter.q,
        order: match filter.order {
            Some(Order::Activity) => SessionOrder::LatestActivity,
            Some(Order::Created) | None => SessionOrder::Newest,
        },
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
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct OfTurn {
    turn_id: Option<TurnId>,
}

pub async fn changes(
    State(api): State<Api>,
    Id(id): Id<SessionId>,
    Query(of): Query<OfTurn>,
) -> Reply<ChangesResponse> {
    Ok(Json(
        api.app.sessions.get(&id).await?.changes(of.turn_id).await?,
    ))
}

pub async fn queue(
    State(api): State<Api>,
    Id(id): Id<SessionId>,
    Query(page): Query<Page<String>>,
) -> Reply<QueueResponse> {
    let size = page.size()?;
    Ok(Json(
        api.app
            .sessions
            .get(&id)
            .await?
            .queue(page.cursor, Some(size))
            .await?,
    ))
}

pub async fn usage(
    State(api): State<Api>,
    Query(whose): Query<Whose>,
    Query(params): Query<usage::GetParams>,
) -> Reply<usage::GetResponse> {
    Ok(Json(
        api.app
            .sessions
            .usage(whose.tenant, params, usize::MAX)
            .await?,
    ))
}

pub async fn rules(State(api): State<Api>) -> Reply<Rules> {
    Ok(Json(api.app.sessions.rules().await?))
}

#[derive(Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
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
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct Which {
    session_id: SessionId,
}

/// The session is terminated, and no entry is left.
#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct End {}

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
        events.send("end", End {}).await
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
