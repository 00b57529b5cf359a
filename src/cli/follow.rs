//! Reads a session's transcript as it grows, also across a restart of the daemon.

use futures_util::stream::{self, Stream};
use serde_json::Value;

use super::api::{Api, patiently};
use super::failure::{Failure, Result};
use crate::sys::sse;

/// The entries after the position `after`, each once, until the session is terminated.
pub fn follow(api: &Api, session: &str, after: Option<i64>) -> impl Stream<Item = Result<Value>> {
    stream::try_unfold((None, after), move |(mut connected, after)| async move {
        loop {
            let mut events = match connected.take() {
                Some(events) => events,
                None => patiently(async || connect(api, session, after).await).await?,
            };
            while let Some(sse::Event { name, data }) = events.next().await {
                let data: Value = serde_json::from_str(&data)?;
                match &*name {
                    "entry" => {
                        let pos = data["pos"].as_i64();
                        return Ok(Some((data, (Some(events), pos))));
                    }
                    "end" => return Ok(None),
                    "error" => {
                        return Err(Failure::because(
                            data["message"].as_str().unwrap_or_default(),
                        ));
                    }
                    _ => {}
                }
            }
        }
    })
}

async fn connect(api: &Api, session: &str, after: Option<i64>) -> Result<sse::Reader> {
    let after = after.map(|pos| pos.to_string());
    let mut query = vec![("sessionId", session)];
    query.extend(after.as_deref().map(|pos| ("after", pos)));
    let response = api.stream(&["sessions", "stream"], &query).await?;
    Ok(sse::Reader::new(response))
}
