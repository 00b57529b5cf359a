//! Reads a session's transcript as it grows, also across a restart of the daemon.

use futures_util::stream::{self, Stream};
use serde::Deserialize;
use serde_json::Value;

use super::api::{Api, patiently};
use super::failure::{Failure, Result};
use crate::sys::sse;

/// The entries after the position `after`, each once, until the session is terminated.
pub fn follow(api: &Api, session: &str, after: Option<i64>) -> impl Stream<Item = Result<Value>> {
    stream::try_unfold((None, after), move |(mut open, after)| async move {
        loop {
            let mut connection = match open.take() {
                Some(connection) => connection,
                None => patiently(async || Connection::open(api, session, after).await).await?,
            };
            match connection.next().await {
                Ok(Some(entry)) => {
                    let pos = entry["pos"].as_i64();
                    return Ok(Some((entry, (Some(connection), pos))));
                }
                Err(Failure::Disconnected) => {}
                end => return end.map(|_| None),
            }
        }
    })
}

struct Connection(sse::Reader);

#[derive(Deserialize)]
struct StreamError {
    message: String,
}

impl Connection {
    async fn open(api: &Api, session: &str, after: Option<i64>) -> Result<Self> {
        let after = after.map(|pos| pos.to_string());
        let mut query = vec![("sessionId", session)];
        query.extend(after.as_deref().map(|pos| ("after", pos)));
        let response = api.stream(&["sessions", "stream"], &query).await?;
        Ok(Self(sse::Reader::new(response)))
    }

    /// The next entry, or none once the session is terminated.
    async fn next(&mut self) -> Result<Option<Value>> {
        loop {
            let event = self.0.next().await.ok_or(Failure::Disconnected)?;
            match event.name.as_str() {
                "entry" => return Ok(Some(serde_json::from_str(&event.data)?)),
                "end" => return Ok(None),
                "error" => {
                    let StreamError { message } = serde_json::from_str(&event.data)?;
                    return Err(Failure::because(message));
                }
                _ => {}
            }
        }
    }
}
