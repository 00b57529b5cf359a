//! Tool calls, and the two ways in which the real CLI asks before one.

use std::io;
use std::time::{Duration, UNIX_EPOCH};

use serde_json::{Value, json};

use crate::inbox::Stop;
use crate::script::Kind;
use crate::turn::Turn;
use crate::wire::{self, assistant, fresh_id, tool_result};

const READ_ONLY: [&str; 5] = ["Read", "Grep", "Glob", "Agent", "Skill"];

impl Turn<'_> {
    pub fn call_tool(&mut self, name: &str, input: Value) {
        let (launch, id) = (&self.agent.launch, fresh_id("toolu"));
        launch.emit(tool_use(&id, name, &input));
        match self.permit(&id, name, input.clone()) {
            Ok(input) => {
                launch.note(Kind::Ran, name, input);
                launch.emit(tool_result(&id, "done", false));
            }
            Err(why) => {
                launch.note(Kind::Refused, &why, input);
                launch.emit(tool_result(&id, &why, true));
            }
        }
        self.in_tool = !self.goes_on();
        self.steer();
    }

    /// Fills in lines that were serialised once, so that a benchmark does not measure the fake.
    pub fn read_many(&mut self, count: usize, output_bytes: usize, gap: Duration) {
        let launch = &self.agent.launch;
        let text = |message| String::from_utf8(launch.line(message)).expect("JSON is UTF-8");
        let call = text(tool_use("<id>", "Read", &json!({"ns": "<ns>"})));
        let result = text(tool_result("<id>", &"x".repeat(output_bytes), false));
        let (before_id, after_id) = result.rsplit_once("<id>").expect("the placeholder");
        let batch = fresh_id("toolu");
        for n in 0..count {
            let id = format!("{batch}_{n}");
            let now = UNIX_EPOCH.elapsed().unwrap_or_default().as_nanos();
            let call = call
                .replace("<id>", &id)
                .replace("\"<ns>\"", &now.to_string());
            wire::write([&call, before_id, &id, after_id].concat().as_bytes());
            self.steer();
            if !self.agent.inbox.pause(gap) {
                return;
            }
        }
    }

    pub fn read_huge(&self, bytes: usize) {
        let (launch, id) = (&self.agent.launch, fresh_id("toolu"));
        launch.emit(tool_use(&id, "Read", &json!({"file_path": "huge.log"})));
        let line = String::from_utf8(launch.line(tool_result(&id, "<output>", false)))
            .expect("JSON is UTF-8");
        let (head, tail) = line.split_once("<output>").expect("the placeholder");
        let _whole_line = io::stdout().lock();
        wire::write(head.as_bytes());
        let chunk = [b'x'; 1 << 16];
        for _ in 0..bytes.div_ceil(chunk.len()) {
            wire::write(&chunk);
        }
        wire::write(tail.as_bytes());
    }

    /// The input to run the tool with, or why it may not run.
    fn permit(&self, id: &str, name: &str, mut input: Value) -> Result<Value, String> {
        let launch = &self.agent.launch;
        let lists = |flag| {
            launch
                .flag(flag)
                .map(|names| names.split([',', ' ']).any(|listed| listed == name))
        };
        if lists("--tools") == Some(false) || lists("--disallowedTools") == Some(true) {
            return Err(format!("No such tool available: {name}"));
        }
        let mut asks = self.asks_about_everything()
            || !(READ_ONLY.contains(&name) || lists("--allowedTools") == Some(true));

        let hook = self.agent.inbox.state.lock().pre_tool_hook.clone();
        if let Some(hook) = hook {
            let call = json!({"hook_event_name": "PreToolUse", "tool_name": name, "tool_input": input, "tool_use_id": id});
            let answer = self.ask(json!({"subtype": "hook_callback", "callback_id": hook, "input": call, "tool_use_id": id}))?;
            let output = &answer["hookSpecificOutput"];
            input = output.get("updatedInput").cloned().unwrap_or(input);
            match output["permissionDecision"].as_str() {
                Some("deny") => return Err(text_of(&output["permissionDecisionReason"])),
                Some(decision) => asks = decision == "ask",
                None => {}
            }
        }
        if !asks
            || launch.has("--dangerously-skip-permissions")
            || launch.flag("--permission-mode") == Some("bypassPermissions")
        {
            return Ok(input);
        }
        if launch.flag("--permission-prompt-tool").is_none() {
            return Err(format!("Permission to use {name} has not been granted"));
        }
        let mut request = json!({"subtype": "can_use_tool", "tool_name": name, "input": input, "tool_use_id": id});
        if name == "AskUserQuestion" {
            request["requires_user_interaction"] = true.into();
        }
        let answer = self.ask(request)?;
        if answer["behavior"] == "allow" {
            return Ok(answer.get("updatedInput").cloned().unwrap_or(input));
        }
        if answer["interrupt"] == true {
            self.agent
                .inbox
                .update(|state| state.stop = Some(Stop::Interrupted));
        }
        Err(text_of(&answer["message"]))
    }

    fn asks_about_everything(&self) -> bool {
        let settings = self.agent.launch.flag("--settings").unwrap_or_default();
        let settings = std::fs::read_to_string(settings).unwrap_or(settings.to_owned());
        serde_json::from_str::<Value>(&settings)
            .is_ok_and(|settings| settings["permissions"]["ask"][0] == "*")
    }

    /// Sends a control request and waits for its answer. An interrupt withdraws it.
    fn ask(&self, request: Value) -> Result<Value, String> {
        let (launch, inbox, id) = (&self.agent.launch, &self.agent.inbox, fresh_id("req"));
        launch.emit(json!({"type": "control_request", "request_id": id, "request": request}));
        let mut state = inbox.state.lock();
        inbox.changed.wait_while(&mut state, |state| {
            !state.answers.contains_key(&id) && state.stop.is_none() && !state.closed
        });
        let answer = state.answers.remove(&id);
        drop(state);
        answer.ok_or_else(|| {
            launch.emit(json!({"type": "control_cancel_request", "request_id": id}));
            "The request was withdrawn".to_owned()
        })
    }
}

fn tool_use(id: &str, name: &str, input: &Value) -> Value {
    assistant(
        &format!("msg_{id}"),
        json!({"type": "tool_use", "id": id, "name": name, "input": input}),
    )
}

fn text_of(value: &Value) -> String {
    value.as_str().unwrap_or_default().to_owned()
}
