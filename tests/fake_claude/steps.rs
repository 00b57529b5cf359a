//! Carries out the steps of a script.

use std::io::{self, Write};
use std::process::{Command, Stdio, exit};
use std::sync::Arc;
use std::time::{Duration, Instant};
use std::{fs, thread};

use serde_json::{Value, json};
use tokio::signal::unix::{SignalKind, signal};

use crate::inbox::Work;
use crate::launch::is_open;
use crate::script::{Kind, Step};
use crate::turn::{Turn, usage};
use crate::wire::{self, assistant, fresh_id};
use crate::{AS_SHELL, FOREVER};

const GATE_POLL: Duration = Duration::from_millis(10);

/// How a streamed block differs from an ordinary one.
#[derive(Clone, Copy, PartialEq)]
enum Manner {
    Plain,
    Paced(Duration),
    ByteByByte,
    Abandoned,
}

impl Turn<'_> {
    pub fn take(&mut self, step: Step) {
        let (launch, inbox) = (&self.agent.launch, &self.agent.inbox);
        match step {
            Step::Say(text) => self.stream("text", [text], Manner::Plain),
            Step::Count { to, gap_ms } => {
                let pace = Manner::Paced(Duration::from_millis(gap_ms));
                self.stream("text", (0..to).map(|n| format!("{n} ")), pace);
            }
            Step::Repeat { text, times } => {
                self.stream("text", [text.repeat(times)], Manner::Plain)
            }
            Step::Dribble(text) => self.stream("text", [text], Manner::ByteByByte),
            Step::Abandon(text) => self.stream("text", [text], Manner::Abandoned),
            Step::Think(text) => self.stream("thinking", [text], Manner::Plain),
            Step::Unstreamed(text) => {
                launch.emit(whole_message(&text));
                self.last_text = text;
            }
            Step::SubAgent(text) => {
                let mut message = whole_message(&text);
                message["parent_tool_use_id"] = fresh_id("toolu").into();
                launch.emit(message);
            }
            Step::Tool { name, input } => self.call_tool(&name, input),
            Step::Reads {
                count,
                output_bytes,
                gap_ms,
            } => {
                self.read_many(count, output_bytes, Duration::from_millis(gap_ms));
            }
            Step::WriteFile { path, text } => fs::write(path, text).expect("a writable path"),
            Step::Background { gate, steps } => self.leave_task(gate, steps),
            Step::Shell { holds_stdout } => {
                launch.note(Kind::Shell, "", start_shell(holds_stdout).into())
            }
            Step::Mark(name) => launch.note(Kind::Mark, &name, Value::Null),
            Step::Sleep { ms } => _ = inbox.pause(Duration::from_millis(ms)),
            Step::Hold(gate) => await_gate(&gate, || inbox.pause(GATE_POLL)),
            Step::Freeze => {
                let _silence = io::stdout().lock();
                launch.note(Kind::Mark, "frozen", Value::Null);
                thread::sleep(FOREVER);
                exit(0);
            }
            Step::Deafen => inbox.update(|state| state.deaf = true),
            Step::IgnoreSigterm => ignore_sigterm(),
            Step::Raw(bytes) => wire::write(&bytes),
            Step::Noise { bytes } => {
                let lines = format!("[debug] {}\n", "-".repeat(1015)).repeat(bytes.div_ceil(1024));
                wire::write(lines.as_bytes());
                let _ = io::stderr().write_all(lines.as_bytes());
            }
            Step::HugeLine { bytes } => self.read_huge(bytes),
            Step::StrayResult => launch.emit(json!({
                "type": "result", "subtype": "success", "is_error": false, "num_turns": 0,
                "result": "", "user_message_uuids": [fresh_id("stray")],
            })),
            Step::ApiError { status, message } => {
                let mut line = whole_message(&message);
                line["is_api_error_message"] = true.into();
                line["error"] = json!(match status {
                    401 => "authentication_failed",
                    429 => "rate_limit",
                    _ => "server_error",
                });
                launch.emit(line);
                (self.last_text, self.api_error) = (message, Some(status));
            }
            Step::Spend {
                cost_usd,
                cached_tokens,
            } => {
                self.cost_usd += cost_usd;
                self.cached_tokens += cached_tokens;
            }
            Step::Quota {
                used_percent,
                resets_at,
            } => {
                let window =
                    json!({"utilization": f64::from(used_percent) / 100.0, "resetsAt": resets_at});
                let status = if used_percent < 100 {
                    "allowed"
                } else {
                    "rejected"
                };
                let info = json!({"status": status, "resetsAt": resets_at, "rateLimitType": "five_hour", "unifiedWindows": {"five_hour": window}});
                launch.emit(json!({"type": "rate_limit_event", "rate_limit_info": info}));
                if used_percent >= 100 {
                    let message = "You've hit your 5-hour limit".into();
                    self.take(Step::ApiError {
                        status: 429,
                        message,
                    });
                }
            }
            Step::Exit { code, stderr } => {
                eprintln!("{stderr}");
                exit(code);
            }
        }
    }

    /// Sends a block as the real CLI does: in deltas, if they were asked for, and then whole.
    fn stream(&mut self, kind: &str, pieces: impl IntoIterator<Item = String>, manner: Manner) {
        let (launch, id) = (&self.agent.launch, fresh_id("msg"));
        let put = |message: Value| {
            if message["type"] == "stream_event" && !launch.has("--include-partial-messages") {
                return;
            }
            let line = launch.line(message);
            if manner == Manner::ByteByByte {
                let _whole_line = io::stdout().lock();
                for byte in line {
                    wire::write(&[byte]);
                    if !byte.is_ascii() {
                        thread::sleep(Duration::from_millis(1));
                    }
                }
            } else {
                wire::write(&line);
            }
        };
        let event = |event: Value| json!({"type": "stream_event", "parent_tool_use_id": null, "api_message_id": id, "event": event});

        put(event(
            json!({"type": "message_start", "message": {"id": id, "role": "assistant", "content": [], "usage": usage()}}),
        ));
        put(event(
            json!({"type": "content_block_start", "index": 0, "content_block": {"type": kind, kind: ""}}),
        ));
        let mut whole = String::new();
        for piece in pieces {
            let delta = json!({"type": format!("{kind}_delta"), kind: piece});
            put(event(
                json!({"type": "content_block_delta", "index": 0, "delta": delta}),
            ));
            whole += &piece;
            if let Manner::Paced(gap) = manner
                && !self.agent.inbox.pause(gap)
            {
                break;
            }
        }
        let mut stop = event(json!({"type": "message_stop"}));
        if manner == Manner::Abandoned {
            stop["abandoned_blocks"] = json!({"api_message_id": id, "from_block_index": 0});
        } else {
            let mut message = assistant(&id, json!({"type": kind, kind: whole}));
            message["message"]["usage"] = usage();
            put(message);
            put(event(json!({"type": "content_block_stop", "index": 0})));
            if kind == "text" {
                self.last_text = whole;
            }
        }
        put(stop);
    }

    fn leave_task(&self, gate: String, steps: Vec<Step>) {
        let (agent, id) = (Arc::clone(self.agent), fresh_id("task"));
        agent.launch.system(
            "task_started",
            json!({"task_id": id, "task_type": "local_bash", "description": gate}),
        );
        agent.change_tasks(|state| drop(state.tasks.insert(id.clone(), gate.clone())));
        thread::spawn(move || {
            await_gate(&gate, || {
                thread::sleep(GATE_POLL);
                agent.inbox.state.lock().tasks.contains_key(&id)
            });
            agent.change_tasks(|state| {
                if state.tasks.remove(&id).is_some() {
                    state.queue.push_back(Work::FinishedTask { id, steps });
                }
            });
        });
    }
}

fn whole_message(text: &str) -> Value {
    assistant(&fresh_id("msg"), json!({"type": "text", "text": text}))
}

/// Returns when the gate is open, or when `pause` gives up.
fn await_gate(gate: &str, pause: impl Fn() -> bool) {
    let began = Instant::now();
    while !is_open(gate) && began.elapsed() < FOREVER && pause() {}
}

fn start_shell(holds_stdout: bool) -> u32 {
    let stdout = if holds_stdout {
        Stdio::inherit()
    } else {
        Stdio::null()
    };
    let mut command = Command::new(std::env::current_exe().expect("a path to this program"));
    command
        .arg(AS_SHELL)
        .stdin(Stdio::null())
        .stdout(stdout)
        .stderr(Stdio::null());
    let mut shell = command.spawn().expect("this program starts");
    let pid = shell.id();
    thread::spawn(move || shell.wait());
    pid
}

/// Tokio never removes a handler that it has installed, which is all that is wanted of it here.
fn ignore_sigterm() {
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_io()
        .build();
    let handler =
        runtime.and_then(|runtime| runtime.block_on(async { signal(SignalKind::terminate()) }));
    drop(handler.expect("a signal handler"));
}
