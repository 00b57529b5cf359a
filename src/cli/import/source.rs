//! agent-phonon's `config.json`. Fields are taken one by one, so that the rest can be reported.

use std::path::Path;

use serde_json::{Map, Value};

use super::{Failure, Result};

pub struct Fields {
    /// Where this object stands in the file, such as `servers[0]`. Empty at the top.
    pub place: String,
    fields: Map<String, Value>,
}

impl Fields {
    pub fn read(file: &Path) -> Result<Self> {
        let unreadable = |why: String| Failure::file("read", file, why);
        let text = std::fs::read_to_string(file).map_err(|error| unreadable(error.to_string()))?;
        match serde_json::from_str(text.trim_start_matches('\u{feff}')) {
            Ok(Value::Object(fields)) => Ok(Self {
                place: String::new(),
                fields,
            }),
            Ok(_) => Err(unreadable("it holds no JSON object".into())),
            Err(error) => Err(unreadable(error.to_string())),
        }
    }

    pub fn take(&mut self, key: &str) -> Option<Value> {
        self.fields.remove(key).filter(|value| !value.is_null())
    }

    /// Empty text counts as absent.
    pub fn text(&mut self, key: &str) -> Result<Option<String>> {
        match self.take(key) {
            None => Ok(None),
            Some(Value::String(text)) => Ok(Some(text).filter(|text| !text.is_empty())),
            Some(_) => Err(self.mistyped(key, "text")),
        }
    }

    pub fn list(&mut self, key: &str) -> Result<Vec<Self>> {
        let list = self.take(key).unwrap_or(Value::Array(Vec::new()));
        let objects: Vec<Map<_, _>> =
            serde_json::from_value(list).map_err(|_| self.mistyped(key, "a list of objects"))?;
        let each = objects.into_iter().enumerate().map(|(index, fields)| Self {
            place: format!("{}[{index}]", self.path(key)),
            fields,
        });
        Ok(each.collect())
    }

    /// A line for each field that nothing took. It never quotes a value, which may be a secret.
    pub fn unread(&self) -> Vec<String> {
        let keys = self.fields.iter().filter(|(_, value)| !value.is_null());
        keys.map(|(key, _)| format!("{}: phonond has no such setting", self.path(key)))
            .collect()
    }

    fn path(&self, key: &str) -> String {
        format!("{}.{key}", self.place)
            .trim_start_matches('.')
            .to_owned()
    }

    fn mistyped(&self, key: &str, expected: &str) -> Failure {
        Failure::because(format!(
            "nothing was imported: {} is not {expected}",
            self.path(key)
        ))
    }
}
