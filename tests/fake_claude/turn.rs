//! One turn, from `init` to `result`.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use serde_json::{Value, json};

use crate::Agent;
use crate::inbox::{Input, Purpose, Stop, Work};
use crate::launch::steps_for;
use crate::script::{Kind, Step};

pub struct Turn<'a> {
    pub agent: &'a Arc<Agent>,
    /// The last message, which is all that the real CLI repeats in its `result`.
    pub last_text: String,
    pub api_error: Option<u16>,
    pub in_tool: bool,
    pub cost_usd: f64,
    pub cached_tokens: u64,
    steps: VecDeque<Step>,
    uuids: Vec<String>,
}

/// Every model turn reports the same use.
pub fn usage() -> Value {
    json!({"input_tokens": 120, "output_tokens": 30, "cache_read_input_tokens": 0, "cache_creation_input_tokens": 0})
}

impl<'a> Turn<'a> {
    pub fn new(agent: &'a Arc<Agent>) -> Self {
        Self {
            agent,
            last_text: String::new(),
            api_error: None,
            in_tool: false,
            cost_usd: 0.0,
            cached_tokens: 0,
            steps: VecDeque::new(),
            uuids: Vec::new(),
        }
    }

    pub fn run(mut self, work: Work) {
        let launch = &self.agent.launch;
        launch.session_state("running");
        let mut result = match work {
            Work::Input(input) => self.answer(&input),
            Work::FinishedTask { id, steps } => {
                launch.system(
                    "task_notification",
                    json!({"task_id": id, "status": "completed"}),
                );
                self.init();
                self.steps = steps.into();
                let mut result = self.query();
                result["origin"] = json!({"kind": "task-notification"});
                result
            }
        };
        result["type"] = "result".into();
        result["result"] = std::mem::take(&mut self.last_text).into();
        result["user_message_uuids"] = json!(self.uuids);
        launch.emit(result);
        for uuid in &self.uuids {
            launch.lifecycle(Some(uuid), "completed");
        }
        launch.session_state("idle");
    }

    /// Lets waiting prompts join this turn, as happens after a tool result.
    pub fn steer(&mut self) {
        if self.goes_on() {
            for input in self
                .agent
                .inbox
                .take_inputs(|input| input.purpose == Purpose::Prompt)
            {
                self.start(&input);
                self.hear(&input, true);
            }
        }
    }

    pub fn goes_on(&self) -> bool {
        self.api_error.is_none() && self.agent.inbox.pause(Duration::ZERO)
    }

    fn answer(&mut self, input: &Input) -> Value {
        let launch = &self.agent.launch;
        let had_history = launch.has_history();
        launch.save();
        self.start(input);
        self.init();
        match input.purpose {
            Purpose::Prompt => {
                self.hear(input, false);
                return self.query();
            }
            Purpose::Context => launch.note(Kind::Context, &input.text, Value::Null),
            Purpose::Compact if had_history => self.compact(input),
            Purpose::Compact => {}
        }
        json!({"subtype": "success", "is_error": false, "num_turns": 0})
    }

    fn start(&mut self, input: &Input) {
        self.agent
            .launch
            .lifecycle(input.uuid.as_deref(), "started");
        self.uuids.extend(input.uuid.clone());
    }

    fn hear(&mut self, input: &Input, joined: bool) {
        self.agent.launch.note(
            Kind::Prompt,
            &input.text,
            json!({"joined": joined, "images": input.images, "command": input.is_command}),
        );
        self.steps.extend(steps_for(&input.text));
    }

    fn init(&self) {
        let model = self.agent.launch.model.lock().clone();
        let fields = json!({"model": model, "permissionMode": "default", "tools": ["Bash", "Read", "Write"], "skills": []});
        self.agent.launch.system("init", fields);
    }

    fn compact(&self, input: &Input) {
        let launch = &self.agent.launch;
        launch.note(Kind::Compact, &input.text, Value::Null);
        launch.system("status", json!({"status": "compacting"}));
        launch.system(
            "status",
            json!({"status": null, "compact_result": "success"}),
        );
        let sizes = json!({"trigger": "manual", "pre_tokens": 150, "post_tokens": 40});
        launch.system("compact_boundary", json!({"compact_metadata": sizes}));
        let summary = json!({"role": "user", "content": "A summary of the conversation so far."});
        launch.emit(json!({"type": "user", "isSynthetic": true, "message": summary}));
    }

    /// Takes the steps, and describes how they ended.
    fn query(&mut self) -> Value {
        while self.goes_on()
            && let Some(step) = self.steps.pop_front()
        {
            self.take(step);
        }
        let stop = self.agent.inbox.state.lock().stop;
        let (subtype, is_error, reason) = match (self.api_error, stop) {
            (Some(_), _) => ("success", true, "api_error"),
            (_, None) => ("success", false, "completed"),
            (_, Some(Stop::Displaced)) => ("success", false, "aborted_streaming"),
            (_, Some(Stop::Interrupted)) if self.in_tool => {
                ("error_during_execution", true, "aborted_tools")
            }
            (_, Some(Stop::Interrupted)) => ("error_during_execution", true, "aborted_streaming"),
        };
        let model = self.agent.launch.model.lock().clone();
        let spent = json!({"inputTokens": 120, "outputTokens": 30, "cacheReadInputTokens": self.cached_tokens, "costUSD": self.cost_usd});
        json!({
            "model_usage_since_last_result": {&model: spent},
            "subtype": subtype, "is_error": is_error, "terminal_reason": reason, "num_turns": 1,
            "api_error_status": self.api_error, "usage": usage(), "total_cost_usd": 0.0,
            "modelUsage": {model: {"contextWindow": 1000}},
        })
    }
}
