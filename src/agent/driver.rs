//! The part of an adapter that follows a running agent: plain logic, with no I/O.
//!
//! A driver's whole state is stored with the events that came of it, and only then does anything
//! go to the agent. So after a restart it goes on from the line at which it stood. A stored state
//! must open in later releases: a new field needs `#[serde(default)]`.

use std::convert::Infallible;

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::{AgentError, Command, Event};
use crate::protocol::usage::Usage;
use crate::sys::process::Exit;

pub trait Driver: Serialize + DeserializeOwned + Send + Sync + 'static {
    type Side: Side;

    fn command(&mut self, command: Command, out: &mut Effects<Self>);

    /// A line of the agent's output, which may be anything. An error ends the process.
    fn line(&mut self, line: &str, out: &mut Effects<Self>) -> Result<(), AgentError>;

    fn side_message(
        &mut self,
        _message: <Self::Side as Side>::Message,
        _out: &mut Effects<Self>,
    ) -> Result<(), AgentError> {
        Ok(())
    }

    /// Opens the side channel from nothing but this state, as after a restart.
    fn open_side(&self) -> impl Future<Output = Result<Self::Side, AgentError>> + Send;

    /// The side channel is new, and its requests may have been lost: repeat those still open.
    fn reattached(&mut self, _out: &mut Effects<Self>) {}

    /// See `Conversation::open_usage`.
    fn open_usage(&self) -> Option<Usage> {
        None
    }

    fn exited(&mut self, exit: Exit, _out: &mut Effects<Self>) -> AgentError {
        exit.into()
    }
}

/// A second way to an agent beside its pipes, such as its HTTP API. `()` is none.
pub trait Side: Send + 'static {
    type Message: Send;
    /// May be sent twice, so it must be safe to repeat.
    type Request: Send;

    /// Cancel-safe.
    fn next(&mut self) -> impl Future<Output = Self::Message> + Send;

    /// Starts the request without waiting. Any reply comes out of `next`.
    fn send(&mut self, request: Self::Request);
}

impl Side for () {
    type Message = Infallible;
    type Request = Infallible;

    async fn next(&mut self) -> Infallible {
        std::future::pending().await
    }

    fn send(&mut self, _: Infallible) {}
}

/// What a driver wants done.
pub struct Effects<D: Driver> {
    pub events: Vec<Event>,
    /// For the agent's input, without their newlines.
    pub lines: Vec<String>,
    pub requests: Vec<<D::Side as Side>::Request>,
}

impl<D: Driver> Default for Effects<D> {
    fn default() -> Self {
        Self {
            events: Vec::new(),
            lines: Vec::new(),
            requests: Vec::new(),
        }
    }
}

impl<D: Driver> Effects<D> {
    pub fn emit(&mut self, event: Event) {
        self.events.push(event);
    }

    pub fn write(&mut self, line: String) {
        self.lines.push(line);
    }

    pub fn request(&mut self, request: <D::Side as Side>::Request) {
        self.requests.push(request);
    }
}
