//! What passes between a session and an adapter.
//!
//! 1. The adapter opens or resumes a conversation and emits `Ready`, or fails with
//!    `ConversationLost`.
//! 2. For a `Prompt` it emits `Taken`, the output, and exactly one `TurnEnded`.
//! 3. It fails when the agent is gone. The session then closes the conversation, and fails a turn
//!    that was still open.
//!
//! The session owns queueing, ids, timeouts, verbosity, context, and killing an agent that
//! ignores an interrupt. It sends a `Prompt` or `Compact` only when it knows of no open turn.

use std::collections::BTreeMap;
use std::path::PathBuf;

use futures_util::future::BoxFuture;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use serde_json::value::RawValue;

use crate::protocol::hook::HookType;
use crate::protocol::input::AgentCommand;
use crate::protocol::owner::BackgroundTask;
use crate::protocol::session::{AgentOptions, Compaction};
use crate::protocol::stream::{Source, Usage};
use crate::protocol::usage::{QuotaWindow, Refusal, RefusalReason};
use crate::protocol::{AgentId, Time, text_id};
use crate::sys::process::{Child, Exit, Scope, SpawnError};
use crate::sys::rpc::RpcError;

text_id!(
    /// Names one input to the agent. It is a fresh UUID, which some agents take as it is.
    InputId
);
text_id!(
    /// The adapter's own name for a request that waits on a person.
    AskId
);

impl InputId {
    pub fn fresh() -> Self {
        uuid::Uuid::new_v4().to_string().into()
    }
}

#[derive(Debug, thiserror::Error)]
pub enum AgentError {
    /// The session starts afresh from its own transcript.
    #[error("the agent no longer has this conversation")]
    ConversationLost,
    #[error(transparent)]
    Spawn(#[from] SpawnError),
    #[error(transparent)]
    Exited(#[from] Exit),
    #[error("the agent refused a request: {0}")]
    Refused(#[from] RpcError),
    #[error("{0}")]
    Other(String),
}

/// Which tool calls must come to the session as an `Ask`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Access {
    /// Those that the agent would ask a person about.
    AskRisky,
    /// All that the adapter can intercept.
    AskAll,
    /// Nothing may change. Use the agent's tool list or sandbox; the session also refuses each
    /// `Ask` that is not a read.
    ReadOnly,
}

/// Fixed for the life of a process: when any of it changes, the session relaunches and resumes.
pub struct Launch {
    pub agent: AgentId,
    pub cwd: PathBuf,
    /// The model at launch. Each `Prompt` names its own.
    pub model: String,
    /// The id that an earlier `Ready` gave.
    pub resume: Option<String>,
    /// To add to the system prompt. Empty unless the agent has `Traits::system_prompt`.
    pub instructions: String,
    /// The tenant's variables.
    pub env: BTreeMap<String, String>,
    pub options: AgentOptions,
    pub access: Access,
    /// Where the session's attached files will be. The agent may read them without asking.
    pub attachments: PathBuf,
    pub scope: Scope,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Prompt {
    pub id: InputId,
    /// Text for the model, never a command for the agent, even if it starts with `/`.
    pub text: String,
    /// Switch to it first if it is not the current one.
    pub model: String,
    /// Skills were installed or removed since the last prompt. See `Traits::reloads_skills`.
    pub reload_skills: bool,
    /// Empty unless the agent has `Capabilities::images`.
    #[serde(default)]
    pub images: Vec<Image>,
    /// To run after `text`, which is then usually empty.
    pub command: Option<Invocation>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Image {
    /// Under `Launch::attachments`.
    pub path: PathBuf,
    pub media_type: String,
    pub base64: String,
}

/// A call of one of the commands that `Event::Commands` listed.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Invocation {
    pub name: String,
    pub arguments: String,
}

#[derive(Clone, Debug)]
pub enum Command {
    /// If it crosses an `Unsolicited` on its way, it runs after that turn, or joins it.
    Prompt(Prompt),
    /// More input for the open turn. It gets `Joined`, or `Declined` (always, if no turn is
    /// open); with neither by `TurnEnded`, the agent is running it as its next turn.
    Steer {
        id: InputId,
        text: String,
    },
    /// End the open turn. Decline first whatever input the agent drops with it.
    Interrupt,
    Decide {
        ask: AskId,
        decision: Decision,
    },
    /// The chosen labels, or a free answer, for each question in order, or `None` if the person declined.
    Answer {
        ask: AskId,
        answers: Option<Vec<Vec<String>>>,
    },
    /// Gets one `Compacted`, and no other output.
    Compact,
    /// Ends one of the last `Event::Tasks`.
    StopTask(String),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Decision {
    Allow,
    /// Run with these arguments in place of the original ones. An adapter that cannot, refuses.
    Modify(Value),
    Refuse {
        reason: String,
    },
}

#[derive(Debug)]
pub enum Event {
    /// `native_id` resumes this conversation; it is stored once an input has been `Taken`. What
    /// follows a tab in it is the adapter's note, and no part of the agent's own id.
    /// Emitted again if it changes.
    Ready {
        native_id: Option<String>,
    },
    /// The agent has the open turn's input, and would still have it after a restart.
    Taken(InputId),
    /// This input became part of the open turn.
    Joined(InputId),
    /// The model never saw this input and never will. The session sends it again later.
    Declined(InputId),
    /// A turn that nobody sent begins. Only when no turn is open.
    Unsolicited(Source),
    /// The text that follows is a new message.
    MessageStart,
    Text(String),
    /// The text since the last `MessageStart` is void.
    Retract,
    Thinking(String),
    ToolCall {
        id: String,
        name: String,
        args: Value,
    },
    ToolResult {
        id: String,
        ok: bool,
        output: Value,
    },
    /// Something that the tenant should know, shown as a system message.
    Notice(String),
    Ask(AskId, Box<ToolRequest>),
    Questions(AskId, Vec<Question>),
    /// The agent no longer waits for this `Ask` or `Questions`.
    Withdrawn(AskId),
    ContextUse {
        used: Option<u64>,
        window: Option<u64>,
    },
    /// The answer to `Compact`, or a compaction that the agent chose to make.
    Compacted(Result<Compaction, String>),
    /// Whether the process has work of its own going on, and so must not be evicted.
    Background(bool),
    /// The commands that it now runs in the background.
    Tasks(Vec<BackgroundTask>),
    /// The commands that are safe to offer: before the first `Ready`, and when they change.
    Commands(Vec<AgentCommand>),
    /// The provider's quota, as it now stands.
    Quota(Vec<QuotaWindow>),
    /// The agent is working but has nothing to show. Holds off the idle timeout.
    Progress,
    TurnEnded {
        outcome: TurnOutcome,
        usage: Option<Usage>,
    },
}

impl Event {
    pub fn skipped_line(bytes: usize) -> Self {
        Self::Notice(format!(
            "[phonond skipped a line of {bytes} bytes from the agent: it is over the limit]"
        ))
    }

    pub fn unknown_options(options: &AgentOptions) -> Option<Self> {
        let keys: Vec<_> = options.unknown.keys().map(String::as_str).collect();
        (!keys.is_empty()).then(|| {
            Self::Notice(format!(
                "[agentConfig has unknown keys, which have no effect: {}. The known ones are cwd, \
                 allowedTools and thinking]",
                keys.join(", ")
            ))
        })
    }

    pub fn ignored_option(key: &str) -> Self {
        Self::Notice(format!(
            "[this agent cannot apply agentConfig.{key}, and runs without it]"
        ))
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum TurnOutcome {
    Completed,
    Interrupted,
    Failed(String),
    /// A failure whose cause is the provider's.
    Refused(String, Refusal),
}

impl TurnOutcome {
    /// A failure, which is the provider's refusal if there is a `reason`.
    pub(super) fn failure(
        why: String,
        reason: Option<RefusalReason>,
        quota_resets_at: Option<Time>,
    ) -> Self {
        let resets_at = quota_resets_at.filter(|_| reason == Some(RefusalReason::Quota));
        match reason {
            Some(reason) => Self::Refused(why, Refusal { reason, resets_at }),
            None => Self::Failed(why),
        }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ToolRequest {
    pub tool: String,
    pub call_id: Option<String>,
    pub effect: Effect,
    pub args: Value,
    /// Every file that a `FileWrite` changes, or none if the agent does not say how.
    #[serde(default)]
    pub edits: Vec<FileEdit>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct FileEdit {
    /// Absolute, or relative to the agent's directory.
    pub path: String,
    pub change: FileChange,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum FileChange {
    /// The file's whole new text.
    Write(String),
    Replace {
        old: String,
        new: String,
        everywhere: bool,
    },
    /// Hunks of a unified diff, without the file's header.
    Patch(String),
    Delete,
}

/// The closest description of what a tool call does.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Effect {
    Command(String),
    FileWrite(Option<String>),
    Network(Option<String>),
    /// Changes nothing, so planning allows it.
    Read(Option<String>),
    Other,
}

impl Effect {
    pub fn hook_type(&self) -> HookType {
        match self {
            Self::Command(_) => HookType::Command,
            Self::FileWrite(_) => HookType::FileWrite,
            Self::Network(_) => HookType::Network,
            Self::Read(_) | Self::Other => HookType::Tool,
        }
    }
}

/// A question from the agent's own ask-the-user tool.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Question {
    pub text: String,
    /// A free answer is always allowed beside them.
    pub options: Vec<Choice>,
    pub multiple: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Choice {
    pub label: String,
    pub description: Option<String>,
}

impl Choice {
    /// Reads a list of `{label, description}`, which is how every agent gives them.
    pub(super) fn list(options: &Value) -> Vec<Self> {
        let choice = |option: &Value| {
            let description = option["description"].as_str().filter(|it| !it.is_empty());
            Some(Self {
                label: option["label"].as_str()?.into(),
                description: description.map(String::from),
            })
        };
        let options = options.as_array().into_iter().flatten();
        options.filter_map(choice).collect()
    }
}

impl From<String> for Choice {
    fn from(label: String) -> Self {
        let description = None;
        Self { label, description }
    }
}

/// A driver's state as it is stored.
#[derive(Clone, Serialize, Deserialize)]
pub struct DriverState(pub(super) Box<RawValue>);

/// The session's end of a conversation. Nothing reaches the agent before `release`.
pub trait Conversation: Send {
    fn send(&mut self, command: Command);

    /// The events that the session has not taken. Any call but this one may add some.
    fn events(&mut self) -> &mut Vec<Event>;

    /// Waits until the agent has said something, or is gone. Cancel-safe.
    fn receive(&mut self) -> BoxFuture<'_, Result<(), AgentError>>;

    /// Whether something waits for `release`.
    fn awaits_release(&self) -> bool;

    /// All that has happened is stored, or need not be.
    fn release(&mut self);

    /// With `Child::position`, what to store once the events are taken. None if the conversation
    /// does not outlive the daemon.
    fn state(&self) -> Option<DriverState> {
        None
    }

    /// What the open turn is known to have used, for when it ends without a `TurnEnded`.
    fn open_usage(&self) -> Option<Usage> {
        None
    }

    fn child(&mut self) -> Option<&mut Child> {
        None
    }

    /// Returns when the agent's process is gone, so that another may resume the conversation.
    fn close(self: Box<Self>) -> BoxFuture<'static, ()>;
}

pub type Launched = Result<Box<dyn Conversation>, AgentError>;
