//! Control requests: ours to the CLI, and its own for approvals and questions.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use super::side::Request;
use super::{ClaudeDriver, Out};
use crate::agent::adapters::claude::command_line::READ_ONLY_TOOLS;
use crate::agent::adapters::claude::commands::{Listed, Safety};
use crate::agent::adapters::claude::wire::{self, ControlResponse, Message};
use crate::agent::{AgentError, AskId, Decision, Event, InputId, Prompt, TurnOutcome};
use crate::protocol::discovery::DEFAULT_MODEL;

#[derive(Serialize, Deserialize)]
pub(super) enum Purpose {
    Initialize,
    /// These four prepare the prompt with this id.
    FindDefaultModel(InputId),
    SetModel(InputId),
    ReloadSkills(InputId),
    FindCommand(InputId),
    ContextUse,
    Interrupt,
}

/// The answer to the `PreToolUse` hook. The model can leave the manual mode by itself, by
/// `EnterPlanMode` or through a sub-agent that has a mode of its own. The CLI would then decide
/// in the approver's place, so there each call is made to ask.
fn hook_opinion(call: &Value, must_ask: bool) -> Value {
    let only_reads = READ_ONLY_TOOLS
        .iter()
        .any(|tool| call["tool_name"] == *tool);
    match call["permission_mode"].as_str() {
        None | Some("default" | "manual") if !must_ask => json!({}),
        // `useAutoModeDuringPlan` is off, so a read outside the project asks as usual.
        Some("plan") if only_reads && !must_ask => json!({}),
        _ => {
            let ask = json!({"hookEventName": "PreToolUse", "permissionDecision": "ask"});
            json!({"hookSpecificOutput": ask})
        }
    }
}

impl ClaudeDriver {
    pub(super) fn request(&mut self, purpose: Purpose, request: &Value, out: &mut Out) {
        let id = self.next_id();
        out.write(wire::control(&id, request));
        self.requests.insert(id, purpose);
    }

    /// Takes the next step towards submitting a prompt.
    pub(super) fn prepare(&mut self, mut prompt: Prompt, out: &mut Out) {
        let (id, reload) = (prompt.id.clone(), json!({"subtype": "reload_skills"}));
        let has_model = self.model.as_ref() == Some(&prompt.model);
        if std::mem::take(&mut prompt.reload_skills) {
            self.request(Purpose::ReloadSkills(id), &reload, out);
        } else if has_model && prompt.command.is_none() {
            self.must_ask = false;
            return self.submit(id, wire::prompt(&prompt), out);
        } else if has_model {
            // The CLI must run the file that is about to be judged, and no older text of it.
            self.request(Purpose::FindCommand(id), &reload, out);
        } else if prompt.model == DEFAULT_MODEL {
            // To `set_model`, `default` means the vendor's choice, not the owner's.
            let read = json!({"subtype": "get_settings"});
            self.request(Purpose::FindDefaultModel(id), &read, out);
        } else {
            self.set_model(id, &prompt.model, out);
        }
        self.preparing = Some(prompt);
    }

    pub(super) fn list_commands(&self, listed: &Value, out: &mut Out) {
        out.request(Request::ListCommands(
            self.places.clone(),
            Listed::all(listed),
        ));
    }

    /// A command is judged again before each run, since the agent can edit its file.
    fn judge_command(&self, id: InputId, skills: &Value, out: &mut Out) {
        let prompt = self.preparing.as_ref().filter(|prompt| prompt.id == id);
        if let Some(command) = prompt.and_then(|prompt| prompt.command.as_ref()) {
            let listed = Listed::all(skills)
                .into_iter()
                .find(|it| it.name == command.name);
            let listed = listed.unwrap_or_else(|| Listed::named(&command.name));
            out.request(Request::JudgeCommand(self.places.clone(), id, listed));
        }
    }

    pub(super) fn run_command(&mut self, id: InputId, safety: Safety, out: &mut Out) {
        let Some(prompt) = self.preparing.take_if(|prompt| prompt.id == id) else {
            return;
        };
        if safety == Safety::Unsafe {
            let why = "the command is gone, or now picks a model, has hooks or names a file outside the project";
            return self.give_up(id, TurnOutcome::Failed(why.into()), out);
        }
        self.must_ask = safety == Safety::PreapprovesTools;
        self.submit(id, wire::prompt(&prompt), out);
    }

    fn set_model(&mut self, prompt: InputId, model: &str, out: &mut Out) {
        self.model = None;
        let switch = json!({"subtype": "set_model", "model": model});
        self.request(Purpose::SetModel(prompt), &switch, out);
    }

    /// Without `cancel_queued`, queued input would start a turn of its own.
    pub(super) fn interrupt(&mut self, out: &mut Out) {
        if self.turn.is_some() || !self.queued.is_empty() {
            let stop = json!({"subtype": "interrupt", "cancel_queued": true});
            self.request(Purpose::Interrupt, &stop, out);
        }
    }

    pub(super) fn is_interrupting(&self) -> bool {
        let mut waiting = self.requests.values();
        waiting.any(|purpose| matches!(purpose, Purpose::Interrupt))
    }

    /// Without `detail`, this would make dozens of token-count requests.
    pub(super) fn measure_context(&mut self, out: &mut Out) {
        let measure = json!({"subtype": "get_context_usage", "detail": "summary"});
        self.request(Purpose::ContextUse, &measure, out);
    }

    pub(super) fn control_response(
        &mut self,
        reply: ControlResponse,
        out: &mut Out,
    ) -> Result<(), AgentError> {
        match (self.requests.remove(&reply.request_id), reply.error) {
            (Some(Purpose::Initialize), Some(error)) => return Err(AgentError::Other(error)),
            (Some(Purpose::Initialize), None) => {
                (self.is_ready, self.awaits_commands) = (true, true);
                self.list_commands(&reply.response["commands"], out);
            }
            (Some(Purpose::FindCommand(id)), _) => {
                self.judge_command(id, &reply.response["skills"], out);
            }
            (Some(Purpose::ContextUse), None) => out.emit(Event::ContextUse {
                used: reply.response["totalTokens"].as_u64(),
                window: reply.response["maxTokens"].as_u64(),
            }),
            (Some(Purpose::ReloadSkills(id)), _) => {
                if let Some(prompt) = self.preparing.take_if(|prompt| prompt.id == id) {
                    self.prepare(prompt, out);
                }
            }
            (Some(Purpose::FindDefaultModel(id)), _)
                if self
                    .preparing
                    .as_ref()
                    .is_some_and(|prompt| prompt.id == id) =>
            {
                let variable = self.model_variable.clone();
                let setting = reply.response["effective"]["model"].as_str();
                self.set_model(
                    id,
                    variable.as_deref().or(setting).unwrap_or(DEFAULT_MODEL),
                    out,
                );
            }
            (Some(Purpose::SetModel(id)), error) => {
                match (self.preparing.take_if(|prompt| prompt.id == id), error) {
                    (Some(prompt), Some(error)) => {
                        let why = format!("cannot switch to the model {}: {error}", prompt.model);
                        self.give_up(id, TurnOutcome::Failed(why), out);
                    }
                    (Some(prompt), None) => {
                        self.model = Some(prompt.model.clone());
                        self.prepare(prompt, out);
                    }
                    (None, _) => {}
                }
            }
            _ => {}
        }
        Ok(())
    }

    pub(super) fn control_request(&mut self, message: Message<'_>, out: &mut Out) {
        let Some((ask, request)) = message.request_id.map(AskId::from).zip(message.request) else {
            return;
        };
        if request.subtype == "hook_callback" {
            let opinion = hook_opinion(&request.input, self.must_ask);
            out.write(wire::control_reply(&ask, Ok(opinion)));
        } else if request.subtype != "can_use_tool" {
            let refusal = wire::control_reply(&ask, Err("phonond does not support this request"));
            out.write(refusal);
        } else if self.tools.exclude(&request.tool_name) {
            let reason = "This tool is not among the session's allowed tools.".into();
            out.write(wire::verdict(&ask, Decision::Refuse { reason }));
        } else if request.tool_name == "AskUserQuestion" {
            let questions = wire::questions(&request.input);
            self.questions.insert(ask.clone(), request.input);
            out.emit(Event::Questions(ask, questions));
        } else {
            out.emit(Event::Ask(ask, Box::new(request.into_tool_request())));
        }
    }

    /// The answers travel in the tool's own input, keyed by their questions.
    pub(super) fn answer(&mut self, ask: &AskId, answers: Option<Vec<Vec<String>>>, out: &mut Out) {
        let decision = match self.questions.remove(ask).zip(answers) {
            Some((mut input @ Value::Object(_), answers)) => {
                let questions = wire::questions(&input).into_iter();
                let answers = answers.iter().map(|labels| labels.join(", ").into());
                let pairs = questions.map(|question| question.text).zip(answers);
                input["answers"] = pairs.collect::<Map<_, _>>().into();
                Decision::Modify(input)
            }
            _ => Decision::Refuse {
                reason: "The user did not answer.".into(),
            },
        };
        out.write(wire::verdict(ask, decision));
    }
}
