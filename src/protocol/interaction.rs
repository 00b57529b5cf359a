//! Forms: `interaction.request`, `interaction.response` and `interaction.cancel`.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::{Time, TurnId};

#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct Request {
    pub request_id: String,
    pub session_id: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub turn_id: Option<TurnId>,
    #[cfg_attr(test, schemars(with = "Form"))]
    pub form: Value,
    pub blocking: bool,
    /// Absent or 0 means for ever.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub timeout_seconds: Option<u64>,
    pub at: Time,
    #[serde(flatten)]
    pub extras: Map<String, Value>,
}

/// A form that an agent wrote is passed on as it is, once it has a title and its fields have keys.
#[derive(Default, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct Form<'a> {
    pub title: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub description: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fields: Option<Vec<Field<'a>>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub submit_label: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cancel_label: Option<&'a str>,
    /// A review has its `workflowId` and `artifacts` here.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub metadata: Option<Map<String, Value>>,
}

#[derive(Default, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct Field<'a> {
    pub key: String,
    /// In a review, the key again: servers written for agent-phonon read it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub name: Option<&'a str>,
    pub label: &'a str,
    pub r#type: FieldType,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub required: Option<bool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub help: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub placeholder: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub default_value: Option<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub options: Option<Vec<Choice<'a>>>,
    /// Any text is a valid answer.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub allow_other: Option<bool>,
}

#[derive(Default, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub enum FieldType {
    #[default]
    Text,
    Textarea,
    Number,
    Boolean,
    Select,
    Multiselect,
    Date,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Choice<'a> {
    pub label: &'a str,
    pub value: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub description: Option<&'a str>,
}

impl Request {
    pub fn new(session_id: String, form: Value) -> Self {
        Self {
            request_id: format!("int_{}", uuid::Uuid::new_v4().simple()),
            session_id,
            turn_id: None,
            form,
            blocking: true,
            timeout_seconds: None,
            at: Time::now(),
            extras: Map::new(),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub enum Action {
    Submit,
    Cancel,
    Timeout,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Reply {
    pub action: Action,
    #[serde(default)]
    pub values: Map<String, Value>,
}

impl Reply {
    pub fn empty(action: Action) -> Self {
        Self {
            action,
            values: Map::new(),
        }
    }

    /// Servers answer with `{action, values}`, with `{values}` alone, or with the bare values.
    /// Anything else cancels.
    pub fn read(answer: Value) -> Self {
        let Value::Object(mut members) = answer else {
            return Self::empty(Action::Cancel);
        };
        members.remove("requestId");
        members.retain(|_, member| !member.is_null());
        let action = match members.remove("action") {
            Some(action) => Action::deserialize(action).unwrap_or(Action::Cancel),
            None if members.is_empty() => Action::Cancel,
            None => Action::Submit,
        };
        let values = match members.remove("values") {
            Some(Value::Object(values)) => values,
            _ => {
                members.remove("at");
                members
            }
        };
        Self { action, values }
    }
}

#[derive(Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct ResponseParams {
    pub request_id: String,
    #[serde(flatten)]
    pub reply: Reply,
}

#[derive(Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct CancelParams {
    pub request_id: String,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct CancelResponse {
    pub request_id: String,
    pub cancelled: bool,
}
