//! Reads a session's transcript as it grows, also across a restart of the daemon.

use bytes::BytesMut;
use futures_util::stream::{self, Stream};
use serde::Deserialize;
use serde_json::Value;

use super::api::{Api, patiently};
use super::failure::{Failure, Result};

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

struct Connection {
    response: reqwest::Response,
    unread: BytesMut,
    /// How much of `unread` is known to hold no newline.
    searched: usize,
    /// The name of the event whose data comes next.
    event: Vec<u8>,
}

#[derive(Deserialize)]
struct StreamError {
    message: String,
}

impl Connection {
    async fn open(api: &Api, session: &str, after: Option<i64>) -> Result<Self> {
        let after = after.map(|pos| pos.to_string());
        let mut query = vec![("sessionId", session)];
        query.extend(after.as_deref().map(|pos| ("after", pos)));
        Ok(Self {
            response: api.stream(&["sessions", "stream"], &query).await?,
            unread: BytesMut::new(),
            searched: 0,
            event: Vec::new(),
        })
    }

    /// The next entry, or none once the session is terminated.
    async fn next(&mut self) -> Result<Option<Value>> {
        loop {
            let line = self.line().await?;
            if let Some(name) = line.strip_prefix(b"event:") {
                self.event = name.trim_ascii().to_vec();
            } else if let Some(data) = line.strip_prefix(b"data:") {
                match &self.event[..] {
                    b"entry" => return Ok(Some(serde_json::from_slice(data)?)),
                    b"end" => return Ok(None),
                    b"error" => {
                        let StreamError { message } = serde_json::from_slice(data)?;
                        return Err(Failure::because(message));
                    }
                    _ => {}
                }
            }
        }
    }

    async fn line(&mut self) -> Result<BytesMut> {
        loop {
            if let Some(at) = memchr::memchr(b'\n', &self.unread[self.searched..]) {
                let end = std::mem::take(&mut self.searched) + at + 1;
                return Ok(self.unread.split_to(end));
            }
            self.searched = self.unread.len();
            let chunk = self.response.chunk().await.ok().flatten();
            self.unread
                .extend_from_slice(&chunk.ok_or(Failure::Disconnected)?);
        }
    }
}
