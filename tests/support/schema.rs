//! Checks what the daemon sends against the committed descriptions of its interfaces.

use std::collections::HashMap;
use std::sync::LazyLock;

use boon::{Compiler, SchemaIndex, Schemas};
use serde_json::Value;

/// The wire protocol's parts, by names such as `session.send result`.
pub static WIRE: LazyLock<Description> = LazyLock::new(|| {
    Description::new(
        include_str!("../../docs/protocol.schema.json"),
        |document| {
            let mut parts = vec![("error".into(), "/error".into())];
            for (name, method) in members(&document["methods"]) {
                let part = if method["sentBy"] == "device" {
                    "params"
                } else {
                    "result"
                };
                if !method[part].is_null() {
                    parts.push((format!("{name} {part}"), format!("/methods/{name}/{part}")));
                }
            }
            parts
        },
    )
});

/// The local API's replies, by names such as `get /api/sessions/{id} 200`.
pub static API: LazyLock<Description> = LazyLock::new(|| {
    Description::new(include_str!("../../src/http/openapi.json"), |document| {
        let mut parts = vec![("failure".into(), "/components/schemas/Failure".into())];
        for (verb, path, operation) in operations(document) {
            for (status, response) in members(&operation["responses"]) {
                for (media, _) in members(&response["content"]) {
                    let steps = [
                        "paths",
                        path,
                        verb,
                        "responses",
                        status,
                        "content",
                        media,
                        "schema",
                    ];
                    let pointer = steps.map(|step| format!("/{}", step.replace('/', "~1")));
                    parts.push((format!("{verb} {path} {status}"), pointer.concat()));
                }
            }
        }
        parts
    })
});

pub struct Description {
    pub document: Value,
    schemas: Schemas,
    parts: HashMap<String, SchemaIndex>,
}

impl Description {
    /// `list` gives each part's name and its JSON pointer.
    fn new(text: &str, list: impl Fn(&Value) -> Vec<(String, String)>) -> Self {
        const URL: &str = "urn:phonond:description";
        let document: Value = serde_json::from_str(text).unwrap();
        let (mut compiler, mut schemas) = (Compiler::new(), Schemas::new());
        compiler.enable_format_assertions();
        compiler.add_resource(URL, document.clone()).unwrap();
        let compile = |(name, pointer): (String, String)| {
            let fragment = pointer.replace('{', "%7B").replace('}', "%7D");
            let part = compiler.compile(&format!("{URL}#{fragment}"), &mut schemas);
            (name, part.unwrap_or_else(|error| panic!("{error:#}")))
        };
        let parts = list(&document).into_iter().map(compile).collect();
        Self {
            document,
            schemas,
            parts,
        }
    }

    pub fn check(&self, part: &str, value: &Value) -> Result<(), String> {
        let schema = (self.parts.get(part)).ok_or_else(|| format!("`{part}` is not described"))?;
        self.schemas.validate(value, *schema).map_err(|error| {
            format!(
                "`{part}` breaks its schema: {:.1000}\n{error:#}",
                value.to_string()
            )
        })
    }
}

fn members(object: &Value) -> impl Iterator<Item = (&str, &Value)> {
    let members = object.as_object().into_iter().flatten();
    members.map(|(name, member)| (name.as_str(), member))
}

/// Each operation of an OpenAPI document, with its verb and path.
pub fn operations(document: &Value) -> impl Iterator<Item = (&str, &str, &Value)> {
    members(&document["paths"])
        .flat_map(|(path, verbs)| members(verbs).map(move |(verb, it)| (verb, path, it)))
}

/// Checks the body of a reply of the local API, or `{event, data}` of a stream.
pub fn check_http(verb: &str, path: &str, status: u16, body: &Value) -> Result<(), String> {
    if status >= 400 {
        return API.check("failure", body);
    }
    if let Some(method) = path.strip_prefix("/api/rpc/") {
        return WIRE.check(&format!("{method} result"), body);
    }
    let fits = |route: &str| {
        let mut steps = route.split('/').zip(path.split('/'));
        route.split('/').count() == path.split('/').count()
            && steps.all(|(wanted, given)| wanted == given || wanted.starts_with('{'))
    };
    // A fixed step outranks an id.
    let routes = members(&API.document["paths"]).map(|(route, _)| route);
    let route = routes
        .filter(|it| fits(it))
        .min_by_key(|it| it.contains('{'));
    let (verb, route) = (verb.to_lowercase(), route.unwrap_or(path));
    API.check(&format!("{verb} {route} {status}"), body)
}
