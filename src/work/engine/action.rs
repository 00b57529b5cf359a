//! What the logic of a kind of work and the engine say to each other.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::strikes::GIVEN_UP;
use crate::protocol::session::{CreateParams, SendParams};
use crate::protocol::stream::{TurnStatus, Usage};
use crate::protocol::{Result, SessionId, Time, TurnId};
use crate::session::Purpose;
use crate::store::{Db, LogId, Tx};
use crate::tenant::Tenant;

/// The error of work that cannot go on after a restart.
pub const INTERRUPTED_BY_RESTART: &str = "the daemon stopped before it finished";

/// All that a state waits for. An action that leaves the agenda is dropped where it stands.
pub type Agenda<Task> = BTreeSet<Action<Task>>;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Action<Task> {
    /// Opens the session and sends the turn, unless they exist, and waits for the turn's end.
    Turn(SessionId, TurnId),
    /// Gives up a turn of the agenda if it has to wait for room.
    Withdraw(TurnId),
    /// Stops a turn of the agenda, sent or not. Its end is still reported.
    Interrupt(TurnId),
    Close(SessionId),
    Timer(Time),
    /// Something that only this kind does, such as asking a person.
    Task(Task),
}

/// What happened. One that the state no longer waits for changes nothing.
#[derive(Clone, Debug)]
pub enum Input<Report> {
    /// The work was taken up, or a timer is due.
    Tick,
    Cancel(Option<String>),
    /// With the log of its session. It comes again after a restart.
    TurnStarted(TurnId, LogId),
    TurnEnded(TurnId, TurnResult),
    Closed(SessionId),
    /// What came of a task.
    Report(Report),
}

impl<Report: Clone> Input<Report> {
    /// The same when the input comes again after a restart.
    pub(super) fn name(&self) -> String {
        match self {
            Self::Tick => "tick".into(),
            Self::Cancel(_) => "cancel".into(),
            Self::TurnStarted(turn, _) => format!("started-{turn}"),
            Self::TurnEnded(turn, _) => format!("ended-{turn}"),
            Self::Closed(session) => format!("closed-{session}"),
            Self::Report(_) => "report".into(),
        }
    }

    /// The input without what an agent wrote.
    pub(super) fn harmless(&self) -> Self {
        match self {
            Self::TurnEnded(turn, _) => {
                Self::TurnEnded(turn.clone(), TurnResult::Refused(GIVEN_UP.into()))
            }
            other => other.clone(),
        }
    }
}

#[derive(Clone, Debug)]
pub enum TurnResult {
    Ran(TurnReply),
    /// Its session could not be opened, or would not take it.
    Refused(String),
    /// It was stopped before it was sent.
    Withdrawn,
}

#[derive(Clone, Debug)]
pub struct TurnReply {
    pub status: TurnStatus,
    /// The reply or the error, cut to fit a frame.
    pub text: String,
    /// The reply, if `text` is only its beginning.
    pub uncut: Option<String>,
    pub usage: Option<Usage>,
    /// It ended while no engine watched, so a failure may be the restart's doing.
    pub ended_unwatched: bool,
}

impl TurnReply {
    /// What directives and signals are read from.
    pub fn whole(&self) -> &str {
        self.uncut.as_ref().unwrap_or(&self.text)
    }

    /// Why the turn does not count as a success.
    pub fn failure(&self) -> Option<String> {
        match self.status {
            TurnStatus::Completed => None,
            TurnStatus::Interrupted => Some("the turn was interrupted".into()),
            TurnStatus::Aborted => Some("a tool call was refused, which aborted the turn".into()),
            TurnStatus::Failed | TurnStatus::Timeout => Some(self.text.clone()),
        }
    }
}

impl TurnResult {
    /// The reply of a turn that completed, or else what went wrong.
    pub fn completed(self) -> Result<TurnReply, String> {
        match self {
            Self::Ran(reply) => reply.failure().map_or(Ok(reply), Err),
            Self::Refused(error) => Err(error),
            Self::Withdrawn => Err(INTERRUPTED_BY_RESTART.into()),
        }
    }

    #[cfg(test)]
    pub fn of(status: TurnStatus, text: &str) -> Self {
        Self::Ran(TurnReply {
            status,
            text: text.into(),
            uncut: None,
            usage: None,
            ended_unwatched: text == "cut",
        })
    }

    #[cfg(test)]
    pub fn cut() -> Self {
        Self::of(TurnStatus::Failed, "cut")
    }
}

pub struct NewSession {
    pub params: CreateParams,
    pub purpose: Purpose,
    /// False if the work keeps other sessions open meanwhile: two such could wait on each other.
    pub may_wait: bool,
}

/// One piece of work: the I/O around the logic of its kind.
pub trait Driven: Sized + Send + Sync + 'static {
    type Task: Clone + Ord + Send + Sync;
    type Report: Clone + Send + Sync;

    fn log(&self) -> LogId;

    fn tenant(&self) -> &Arc<Tenant>;

    /// Gives the input to the logic, and stores the new state with all that follows from it.
    fn apply(&self, tx: &Tx, input: Input<Self::Report>, now: Time) -> Result<Agenda<Self::Task>>;

    /// Prepares the session for a turn of the agenda, when it does not exist.
    fn session(&self, turn: &TurnId) -> impl Future<Output = Result<NewSession>> + Send;

    /// What a turn of the agenda says. It may be long, so the agenda does not hold it.
    fn message(&self, db: &Db, session: SessionId, turn: &TurnId) -> Result<SendParams>;

    /// Awaits the `end` of a turn, and meanwhile copies what the work shows of the `transcript`.
    fn relay<T: Send>(
        &self,
        _transcript: LogId,
        _turn: &TurnId,
        end: impl Future<Output = Result<T>> + Send,
    ) -> impl Future<Output = Result<T>> + Send {
        end
    }

    /// A task is done again after a restart, until its report has been committed.
    fn perform(&self, task: Self::Task) -> impl Future<Output = Result<Self::Report>> + Send;
}
