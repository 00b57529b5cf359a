//! Reads a stream of server-sent events.

use std::io;

use futures_util::stream::BoxStream;
use futures_util::{StreamExt, TryStreamExt};
use tokio_util::codec::{FramedRead, LinesCodec, LinesCodecError};
use tokio_util::io::StreamReader;

const MAX_EVENT_BYTES: usize = 64 << 20;

#[derive(Debug, Default, PartialEq)]
pub struct Event {
    /// Empty if the server gave none.
    pub name: String,
    pub data: String,
}

pub struct Reader {
    lines: BoxStream<'static, Result<String, LinesCodecError>>,
    partial: Event,
}

impl Reader {
    pub fn new(response: reqwest::Response) -> Self {
        let body = StreamReader::new(response.bytes_stream().map_err(io::Error::other));
        let codec = LinesCodec::new_with_max_length(MAX_EVENT_BYTES);
        Self {
            lines: FramedRead::new(body, codec).boxed(),
            partial: Event::default(),
        }
    }

    /// `None` once the stream has ended or broken. Cancel-safe.
    pub async fn next(&mut self) -> Option<Event> {
        while self.partial.data.len() <= MAX_EVENT_BYTES {
            let line = self.lines.next().await?.ok()?;
            let (field, value) = line.split_once(':').unwrap_or((&line, ""));
            let value = value.strip_prefix(' ').unwrap_or(value);
            match field {
                "event" => self.partial.name = value.into(),
                "data" => self.partial.data.extend([value, "\n"]),
                _ if line.is_empty() => {
                    let mut event = std::mem::take(&mut self.partial);
                    if event.data.pop().is_some() {
                        return Some(event);
                    }
                }
                _ => {}
            }
        }
        None
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn only_whole_events_with_data_come_out() {
        let body = ": ping\n\nevent: a\r\ndata: 1\r\ndata:2\r\n\r\nid: 7\ndata:\n\ndata: cut\n";
        let mut reader = Reader::new(http::Response::new(body).into());
        for (name, data) in [("a", "1\n2"), ("", "")] {
            let (name, data) = (name.into(), data.into());
            assert_eq!(reader.next().await, Some(Event { name, data }));
        }
        assert_eq!(reader.next().await, None);
    }
}
