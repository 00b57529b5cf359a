//! The wire protocol: each method of the table, and what else crosses a link.

use schemars::{JsonSchema, SchemaGenerator};
use serde_json::{Map, Value, json};

use super::definitions::Generator;
use crate::app::dispatch::{Effect, Method, TABLE};
use crate::protocol::shape::{Sent, Shape};
use crate::protocol::{self, Code, discovery, document, hook, interaction, link, schedule};
use crate::protocol::{stream, workflow};

fn of<T: JsonSchema>() -> Shape {
    SchemaGenerator::subschema_for::<T>
}

/// The parameters of `schedule.changed`.
fn schedule_change(generator: &mut SchemaGenerator) -> schemars::Schema {
    schemars::json_schema!({"anyOf": [
        generator.subschema_for::<schedule::ScheduleResponse>(),
        generator.subschema_for::<schedule::DeleteResponse>(),
    ]})
}

/// What the device sends: its params and, for a request, the result. These go through no table,
/// so the tests' server refuses a method that is not listed here.
#[rustfmt::skip]
fn from_the_device() -> Vec<(&'static str, Shape, Option<Shape>)> {
    vec![
        ("connect.hello", of::<link::Hello>(), Some(of::<link::Welcome>())),
        ("hook.fired", of::<hook::FiredParams>(), Some(of::<hook::Verdict>())),
        ("interaction.request", of::<interaction::Request>(), Some(of::<interaction::Reply>())),
        ("document.send", of::<document::SendParams>(), Some(of::<document::SendResponse>())),
        ("document.prepare_upload", of::<document::PrepareUploadParams>(), Some(of::<document::PrepareUploadResponse>())),
        ("stream.event", of::<Sent<stream::Event>>(), None),
        ("workflow.event", of::<Sent<workflow::Envelope>>(), None),
        ("discovery.changed", of::<discovery::ChangedNotification>(), None),
        ("schedule.changed", schedule_change, None),
        ("run.started", of::<schedule::RunReport>(), None),
        ("run.event", of::<schedule::RunEvent>(), None),
        ("run.finished", of::<schedule::RunReport>(), None),
    ]
}

pub fn document(generator: &mut Generator) -> Value {
    let mut methods = Map::new();
    let mut table = Vec::from_iter(TABLE.methods());
    table.sort_by_key(|method| method.name);
    for method in table {
        let params = repeatable(method, generator.read(method.params));
        let result = generator.written(method.result);
        assert!(
            params != true && result != true,
            "{} has untyped JSON",
            method.name
        );
        let described = json!({"sentBy": "server", "params": params, "result": result});
        methods.insert(method.name.into(), described);
    }
    for name in ["stream.ack", "workflow.ack", "schedule.ack"] {
        let params = generator.read(of::<link::Ack>());
        // An ack is usually a notification. Sent as a request, it gets an empty result.
        let result = json!({"type": "object", "maxProperties": 0});
        methods.insert(
            name.into(),
            json!({"sentBy": "server", "params": params, "result": result}),
        );
    }
    for (name, params, result) in from_the_device() {
        let mut described = json!({"sentBy": "device", "params": generator.written(params)});
        if let Some(result) = result {
            described["result"] = generator.read(result);
        }
        methods.insert(name.into(), described);
    }
    json!({
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": format!("The wire protocol {}, with phonond's extensions", protocol::VERSION),
        "description": "JSON-RPC 2.0 over WebSocket. Validate against a part of this document: \
            `#/methods/NAME/params`, `#/methods/NAME/result` or `#/error`. A method with no \
            `result` is a notification. In what a server sends, a null means absent.",
        "methods": methods,
        "error": {
            "type": "object",
            "properties": {
                "code": {"type": "integer"},
                "message": {"type": "string"},
                "data": {"type": "object", "properties": {"appCode": generator.written(of::<Code>())}},
            },
            "required": ["code", "message"],
        },
    })
}

/// Adds the param that dispatch takes out before a handler sees the rest.
pub fn repeatable(method: &Method, mut params: Value) -> Value {
    if method.effect != Effect::Read {
        params["properties"]["clientRequestId"] = json!({"type": "string"});
    }
    params
}
