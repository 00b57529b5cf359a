//! The console's types: those that its modules import by name, and what those refer to.

use std::fs;
use std::path::Path;

use serde_json::Value;

use super::definitions::{Definitions, PREFIX};

pub fn declarations(console: &Path, definitions: &Definitions) -> String {
    let wanted = imported(console).into_iter();
    let wanted = wanted.map(|name| format!("{PREFIX}{name}")).collect();
    let mut text = String::from("// Written from the Rust types by `src/describe`. Do not edit.\n");
    for (name, schema) in definitions.used_by(&wanted) {
        text += &format!("\nexport type {name} = {};\n", declare(&schema, ""));
    }
    text
}

/// The names in each `@import { A, B } from ".../types.js"` under `path`.
fn imported(path: &Path) -> Vec<String> {
    if let Ok(entries) = fs::read_dir(path) {
        return entries
            .flat_map(|it| imported(&it.unwrap().path()))
            .collect();
    }
    let source = fs::read_to_string(path).unwrap_or_default();
    let lists = source.split("@import {").skip(1).filter_map(|import| {
        let (names, from) = import.split_once('}')?;
        from.split('"')
            .nth(1)?
            .ends_with("/types.js")
            .then_some(names)
    });
    let names = lists.flat_map(|names| names.split(','));
    let name = |it: &str| {
        it.split_whitespace()
            .find(|it| *it != "*")
            .map(String::from)
    };
    names.filter_map(name).collect()
}

fn declare(schema: &Value, indent: &str) -> String {
    let each = |keyword: &str| -> Vec<_> {
        let schemas = schema[keyword].as_array().into_iter().flatten();
        schemas.map(|it| declare(it, indent)).collect()
    };
    if let Some(only) = schema.get("const") {
        return only.to_string();
    }
    if let Some(words) = schema["enum"].as_array() {
        return Vec::from_iter(words.iter().map(Value::to_string)).join(" | ");
    }
    let kinds = match &schema["type"] {
        Value::Array(kinds) => kinds.iter().filter_map(Value::as_str).collect(),
        kind => Vec::from_iter(kind.as_str()),
    };
    let of_kind = |kind: &str| match kind {
        "integer" => "number".into(),
        "array" if schema["prefixItems"].is_array() => {
            format!("[{}]", each("prefixItems").join(", "))
        }
        "array" => format!("Array<{}>", declare(&schema["items"], indent)),
        "object" => object(schema, indent),
        other => other.into(),
    };
    let mut parts = each("allOf");
    parts.extend(schema["$ref"].as_str().map(|it| it.replace(PREFIX, "")));
    let unions = [
        kinds.into_iter().map(of_kind).collect(),
        each("oneOf"),
        each("anyOf"),
    ];
    let unions: Vec<_> = unions.into_iter().filter(|it| !it.is_empty()).collect();
    let is_alone = parts.len() + unions.len() == 1;
    parts.extend(
        unions
            .iter()
            .map(|union| match is_alone || union.len() == 1 {
                true => union.join(" | "),
                false => format!("({})", union.join(" | ")),
            }),
    );
    match parts.is_empty() {
        true => "unknown".into(),
        false => parts.join(" & "),
    }
}

fn object(schema: &Value, indent: &str) -> String {
    let Some(members) = schema["properties"].as_object() else {
        let values = declare(&schema["additionalProperties"], indent);
        return format!("Record<string, {values}>");
    };
    let (inner, required) = (format!("{indent}  "), schema["required"].as_array());
    let member = |(name, member): (&String, _)| {
        let is_required = required.is_some_and(|all| all.iter().any(|it| it == name));
        let mark = if is_required { "" } else { "?" };
        format!("{inner}{name}{mark}: {};\n", declare(member, &inner))
    };
    format!(
        "{{\n{}{indent}}}",
        String::from_iter(members.iter().map(member))
    )
}
