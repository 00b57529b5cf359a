//! The local API, as OpenAPI 3.1.

use std::collections::BTreeMap;

use schemars::SchemaGenerator;
use serde_json::{Value, json};

use super::definitions::Generator;
use super::wire::repeatable;
use crate::app::dispatch::{Method, OWNER_TABLE};
use crate::http::{self, Content, Operation};
use crate::protocol::owner::Failure;
use crate::protocol::shape::Shape;

/// The routes whose JSON has no one shape.
const UNTYPED: [&str; 2] = ["GET /api/openapi.json", "POST /api/rpc/{method}"];

pub fn document(generator: &mut Generator) -> Value {
    let mut paths = json!({});
    for (schemes, operations) in http::operations() {
        for operation in operations {
            let (verb, path) = operation.route.split_once(' ').unwrap();
            let mut described = describe(&operation, generator);
            if schemes != ["token"] {
                described["security"] = schemes.iter().map(|it| json!({*it: []})).collect();
            }
            paths[path][verb.to_lowercase()] = described;
        }
    }
    let failure = generator.written(SchemaGenerator::subschema_for::<Failure>);
    json!({
        "openapi": "3.1.0",
        "info": {
            "title": "phonond's local API",
            "version": env!("CARGO_PKG_VERSION"),
            "description": "In a request, a null means absent. A stream's schema is that of one \
                event: its name, and the JSON of its data. `docs/http-api.md` has the behaviour, \
                and `docs/protocol.schema.json` the methods of `/api/rpc`.",
        },
        "security": [{"token": []}],
        "paths": paths,
        "components": {
            "securitySchemes": {
                "token": {"type": "http", "scheme": "bearer"},
                "ticket": {"type": "apiKey", "in": "query", "name": "ticket"},
            },
            "responses": {
                "Failure": {"description": "A refusal or a failure", "content": as_json(failure)},
            },
        },
    })
}

fn as_json(schema: Value) -> Value {
    json!({"application/json": {"schema": schema}})
}

fn describe(operation: &Operation, generator: &mut Generator) -> Value {
    let mut success = json!({"description": "Success"});
    match &operation.content {
        Content::Nothing => {}
        Content::Metrics => {
            success["content"] =
                json!({"application/openmetrics-text": {"schema": {"type": "string"}}})
        }
        Content::Json(shape) => {
            let mut schema = generator.written(*shape);
            if let Some(action) = stand_in(operation, &schema) {
                schema = generator.written(action.result);
            }
            success["content"] = as_json(schema);
        }
        Content::Events(events) => {
            let schema = one_event(events, generator);
            success["content"] = json!({"text/event-stream": {"schema": schema}});
        }
    }
    let mut described = json!({
        "summary": operation.summary,
        "responses": {
            operation.status.to_string(): success,
            "default": {"$ref": "#/components/responses/Failure"},
        },
    });
    let parameters = parameters(operation, generator);
    if !parameters.is_empty() {
        described["parameters"] = parameters.into();
    }
    if let Some(shape) = operation.body {
        described["requestBody"] = body(operation, shape, generator);
    }
    described
}

/// The action whose types describe a body or reply that the handler only passes on.
fn stand_in(operation: &Operation, schema: &Value) -> Option<&'static Method> {
    let is_typed = *schema != true && schema["additionalProperties"] != true;
    if is_typed || UNTYPED.contains(&operation.route) {
        return None;
    }
    let action = operation.action.and_then(|name| OWNER_TABLE.get(name));
    Some(action.unwrap_or_else(|| panic!("{} has untyped JSON, and no action", operation.route)))
}

fn body(operation: &Operation, shape: Shape, generator: &mut Generator) -> Value {
    let mut schema = generator.read(shape);
    if let Some(action) = stand_in(operation, &schema) {
        schema = generator.read(action.params);
        if let Some(key) = operation.key {
            schema = without(key, generator.resolve(&schema));
        }
    }
    // No body reads as `{}`.
    let has_required = generator.resolve(&schema)["required"][0].is_string();
    if let Some(action) = operation.action.and_then(|name| OWNER_TABLE.get(name)) {
        schema = repeatable(action, schema);
    }
    json!({"required": has_required && !operation.body_is_optional, "content": as_json(schema)})
}

/// The params, or that variant of them which has `key`, less that member.
fn without(key: &str, params: Value) -> Value {
    let variants = params["anyOf"].as_array().into_iter().flatten();
    let has_key = |it: &&Value| !it["properties"][key].is_null();
    let mut params = variants.chain([&params]).find(has_key).unwrap().clone();
    params["properties"].as_object_mut().unwrap().remove(key);
    params["required"]
        .as_array_mut()
        .unwrap()
        .retain(|it| it != key);
    let members = params.as_object_mut().unwrap();
    members.retain(|keyword, _| keyword != "title" && keyword != "description");
    params
}

fn parameters(operation: &Operation, generator: &mut Generator) -> Vec<Value> {
    let mut parameters = Vec::new();
    if let Some(shape) = operation.id {
        let name = operation.route.split(['{', '}']).nth(1).unwrap();
        let schema = generator.read(shape);
        parameters.push(json!({"name": name, "in": "path", "required": true, "schema": schema}));
    }
    for shape in &operation.queries {
        let query = generator.read(*shape);
        let query = generator.resolve(&query);
        for (name, schema) in query["properties"].as_object().unwrap() {
            let mut parameter = json!({"name": name, "in": "query", "schema": schema});
            if query["required"]
                .as_array()
                .is_some_and(|all| all.contains(&json!(name)))
            {
                parameter["required"] = true.into();
            }
            parameters.push(parameter);
        }
    }
    if operation.resumes {
        let schema = json!({"type": "integer"});
        parameters.push(json!({"name": "Last-Event-ID", "in": "header", "schema": schema}));
    }
    parameters
}

fn one_event(events: &[(Option<&str>, Shape)], generator: &mut Generator) -> Value {
    let mut by_name = BTreeMap::new();
    for (name, shape) in events {
        let data = generator.written(*shape);
        match name {
            Some(name) => drop(by_name.insert(name.to_string(), data)),
            None => {
                for variant in generator.resolve(&data)["anyOf"].as_array().unwrap() {
                    let name = snake_case(variant["title"].as_str().unwrap());
                    by_name.insert(name, variant.clone());
                }
            }
        }
    }
    let event = |(name, data)| {
        let properties = json!({"event": {"const": name}, "data": data});
        json!({"type": "object", "properties": properties, "required": ["event", "data"]})
    };
    json!({"oneOf": Vec::from_iter(by_name.into_iter().map(event))})
}

fn snake_case(name: &str) -> String {
    let letter = |it: char| match it.is_uppercase() {
        true => format!("_{}", it.to_lowercase()),
        false => it.into(),
    };
    name.chars().map(letter).collect::<String>().split_off(1)
}
