//! A conversation that a driver holds with a process under a keeper.

use std::time::Duration;

use futures_util::future::{BoxFuture, OptionFuture};

use super::driver::{Driver, Effects, Side};
use super::{AgentError, Command, Conversation, DriverState, Event, Launched};
use crate::protocol::fit;
use crate::protocol::usage::Usage;
use crate::sys::process::{Child, Exit, Line};
use crate::sys::rpc::aside_if_large;

/// The most that one commit takes from one session.
const LINES_AT_ONCE: usize = 256;
const OPEN_SIDE_WITHIN: Duration = Duration::from_secs(20);
/// How much an agent can make us hold: its open calls and requests.
const MAX_HELD_BYTES: usize = 32 << 20;
/// What is held is measured after so much output, or a quarter of its own size if that is more.
const MEASURE_AFTER_BYTES: usize = 256 << 10;
/// What a side channel's message counts as towards that.
const SIDE_MESSAGE_BYTES: usize = 16 << 10;

struct Driven<D: Driver> {
    driver: D,
    out: Effects<D>,
    child: Child,
    /// None if the process had exited before we came back to it.
    side: Option<D::Side>,
    /// The size of the last prompt and of what steers it, which may be held too.
    prompt_bytes: usize,
    bytes_until_measure: usize,
}

/// Runs a driver on a started process. `out` is what its handshake left to do.
pub async fn drive<D: Driver>(driver: D, out: Effects<D>, mut child: Child) -> Launched {
    child.hold().await;
    let too_slow = |_| AgentError::Other("the agent's side channel does not answer".into());
    let side = match child.has_exited() {
        true => None,
        false => Some(
            tokio::time::timeout(OPEN_SIDE_WITHIN, driver.open_side())
                .await
                .map_err(too_slow)??,
        ),
    };
    // After a restart, all that is held may be a prompt.
    let prompt_bytes = fit::json_len(&driver);
    let mut driven = Driven {
        driver,
        out,
        child,
        side,
        prompt_bytes,
        bytes_until_measure: MEASURE_AFTER_BYTES,
    };
    driven.queue_lines();
    Ok(Box::new(driven))
}

/// Goes on with the process of an earlier daemon.
pub async fn reattach<D: Driver>(state: &DriverState, child: Child) -> Launched {
    let unreadable =
        |error| AgentError::Other(format!("the agent's stored state cannot be read: {error}"));
    let mut driver: D = serde_json::from_str(state.0.get()).map_err(unreadable)?;
    let mut out = Effects::default();
    driver.reattached(&mut out);
    drive(driver, out, child).await
}

impl<D: Driver> Driven<D> {
    fn queue_lines(&mut self) {
        (self.out.lines.drain(..)).for_each(|line| self.child.write_line(line));
    }

    fn follow_line(&mut self, line: &str) -> Result<(), AgentError> {
        self.driver.line(line, &mut self.out)?;
        self.check_held(line.len())
    }

    fn check_held(&mut self, bytes_read: usize) -> Result<(), AgentError> {
        self.bytes_until_measure = self.bytes_until_measure.saturating_sub(bytes_read);
        if self.bytes_until_measure > 0 {
            return Ok(());
        }
        let held = fit::json_len(&self.driver);
        self.bytes_until_measure = MEASURE_AFTER_BYTES.max(held / 4);
        if held > MAX_HELD_BYTES + self.prompt_bytes {
            return Err(AgentError::Other(format!(
                "the agent's open calls and requests passed the limit of {} MiB",
                MAX_HELD_BYTES >> 20
            )));
        }
        Ok(())
    }

    /// Follows `first`, and the lines that have come with it.
    fn follow(&mut self, first: Result<Line, Exit>) -> Result<(), AgentError> {
        let mut first = Some(first);
        for _ in 0..LINES_AT_ONCE {
            let Some(line) = first.take().or_else(|| self.child.next_if_ready()) else {
                break;
            };
            match line {
                Ok(Line::Text(line)) => aside_if_large(line.len(), || self.follow_line(&line))?,
                Ok(Line::Skipped(bytes)) => self.out.emit(Event::skipped_line(bytes)),
                Err(exit) => return Err(self.driver.exited(exit, &mut self.out)),
            }
        }
        Ok(())
    }
}

impl<D: Driver> Conversation for Driven<D> {
    fn send(&mut self, command: Command) {
        // Escapes make text longer.
        match &command {
            Command::Prompt(prompt) => {
                let images: usize = prompt.images.iter().map(|image| image.base64.len()).sum();
                self.prompt_bytes = images + 2 * prompt.text.len();
            }
            Command::Steer { text, .. } => self.prompt_bytes += 2 * text.len(),
            _ => {}
        }
        self.driver.command(command, &mut self.out);
        self.queue_lines();
    }

    fn events(&mut self) -> &mut Vec<Event> {
        &mut self.out.events
    }

    fn receive(&mut self) -> BoxFuture<'_, Result<(), AgentError>> {
        Box::pin(async {
            let side = OptionFuture::from(self.side.as_mut().map(Side::next));
            let followed = tokio::select! {
                biased;
                line = self.child.next_line() => self.follow(line),
                Some(message) = side => (self.driver.side_message(message, &mut self.out))
                    .and_then(|()| self.check_held(SIDE_MESSAGE_BYTES)),
            };
            self.queue_lines();
            followed
        })
    }

    fn awaits_release(&self) -> bool {
        self.child.awaits_release() || !self.out.requests.is_empty()
    }

    fn release(&mut self) {
        self.child.release();
        for request in self.out.requests.drain(..) {
            if let Some(side) = &mut self.side {
                side.send(request);
            }
        }
    }

    fn state(&self) -> Option<DriverState> {
        let state = serde_json::value::to_raw_value(&self.driver);
        let unstorable = |error: &_| tracing::error!(%error, "the agent's state cannot be stored");
        state.inspect_err(unstorable).ok().map(DriverState)
    }

    fn open_usage(&self) -> Option<Usage> {
        self.driver.open_usage()
    }

    fn child(&mut self) -> Option<&mut Child> {
        Some(&mut self.child)
    }

    fn close(self: Box<Self>) -> BoxFuture<'static, ()> {
        Box::pin(self.child.stop())
    }
}
