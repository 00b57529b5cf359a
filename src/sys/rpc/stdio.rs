//! A JSON-RPC peer on a child's pipes, one message a line.

use std::collections::VecDeque;

use serde::Serialize;
use serde_json::Value;

use super::{Message, RpcError};
use crate::sys::process::{Child, Exit, Line};

/// How many messages may arrive while `call` waits. Only a replay of history sends more.
const MAX_SET_ASIDE: usize = 4096;
const MAX_SET_ASIDE_BYTES: usize = 16 << 20;

#[derive(Debug)]
pub enum Incoming {
    Request {
        id: Value,
        method: String,
        params: Value,
    },
    Notification {
        method: String,
        params: Value,
    },
    Response {
        id: u64,
        outcome: Result<Value, RpcError>,
    },
    /// A line of this many bytes was too long to read.
    Skipped(usize),
}

pub struct Peer {
    child: Child,
    last_id: u64,
    /// Each with the memory that it takes.
    set_aside: VecDeque<(Incoming, usize)>,
}

impl Peer {
    pub fn new(child: Child) -> Self {
        Self {
            child,
            last_id: 0,
            set_aside: VecDeque::new(),
        }
    }

    /// Sends a request and returns its id.
    pub fn request(&mut self, method: &str, params: &impl Serialize) -> u64 {
        self.last_id += 1;
        self.child
            .write_line(super::request(self.last_id, method, params));
        self.last_id
    }

    /// Sends a request and waits for its response. What arrives meanwhile is set aside.
    pub async fn call(
        &mut self,
        method: &str,
        params: &impl Serialize,
    ) -> Result<Result<Value, RpcError>, Exit> {
        let awaited = self.request(method, params);
        loop {
            match self.read().await? {
                (Incoming::Response { id, outcome }, _) if id == awaited => return Ok(outcome),
                other => self.put_aside(other),
            }
        }
    }

    /// Waits for a message, which stays set aside. None if the process is gone. Cancel-safe.
    pub async fn peek(&mut self, wanted: impl Fn(&Incoming) -> bool) -> Option<&Incoming> {
        while !self.set_aside.iter().any(|(it, _)| wanted(it)) {
            let next = self.read().await.ok()?;
            self.put_aside(next);
        }
        self.set_aside
            .iter()
            .map(|(it, _)| it)
            .find(|it| wanted(it))
    }

    fn put_aside(&mut self, incoming: (Incoming, usize)) {
        self.set_aside.push_back(incoming);
        while self.set_aside.len() > MAX_SET_ASIDE
            || self.set_aside.iter().map(|(_, bytes)| bytes).sum::<usize>() > MAX_SET_ASIDE_BYTES
        {
            self.set_aside.pop_front();
        }
    }

    /// Drops the rest of what arrived during earlier calls.
    pub fn retain_set_aside(&mut self, keep: impl Fn(&Incoming) -> bool) {
        self.set_aside.retain(|(it, _)| keep(it));
    }

    /// Ends the handshake: gives the child, the last request id, and what `call` set aside.
    pub fn into_parts(self) -> (Child, u64, Vec<Incoming>) {
        let early = self.set_aside.into_iter().map(|(it, _)| it);
        (self.child, self.last_id, early.collect())
    }

    pub fn notify(&mut self, method: &str, params: &impl Serialize) {
        self.child.write_line(super::notification(method, params));
    }

    async fn read(&mut self) -> Result<(Incoming, usize), Exit> {
        loop {
            match self.child.next_line().await? {
                Line::Skipped(bytes) => return Ok((Incoming::Skipped(bytes), 0)),
                Line::Text(line) => match Incoming::parse(&line) {
                    Some(incoming) => {
                        return Ok((incoming, line.len() + super::tree_bytes(line.as_bytes())));
                    }
                    None => tracing::debug!(
                        line = crate::protocol::fit::prefix(&line, 200),
                        "ignored output"
                    ),
                },
            }
        }
    }
}

impl Incoming {
    /// None for a line that is no JSON-RPC message.
    pub fn parse(line: &str) -> Option<Self> {
        owned(&super::well_formed(line))
    }
}

fn owned(line: &str) -> Option<Incoming> {
    let value =
        |raw: &serde_json::value::RawValue| serde_json::from_str(raw.get()).unwrap_or_default();
    Some(match super::parse(line).ok()? {
        Message::Request { id, method, params } => Incoming::Request {
            id,
            method: method.into(),
            params: value(params),
        },
        Message::Notification { method, params } => Incoming::Notification {
            method: method.into(),
            params: value(params),
        },
        Message::Response { id, outcome } => Incoming::Response {
            id: id.as_u64()?,
            outcome: outcome.map(value),
        },
    })
}
