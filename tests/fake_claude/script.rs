//! What a test can make the fake agent do, and what the agent writes down about it.
//!
//! The fake and `tests/support` both compile this file.

use serde::{Deserialize, Serialize};
use serde_json::Value;

/// Stands before the JSON list of steps in a prompt.
pub const MARKER: &str = "fake-steps:";
/// The fake's own folder, under `$HOME`. The names below are inside it.
pub const STATE_DIR: &str = ".fake-claude";
pub const JOURNAL: &str = "journal.jsonl";
pub const SETUP: &str = "setup.json";
pub const CONVERSATIONS: &str = "conversations";
pub const GATES: &str = "gates";

/// One thing that the fake does in a turn. An interrupt skips the steps that are left.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Step {
    /// Streams a message as one delta.
    Say(String),
    /// Streams `0 1 2 ...` as one message, a delta for each number.
    Count {
        to: usize,
        gap_ms: u64,
    },
    /// Streams `text`, repeated, as one delta.
    Repeat {
        text: String,
        times: usize,
    },
    /// Streams a message whose lines are written a byte at a time.
    Dribble(String),
    /// Sends a whole message with no deltas, as the non-streaming fallback does.
    Unstreamed(String),
    /// Streams a message and then declares it void, as after a broken model stream.
    Abandon(String),
    /// Sends a sub-agent's message.
    SubAgent(String),
    Think(String),
    /// Calls a tool, asking for permission when the real CLI would. It is journalled, not run.
    Tool {
        name: String,
        input: Value,
    },
    /// Makes `count` calls of `Read` that never ask. Each input has the clock, as `ns`.
    Reads {
        count: usize,
        output_bytes: usize,
        gap_ms: u64,
    },
    /// Really writes a file, relative to the working directory, without asking.
    WriteFile {
        path: String,
        text: String,
    },
    /// Leaves a background task, described as `gate`. Once `gate` opens, `steps` run as a turn that nobody sent.
    Background {
        gate: String,
        steps: Vec<Step>,
    },
    /// Starts a long-lived child in a process session of its own.
    Shell {
        holds_stdout: bool,
    },
    /// Writes a name in the journal.
    Mark(String),
    Sleep {
        ms: u64,
    },
    /// Waits until the test opens this gate, or for an interrupt.
    Hold(String),
    /// Marks `frozen`, then neither writes nor answers again.
    Freeze,
    /// Stops reading standard input in the middle of the next long line, and marks `deaf`.
    Deafen,
    IgnoreSigterm,
    /// Writes these bytes to standard output.
    Raw(Vec<u8>),
    /// Writes about this many bytes of log lines to each of standard output and error.
    Noise {
        bytes: usize,
    },
    /// Writes a tool result of this size on one line, without holding it in memory.
    HugeLine {
        bytes: usize,
    },
    /// Sends a `result` that belongs to no input.
    StrayResult,
    /// Ends the turn as a failed model request does.
    ApiError {
        status: u16,
        message: String,
    },
    /// Adds to the turn's usage. Otherwise it has no cost and no cached tokens.
    Spend {
        cost_usd: f64,
        cached_tokens: u64,
    },
    /// Reports the five-hour window, which resets at this Unix time. At 100 it refuses the turn.
    Quota {
        used_percent: u32,
        resets_at: u64,
    },
    /// Prints `stderr` and exits.
    Exit {
        code: i32,
        stderr: String,
    },
}

/// Behaviour that a prompt cannot carry.
#[derive(Default, Serialize, Deserialize)]
pub struct Setup {
    pub logged_out: bool,
    /// Run before standard input is first read.
    pub at_launch: Vec<Step>,
    /// Tried in order, before any steps in the prompt itself.
    pub rules: Vec<Rule>,
}

/// The steps for a prompt that contains `needle`.
#[derive(Serialize, Deserialize)]
pub struct Rule {
    pub needle: String,
    pub once: bool,
    pub steps: Vec<Step>,
}

/// A line of the journal.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Entry {
    pub kind: Kind,
    pub pid: u32,
    /// The native session id.
    pub conversation: String,
    pub model: String,
    pub text: String,
    pub data: Value,
}

/// Says what an entry's `text` and `data` hold.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Kind {
    /// The working directory, and `{args, env}`. Discovery's probes launch the fake too.
    Launch,
    /// A control request's subtype, and the request.
    Control,
    /// Input that was read, and now waits for its turn or for a tool result.
    Queued,
    /// Input that reached the model, and `{joined, images, command}`: whether it joined a running
    /// turn, the media types of its images, and whether its last block ran as a command.
    Prompt,
    /// Input that was only added to the conversation.
    Context,
    /// The `/compact` command.
    Compact,
    /// An allowed tool's name, and its final input.
    Ran,
    /// Why a tool was not run, and its input.
    Refused,
    /// The name from [`Step::Mark`].
    Mark,
    /// Nothing, and the child's pid.
    Shell,
}
