//! What the driver cannot do itself: keep time, and read the files of commands.

use std::time::Duration;

use futures_util::future::BoxFuture;
use futures_util::{FutureExt, TryFutureExt};

use crate::agent::InputId;
use crate::agent::adapters::blocking;
use crate::agent::adapters::claude::commands::{Listed, Places, Safety};
use crate::agent::driver::Side;
use crate::protocol::input::AgentCommand;

/// Each replaces the last of its kind.
pub enum Request {
    SetTimer(Duration),
    ListCommands(Places, Vec<Listed>),
    /// The command of the prompt with this id.
    JudgeCommand(Places, InputId, Listed),
}

#[derive(Clone, Debug)]
pub enum Message {
    TimerExpired,
    Commands(Vec<AgentCommand>),
    Judged(InputId, Safety),
}

/// A job for each kind of request.
#[derive(Default)]
pub struct Jobs([Option<BoxFuture<'static, Message>>; 3]);

impl Side for Jobs {
    type Message = Message;
    type Request = Request;

    async fn next(&mut self) -> Message {
        std::future::poll_fn(|context| {
            for slot in &mut self.0 {
                if let Some(done) = slot.as_mut().map(|job| job.poll_unpin(context))
                    && done.is_ready()
                {
                    *slot = None;
                    return done;
                }
            }
            std::task::Poll::Pending
        })
        .await
    }

    fn send(&mut self, request: Request) {
        let [timer, listing, judging] = &mut self.0;
        match request {
            Request::SetTimer(wait) => {
                *timer = Some(
                    tokio::time::sleep(wait)
                        .map(|()| Message::TimerExpired)
                        .boxed(),
                );
            }
            Request::ListCommands(places, listed) => {
                let safe = blocking(move || places.safe_commands(&listed));
                *listing = Some(
                    safe.map(|safe| Message::Commands(safe.unwrap_or_default()))
                        .boxed(),
                );
            }
            Request::JudgeCommand(places, prompt, command) => {
                let safety = blocking(move || places.judge(&command));
                let safety = safety.unwrap_or_else(|_| Safety::Unsafe);
                *judging = Some(safety.map(|safety| Message::Judged(prompt, safety)).boxed());
            }
        }
    }
}
