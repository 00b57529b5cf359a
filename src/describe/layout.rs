//! Writes JSON for reading and for diffs: what fits on a line stays on one.

use serde_json::Value;

const WIDTH: usize = 120;

/// These members come first, in this order. The rest are sorted.
const LEADING: [&str; 13] = [
    "$schema",
    "openapi",
    "info",
    "title",
    "name",
    "summary",
    "description",
    "$ref",
    "type",
    "properties",
    "methods",
    "paths",
    "params",
];

pub fn json(value: &Value) -> String {
    lay_out(value, 0) + "\n"
}

fn lay_out(value: &Value, depth: usize) -> String {
    let inner = |value| lay_out(value, depth + 1);
    let (open, parts, close): (_, Vec<_>, _) = match value {
        Value::Array(items) => ('[', items.iter().map(inner).collect(), ']'),
        Value::Object(members) => {
            let mut members = Vec::from_iter(members);
            let rank = |key: &str| LEADING.iter().take_while(|it| **it != key).count();
            members.sort_by_key(|(key, _)| rank(key));
            let member = |(key, value)| format!("{}: {}", serde_json::json!(key), inner(value));
            ('{', members.into_iter().map(member).collect(), '}')
        }
        scalar => return scalar.to_string(),
    };
    let line = format!("{open}{}{close}", parts.join(", "));
    if line.len() <= WIDTH && !line.contains('\n') {
        return line;
    }
    let indent = format!("\n{}", "\t".repeat(depth));
    let parts = parts.join(&format!(",{indent}\t"));
    format!("{open}{indent}\t{parts}{indent}{close}")
}
