//! Standard input: queued messages, control requests, and the answers to our own.

use std::collections::{BTreeMap, HashMap, VecDeque};
use std::io::{self, BufRead, BufReader, Read};
use std::process::exit;
use std::thread;
use std::time::Duration;

use parking_lot::{Condvar, Mutex};
use serde_json::{Value, json};

use crate::script::{Kind, Step};
use crate::{Agent, FOREVER, VERSION, launch};

pub struct Input {
    pub uuid: Option<String>,
    pub text: String,
    pub purpose: Purpose,
    /// Their media types.
    pub images: Vec<Value>,
    pub is_command: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Purpose {
    Prompt,
    Context,
    Compact,
}

pub enum Work {
    Input(Input),
    FinishedTask { id: String, steps: Vec<Step> },
}

/// Why the running turn must stop.
#[derive(Clone, Copy, PartialEq)]
pub enum Stop {
    Interrupted,
    Displaced,
}

#[derive(Default)]
pub struct State {
    pub queue: VecDeque<Work>,
    pub stop: Option<Stop>,
    pub answers: HashMap<String, Value>,
    /// The description of each background task, by its id.
    pub tasks: BTreeMap<String, String>,
    pub pre_tool_hook: Option<String>,
    pub closed: bool,
    pub deaf: bool,
}

#[derive(Default)]
pub struct Inbox {
    pub state: Mutex<State>,
    pub changed: Condvar,
}

impl Inbox {
    pub fn update(&self, change: impl FnOnce(&mut State)) {
        change(&mut self.state.lock());
        self.changed.notify_all();
    }

    /// Waits for the next turn. There is none once input has ended and every task has reported.
    pub fn next_work(&self) -> Option<Work> {
        let mut state = self.state.lock();
        self.changed.wait_while(&mut state, |state| {
            state.queue.is_empty() && (!state.closed || !state.tasks.is_empty())
        });
        state.stop = None;
        state.queue.pop_front()
    }

    /// Removes the queued inputs that `wanted` picks.
    pub fn take_inputs(&self, wanted: impl Fn(&Input) -> bool) -> Vec<Input> {
        let mut state = self.state.lock();
        let mut taken = Vec::new();
        for work in std::mem::take(&mut state.queue) {
            match work {
                Work::Input(input) if wanted(&input) => taken.push(input),
                other => state.queue.push_back(other),
            }
        }
        taken
    }

    /// Sleeps, and says whether the turn may go on.
    pub fn pause(&self, time: Duration) -> bool {
        let mut state = self.state.lock();
        if !time.is_zero() {
            self.changed
                .wait_while_for(&mut state, |state| state.stop.is_none(), time);
        }
        state.stop.is_none()
    }
}

impl Agent {
    pub fn change_tasks(&self, change: impl FnOnce(&mut State)) {
        let mut tasks = Vec::new();
        self.inbox.update(|state| {
            change(state);
            let listed = state.tasks.iter();
            tasks.extend(listed.map(|(id, what)| json!({"task_id": id, "description": what})));
        });
        self.launch
            .system("background_tasks_changed", json!({"tasks": tasks}));
    }
}

/// Standard input, until [`Step::Deafen`].
struct Ear<'a>(&'a Agent);

impl Read for Ear<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = io::stdin().read(buffer)?;
        if count == buffer.len() && self.0.inbox.state.lock().deaf {
            self.0.launch.note(Kind::Mark, "deaf", Value::Null);
            thread::sleep(FOREVER);
            exit(0);
        }
        Ok(count)
    }
}

pub fn read_stdin(agent: &Agent) {
    for line in BufReader::new(Ear(agent)).lines() {
        let Some(message) = line
            .ok()
            .and_then(|line| serde_json::from_str::<Value>(&line).ok())
        else {
            eprintln!("Error parsing streaming input line");
            exit(1);
        };
        match message["type"].as_str() {
            Some("user") => enqueue(agent, &message),
            Some("control_request") => {
                let mut response = match control(agent, &message["request"]) {
                    Some(response) => json!({"subtype": "success", "response": response}),
                    None => {
                        json!({"subtype": "error", "error": "Unsupported request", "error_code": "unsupported_request"})
                    }
                };
                response["request_id"] = message["request_id"].clone();
                agent
                    .launch
                    .emit(json!({"type": "control_response", "response": response}));
            }
            Some("control_response") => agent.inbox.update(|state| {
                let response = &message["response"];
                let id = response["request_id"].as_str().unwrap_or_default();
                state
                    .answers
                    .insert(id.to_owned(), response["response"].clone());
            }),
            _ => {}
        }
    }
    agent.inbox.update(|state| state.closed = true);
}

fn enqueue(agent: &Agent, message: &Value) {
    let text = match &message["message"]["content"] {
        Value::Array(blocks) => {
            let texts: Vec<_> = blocks
                .iter()
                .filter_map(|block| block["text"].as_str())
                .collect();
            texts.join("\n")
        }
        text => text.as_str().unwrap_or_default().to_owned(),
    };
    let blocks = message["message"]["content"]
        .as_array()
        .into_iter()
        .flatten();
    let images = blocks.filter_map(|block| block["source"].get("media_type").cloned());
    let purpose = if message["shouldQuery"] == false {
        Purpose::Context
    } else if text.starts_with("/compact") && message["client_composed"] != true {
        Purpose::Compact
    } else {
        Purpose::Prompt
    };
    let uuid = message["uuid"].as_str().map(str::to_owned);
    agent.launch.lifecycle(uuid.as_deref(), "queued");
    agent.inbox.update(|state| {
        let work = Work::Input(Input {
            uuid,
            text,
            purpose,
            images: images.collect(),
            is_command: message["client_composed"] == false,
        });
        if message["priority"] == "now" {
            state.stop = Some(Stop::Displaced);
            state.queue.push_front(work);
        } else {
            state.queue.push_back(work);
        }
    });
    agent.launch.note(Kind::Queued, "", Value::Null);
}

fn control(agent: &Agent, request: &Value) -> Option<Value> {
    let subtype = request["subtype"].as_str()?;
    agent.launch.note(Kind::Control, subtype, request.clone());
    let models = ["default", "small", "large"]
        .map(|name| json!({"value": name, "resolvedModel": name, "displayName": name}));
    Some(match subtype {
        "initialize" => {
            let hook = request["hooks"]["PreToolUse"][0]["hookCallbackIds"][0].as_str();
            agent
                .inbox
                .update(|state| state.pre_tool_hook = hook.map(str::to_owned));
            json!({"claude_code_version": VERSION, "pid": std::process::id(), "account": {}, "commands": launch::commands(), "models": models})
        }
        "interrupt" => {
            if request["cancel_queued"] == true {
                for input in agent.inbox.take_inputs(|_| true) {
                    agent.launch.lifecycle(input.uuid.as_deref(), "cancelled");
                }
            }
            agent
                .inbox
                .update(|state| state.stop = Some(Stop::Interrupted));
            json!({})
        }
        "set_model" => {
            let model = request["model"].as_str().unwrap_or("default");
            *agent.launch.model.lock() = model.to_owned();
            json!({"model": model})
        }
        "list_models" => json!({"models": models}),
        "get_context_usage" => {
            json!({"totalTokens": 150, "maxTokens": 1000, "autoCompactThreshold": 900})
        }
        "reload_skills" => json!({"skills": []}),
        "stop_task" => {
            let id = request["task_id"].as_str()?;
            agent.change_tasks(|state| drop(state.tasks.remove(id)));
            agent.launch.system(
                "task_notification",
                json!({"task_id": id, "status": "stopped"}),
            );
            json!({})
        }
        "set_permission_mode" => json!({}),
        _ => return None,
    })
}
