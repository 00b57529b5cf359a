//! The named schemas that the wire protocol, the local API and the console share.

use std::collections::{BTreeMap, BTreeSet};

use schemars::generate::SchemaSettings;
use schemars::transform::{RecursiveTransform, Transform};
use schemars::{Schema, SchemaGenerator};
use serde_json::{Map, Value};

use crate::protocol::shape::Shape;

pub const PREFIX: &str = "#/$defs/";

/// A type has a schema for each direction, since a member with a default need not be read, but is
/// always written. Until [`Generator::finish`], a reference says which one it means.
const READ: &str = "#/read/";
const WRITTEN: &str = "#/written/";

pub struct Generator {
    read: SchemaGenerator,
    written: SchemaGenerator,
}

impl Default for Generator {
    fn default() -> Self {
        let settings = |prefix: &'static str| {
            SchemaSettings::draft2020_12().with(|it| {
                it.definitions_path = prefix.into();
                it.untagged_enum_variant_titles = true;
            })
        };
        Self {
            read: settings(READ).for_deserialize().into(),
            written: settings(WRITTEN).for_serialize().into(),
        }
    }
}

impl Generator {
    /// The schema of JSON that the daemon reads.
    pub fn read(&mut self, shape: Shape) -> Value {
        tidy(shape(&mut self.read))
    }

    /// The schema of JSON that the daemon writes.
    pub fn written(&mut self, shape: Shape) -> Value {
        tidy(shape(&mut self.written))
    }

    /// What a schema refers to, or else the schema itself.
    pub fn resolve(&self, schema: &Value) -> Value {
        let reference = schema["$ref"].as_str().unwrap_or_default();
        let found = [(READ, &self.read), (WRITTEN, &self.written)]
            .into_iter()
            .find_map(|(prefix, it)| it.definitions().get(reference.strip_prefix(prefix)?));
        tidy(found.unwrap_or(schema).clone().try_into().unwrap())
    }

    /// Gives each definition its final name, in `documents` too. A type has one for both
    /// directions if they agree. Otherwise the name of the one that is read ends in `Input`.
    pub fn finish(self, documents: [&mut Value; 2]) -> Definitions {
        let mut names = type_names(READ, &self.read);
        names.extend(type_names(WRITTEN, &self.written));
        let definition = |reference: &String, names: &BTreeMap<String, String>| {
            let mut schema = self.resolve(&serde_json::json!({"$ref": reference}));
            rename(&mut schema, names);
            schema
        };
        // A new name for one type changes those that refer to it, so this repeats until none does.
        let definitions = loop {
            let (mut definitions, mut differing) = (Map::new(), Vec::new());
            for (reference, name) in names.iter().rev() {
                let schema = definition(reference, &names);
                if *definitions.entry(name).or_insert(schema.clone()) != schema {
                    assert!(reference.starts_with(READ), "two types are named {name}");
                    assert!(!name.ends_with("Input"), "two types are named {name}");
                    differing.push(reference.clone());
                }
            }
            if differing.is_empty() {
                break definitions;
            }
            for reference in differing {
                names.get_mut(&reference).unwrap().push_str("Input");
            }
        };
        for document in documents {
            rename(document, &names);
        }
        Definitions(definitions)
    }
}

/// The name of each reference. schemars tells the many `ListParams` apart by a number, in the order
/// of their use, and shows which type has which only in its `Debug` text.
fn type_names(prefix: &str, generator: &SchemaGenerator) -> BTreeMap<String, String> {
    let text = format!("{generator:?}");
    let name_of = |entry: &str| {
        let quoted: Vec<_> = entry.split('"').collect();
        let paths = quoted[1].split("phonond::").skip(1);
        let reference = format!("{prefix}{}", quoted[3]);
        (reference, paths.map(type_name).collect())
    };
    text.split("SchemaUid(").skip(1).map(name_of).collect()
}

/// `protocol::session::ListParams` is `SessionListParams`, and `protocol::owner::Link` is `Link`.
fn type_name(path: &str) -> String {
    let path = path.split(['<', '>', ',']).next().unwrap();
    let parts: Vec<_> = path.split("::").filter(|it| *it != "dispatch").collect();
    let (module, name) = (parts[1].trim_end_matches('s'), parts[parts.len() - 1]);
    let is_general = ["access", "ids", "owner", "params", "shape"].contains(&parts[1]);
    if is_general || name.to_lowercase().contains(module) {
        return name.into();
    }
    format!("{}{}{name}", module[..1].to_uppercase(), &module[1..])
}

fn rename(value: &mut Value, names: &BTreeMap<String, String>) {
    match value {
        Value::Object(members) => members.values_mut().for_each(|it| rename(it, names)),
        Value::Array(items) => items.iter_mut().for_each(|it| rename(it, names)),
        Value::String(text) if names.contains_key(text) => {
            *text = format!("{PREFIX}{}", names[text.as_str()]);
        }
        _ => {}
    }
}

pub struct Definitions(Map<String, Value>);

impl Definitions {
    /// Those that `document` refers to, directly or not.
    pub fn used_by(&self, document: &Value) -> Map<String, Value> {
        let (mut names, mut unread) = (BTreeSet::new(), vec![document]);
        while let Some(value) = unread.pop() {
            match value {
                Value::Object(members) => unread.extend(members.values()),
                Value::Array(items) => unread.extend(items),
                Value::String(text) => {
                    let new = text.strip_prefix(PREFIX).filter(|name| names.insert(*name));
                    unread.extend(new.map(|name| self.get(name)));
                }
                _ => {}
            }
        }
        let entry = |name: &str| (name.into(), self.get(name).clone());
        names.into_iter().map(entry).collect()
    }

    fn get(&self, name: &str) -> &Value {
        let found = self.0.get(name);
        found.unwrap_or_else(|| panic!("no type is named {name}"))
    }
}

/// Leaves out what is true of Rust rather than of the JSON.
pub fn tidy(mut schema: Schema) -> Value {
    let mut each = RecursiveTransform(|schema: &mut Schema| {
        let Some(schema) = schema.as_object_mut() else {
            return;
        };
        if let Some(Value::String(text)) = schema.get_mut("description") {
            *text = text
                .replace('\n', " ")
                .replace("[`", "`")
                .replace("`]", "`");
        }
        schema.retain(|keyword, value| match keyword.as_str() {
            "format" => value == "date-time" || value == "uri",
            "default" => !value.is_null() && !value.is_object(),
            _ => true,
        });
        merge_words(schema);
        let required = schema.get("required").and_then(Value::as_array).cloned();
        let members = schema.get_mut("properties").and_then(Value::as_object_mut);
        for (name, member) in members.into_iter().flatten() {
            if !required.iter().flatten().any(|it| it == name) {
                forbid_null(member);
            }
        }
    });
    each.transform(&mut schema);
    schema.into()
}

/// An enum whose variants have comments becomes one list of words, and one description.
fn merge_words(schema: &mut Map<String, Value>) {
    let variants = schema.get("oneOf").and_then(Value::as_array).cloned();
    let Some(variants) = variants.filter(|all| all.iter().all(|it| it["type"] == "string")) else {
        return;
    };
    let description = schema.remove("description");
    let mut notes = Vec::from_iter(description.and_then(|it| it.as_str().map(String::from)));
    let mut words = Vec::new();
    for variant in &variants {
        words.extend(variant["enum"].as_array().into_iter().flatten().cloned());
        words.extend(variant.get("const").cloned());
        if let (Some(word), Some(note)) =
            (variant["const"].as_str(), variant["description"].as_str())
        {
            notes.push(format!("`{word}`: {}", note.replace('\n', " ")));
        }
    }
    schema.remove("oneOf");
    schema.insert("type".into(), "string".into());
    schema.insert("enum".into(), words.into());
    schema.insert("description".into(), notes.join(" ").into());
}

/// A member that may be absent is never written as null, and a null that is read means absent.
fn forbid_null(member: &mut Value) {
    let Some(member) = member.as_object_mut() else {
        return;
    };
    if let Some(Value::Array(kinds)) = member.get_mut("type") {
        kinds.retain(|kind| kind != "null");
        if let [only] = &kinds[..] {
            let only = only.clone();
            member.insert("type".into(), only);
        }
    }
    if let Some(Value::Array(choices)) = member.get_mut("anyOf") {
        choices.retain(|choice| choice["type"] != "null");
        if let [Value::Object(only)] = &mut choices[..] {
            let mut only = std::mem::take(only);
            member.remove("anyOf");
            member.append(&mut only);
        }
    }
}
