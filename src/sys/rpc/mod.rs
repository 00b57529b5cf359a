//! JSON-RPC 2.0 messages, for the link and for agents that speak it on their pipes.

pub mod stdio;
mod unicode;
mod weight;

use std::borrow::Cow;

use serde::{Deserialize, Deserializer, Serialize};
use serde_json::value::RawValue;
use serde_json::{Value, json};

pub use unicode::well_formed;
pub use weight::{aside_if_large, outgrows, parse_value, tree_bytes};

use crate::protocol::{self, Code};

pub const PARSE_ERROR: i64 = -32700;
pub const INVALID_REQUEST: i64 = -32600;
pub const METHOD_NOT_FOUND: i64 = -32601;
const INVALID_PARAMS: i64 = -32602;
const APPLICATION_ERROR: i64 = -32000;

/// The `error` member of a response, ours or the other side's.
#[derive(Clone, Debug, Default, Serialize, Deserialize, thiserror::Error)]
#[serde(default)]
#[error("{message}")]
pub struct RpcError {
    pub code: i64,
    pub message: String,
    #[serde(skip_serializing_if = "Value::is_null")]
    pub data: Value,
}

impl RpcError {
    pub fn new(code: i64, message: impl Into<String>) -> Self {
        Self {
            code,
            message: message.into(),
            data: Value::Null,
        }
    }
}

impl From<protocol::Error> for RpcError {
    fn from(error: protocol::Error) -> Self {
        let code = if error.code == Code::InvalidParams {
            INVALID_PARAMS
        } else {
            APPLICATION_ERROR
        };
        Self {
            code,
            message: error.message,
            data: json!({"appCode": error.code}),
        }
    }
}

/// A message whose payload is not parsed yet. Absent parameters and results read as `null`.
#[derive(Debug)]
pub enum Message<'a> {
    Request {
        id: Value,
        method: Cow<'a, str>,
        params: &'a RawValue,
    },
    Notification {
        method: Cow<'a, str>,
        params: &'a RawValue,
    },
    Response {
        id: Value,
        outcome: Result<&'a RawValue, RpcError>,
    },
}

/// A frame that is no message, and the id to refuse it under.
#[derive(Debug)]
pub struct Malformed {
    pub id: Value,
    pub error: RpcError,
}

#[derive(Deserialize)]
struct Envelope<'a> {
    #[serde(borrow)]
    id: Option<&'a RawValue>,
    #[serde(borrow)]
    method: Option<&'a RawValue>,
    #[serde(borrow)]
    params: Option<&'a RawValue>,
    #[serde(borrow, default, deserialize_with = "present")]
    result: Option<&'a RawValue>,
    #[serde(borrow)]
    error: Option<&'a RawValue>,
}

/// Tells `"result": null` from no result at all.
fn present<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<&'de RawValue>, D::Error> {
    Deserialize::deserialize(deserializer).map(Some)
}

#[derive(Deserialize)]
struct MethodName<'a>(#[serde(borrow)] Cow<'a, str>);

pub fn parse(frame: &str) -> Result<Message<'_>, Malformed> {
    let no_request = |id: Option<Value>| Malformed {
        id: id.unwrap_or_default(),
        error: RpcError::new(INVALID_REQUEST, "not a JSON-RPC request"),
    };
    let envelope = match serde_json::from_str::<Envelope>(frame) {
        // serde would also read a struct from an array.
        Ok(envelope) if frame.trim_start().starts_with('{') => envelope,
        _ => {
            return Err(match serde_json::from_str::<&RawValue>(frame) {
                Ok(_) => no_request(None),
                Err(error) => Malformed {
                    id: Value::Null,
                    error: RpcError::new(PARSE_ERROR, format!("not JSON: {error}")),
                },
            });
        }
    };
    let Envelope {
        id,
        method,
        params,
        result,
        error,
    } = envelope;
    let id = id.map(|id| read_id(id).ok_or_else(|| no_request(None)));
    let id = id.transpose()?;
    if let Some(method) = method {
        let Ok(MethodName(method)) = serde_json::from_str(method.get()) else {
            return Err(no_request(id));
        };
        let params = params.unwrap_or(RawValue::NULL);
        return Ok(match id {
            Some(id) => Message::Request { id, method, params },
            None => Message::Notification { method, params },
        });
    }
    let outcome = match (error, result) {
        (Some(error), _) => Err(parse_value(error.get())
            .ok()
            .and_then(|error| serde_json::from_value(error).ok())
            .unwrap_or_else(|| RpcError::new(0, error.get()))),
        (None, Some(result)) => Ok(result),
        (None, None) => return Err(no_request(id)),
    };
    Ok(Message::Response {
        id: id.unwrap_or_default(),
        outcome,
    })
}

/// Only a string or a number is an id. Anything else may be a large tree, and is not parsed.
fn read_id(id: &RawValue) -> Option<Value> {
    let is_id = |first: char| first == '"' || first == '-' || first.is_ascii_digit();
    serde_json::from_str(id.get().starts_with(is_id).then(|| id.get())?).ok()
}

/// For our own types, whose keys are strings and which therefore always serialise.
pub fn to_json(value: &(impl Serialize + ?Sized)) -> String {
    serde_json::to_string(value).unwrap_or_else(|error| {
        tracing::error!(%error, "a message could not be serialised");
        "null".into()
    })
}

pub fn request(id: u64, method: &str, params: &(impl Serialize + ?Sized)) -> String {
    format!(
        r#"{{"jsonrpc":"2.0","id":{id},"method":{},"params":{}}}"#,
        to_json(method),
        to_json(params)
    )
}

pub fn notification(method: &str, params: &(impl Serialize + ?Sized)) -> String {
    format!(
        r#"{{"jsonrpc":"2.0","method":{},"params":{}}}"#,
        to_json(method),
        to_json(params)
    )
}

pub fn success(id: &Value, result: &(impl Serialize + ?Sized)) -> String {
    format!(
        r#"{{"jsonrpc":"2.0","id":{id},"result":{}}}"#,
        to_json(result)
    )
}

pub fn failure(id: &Value, error: &RpcError) -> String {
    format!(
        r#"{{"jsonrpc":"2.0","id":{id},"error":{}}}"#,
        to_json(error)
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn bad_frames_get_their_code_and_keep_a_usable_id() {
        for (frame, code, id) in [
            ("{", PARSE_ERROR, Value::Null),
            ("[1,\"a\",{},2,null]", INVALID_REQUEST, Value::Null),
            ("null", INVALID_REQUEST, Value::Null),
            ("{}", INVALID_REQUEST, Value::Null),
            (r#"{"method":7,"id":-1}"#, INVALID_REQUEST, json!(-1)),
            (r#"{"method":"a","id":{}}"#, INVALID_REQUEST, Value::Null),
        ] {
            let refusal = parse(frame).unwrap_err();
            assert_eq!((refusal.error.code, refusal.id), (code, id), "{frame}");
        }
    }

    #[test]
    fn a_null_result_is_a_response() {
        assert!(matches!(
            parse(r#"{"id":1,"result":null}"#),
            Ok(Message::Response { outcome: Ok(_), .. })
        ));
    }
}
