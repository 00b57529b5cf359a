//! A session's model, thinking level and mode: what they are, and the requests that change them.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::wire::{Call, Configuration};
use crate::agent::Event;
use crate::protocol::discovery::DEFAULT_MODEL;
use crate::sys::rpc::RpcError;

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Settings {
    /// The model that the agent chose when the conversation began.
    pub default_model: String,
    model: String,
    /// The level that the tenant asked for.
    pub thinking: Option<String>,
    thinking_is_set: bool,
    /// The mode in which the session opened, which is the owner's choice.
    mode: Option<String>,
    /// The ids of config options. That for thinking is known only while it offers the level.
    model_option: Option<String>,
    thinking_option: Option<String>,
    mode_option: Option<String>,
}

impl Settings {
    pub fn adopt(&mut self, told: &Configuration) {
        if let Some(model) = told.model() {
            self.model = model.into();
        }
        self.mode = self.mode.take().or(told.mode().map(String::from));
        // One option can change the others, so an agent always sends them all.
        if told.config_options.is_some() {
            let level = self.thinking.as_deref().unwrap_or_default();
            let option = told.option("thought_level");
            let option = option.filter(|it| it.choices().any(|choice| choice.value == level));
            self.thinking_is_set = option.is_some_and(|it| it.current_value == level);
            self.thinking_option = option.map(|it| it.id.clone());
            self.model_option = told.option("model").map(|it| it.id.clone());
            self.mode_option = told.option("mode").map(|it| it.id.clone());
        }
    }

    /// The model to switch to and how, unless it is the current one.
    pub fn switch_model(&self, wanted: &str) -> Option<(String, Call)> {
        let model = if wanted == DEFAULT_MODEL {
            &self.default_model
        } else {
            wanted
        };
        let call = match &self.model_option {
            Some(option) => set_option(option, model),
            None => ("session/set_model", json!({"modelId": model})),
        };
        (!model.is_empty() && model != self.model).then(|| (model.into(), call))
    }

    /// How to set the thinking level, if that is due and the current model has it.
    pub fn set_thinking(&mut self, events: &mut Vec<Event>) -> Option<Call> {
        let level = self.thinking.as_ref().filter(|_| !self.thinking_is_set)?;
        let call = (self.thinking_option.as_ref()).map(|option| set_option(option, level));
        if call.is_none() {
            self.thinking = None;
            events.push(Event::ignored_option("thinking"));
        }
        call
    }

    /// Takes the response to a switch to `model`, or with none to setting the thinking level.
    pub fn changed(
        &mut self,
        model: Option<String>,
        response: Result<Value, RpcError>,
    ) -> Result<(), String> {
        if let Ok(Ok(told)) = response.as_ref().map(Configuration::deserialize) {
            self.adopt(&told);
        }
        match (model, response) {
            (Some(model), Ok(_)) => self.model = model,
            (Some(model), Err(why)) => {
                return Err(format!("cannot switch to the model {model}: {why}"));
            }
            (None, Ok(_)) => self.thinking_is_set = true,
            (None, Err(_)) => self.thinking_option = None,
        }
        Ok(())
    }

    /// How to leave a mode that the agent has entered, unless it is the owner's.
    pub fn leave_mode(&mut self, entered: &str) -> Option<Call> {
        let owners = self.mode.get_or_insert_with(|| entered.into());
        (owners != entered).then(|| match &self.mode_option {
            Some(option) => set_option(option, owners),
            None => ("session/set_mode", json!({"modeId": owners})),
        })
    }
}

fn set_option(id: &str, value: &str) -> Call {
    (
        "session/set_config_option",
        json!({"configId": id, "value": value}),
    )
}
