//! Turns a request's JSON into typed parameters.

use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::{Error, Result};

/// Members that hold the caller's own data, in which a null is a value.
const FREE_FORM: [&str; 5] = ["patch", "metadata", "input", "values", "args"];

/// The longest id or tag that a caller may choose. They are repeated in events and lists.
pub const MAX_ID_BYTES: usize = 256;

/// Parameters of a method that takes none.
#[derive(Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Nothing {}

/// The published SDKs send `null` for an absent field, and for absent parameters.
pub fn without_nulls(mut params: Value) -> Value {
    drop_nulls(&mut params);
    if params.is_null() {
        Value::Object(serde_json::Map::new())
    } else {
        params
    }
}

fn drop_nulls(value: &mut Value) {
    match value {
        Value::Object(members) => members.retain(|name, member| {
            if !FREE_FORM.contains(&name.as_str()) {
                drop_nulls(member);
            }
            !member.is_null()
        }),
        Value::Array(items) => items.iter_mut().for_each(drop_nulls),
        _ => {}
    }
}

/// A failure names the field at fault.
pub fn decode<T: DeserializeOwned>(params: Value) -> Result<T> {
    if !params.is_object() {
        return Err(Error::invalid("invalid params: expected an object"));
    }
    serde_path_to_error::deserialize(params)
        .map_err(|error| Error::invalid(format!("invalid params: {error}")))
}

pub fn check_id(field: &str, id: &str) -> Result<()> {
    if id.len() > MAX_ID_BYTES {
        return Err(Error::invalid(format!(
            "{field} is longer than {MAX_ID_BYTES} bytes"
        )));
    }
    Ok(())
}

/// A page size: `default` when absent, else between 1 and `max`.
pub fn limit(asked: Option<u32>, default: u32, max: u32) -> Result<u32> {
    match asked.unwrap_or(default) {
        size if (1..=max).contains(&size) => Ok(size),
        _ => Err(Error::invalid(format!("limit must be between 1 and {max}"))),
    }
}
