//! The fenced blocks with which a graph's executor steers.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::protocol::fence;
use crate::protocol::params::without_nulls;
use crate::protocol::workflow::NodeId;
use crate::sys::rpc::parse_value;

#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub struct Directive {
    #[serde(flatten)]
    pub order: Order,
    pub reason: Option<String>,
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Order {
    Route {
        to: Targets,
        message: String,
    },
    Feedback {
        to: NodeId,
        message: String,
    },
    Reply {
        to: NodeId,
        keystroke: String,
    },
    Done {
        #[serde(rename = "finalSummary")]
        final_summary: Option<String>,
    },
    HumanReview(ReviewOrder),
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Targets {
    One(NodeId),
    Many(Vec<NodeId>),
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ReviewOrder {
    pub title: String,
    pub summary: String,
    pub artifacts: Option<Value>,
    pub timeout_seconds: Option<u64>,
}

/// A turn that the executor asks of some workers.
pub struct Assignment<'a> {
    pub kind: &'static str,
    pub targets: &'a [NodeId],
    pub prefix: &'static str,
    pub message: &'a str,
}

impl Order {
    pub fn assignment(&self) -> Option<Assignment<'_>> {
        use std::slice::from_ref as only;
        let (kind, targets, prefix, message) = match self {
            Self::Route { to, message } => {
                let targets = match to {
                    Targets::One(target) => only(target),
                    Targets::Many(targets) => targets,
                };
                ("workflow.route", targets, "", message)
            }
            Self::Feedback { to, message } => (
                "workflow.feedback",
                only(to),
                "[FEEDBACK / REVISE]\n",
                message,
            ),
            Self::Reply { to, keystroke } => ("workflow.reply", only(to), "", keystroke),
            Self::Done { .. } | Self::HumanReview(_) => return None,
        };
        Some(Assignment {
            kind,
            targets,
            prefix,
            message,
        })
    }
}

const MAX_DIRECTIVES: usize = 1000;

/// The first usable directives of a reply, in order.
pub fn find(reply: &str) -> Vec<Directive> {
    fence::blocks(reply)
        .filter_map(|(tag, body)| read(tag, body))
        .take(MAX_DIRECTIVES)
        .collect()
}

fn read(tag: &str, body: &str) -> Option<Directive> {
    let tagged = short_kind(tag)?;
    let mut fields: Map<String, Value> = serde_json::from_value(parse_value(body).ok()?).ok()?;
    let kind = match fields.get("kind").and_then(Value::as_str) {
        Some(kind) => short_kind(kind).unwrap_or_else(|| kind.to_ascii_lowercase()),
        None => tagged,
    };
    fields.insert("kind".into(), kind.into());
    serde_json::from_value(without_nulls(fields.into())).ok()
}

/// The `route` of `phonon.workflow.route` or `workflow.route`.
fn short_kind(name: &str) -> Option<String> {
    let name = name.to_ascii_lowercase();
    let name = name.strip_prefix("phonon.").unwrap_or(&name);
    name.strip_prefix("workflow.").map(Into::into)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use serde_json::json;

    use super::*;

    fn orders(reply: &str) -> Vec<Order> {
        let directives = find(reply).into_iter();
        directives.map(|directive| directive.order).collect()
    }

    #[test]
    fn a_kind_in_the_object_outranks_the_tag() {
        for kind in ["workflow.done", "phonon.workflow.done", "done"] {
            let body = json!({"kind": kind, "finalSummary": null});
            assert_eq!(
                orders(&format!("So:```workflow.route\n{body}\n```")),
                [Order::Done {
                    final_summary: None
                }]
            );
        }
    }

    #[test]
    fn unusable_blocks_are_ignored() {
        for (tag, body) in [
            ("workflow.route", r#"{"to": "a", "message": "#),
            ("workflow.route", r#"{"to": "a"}"#),
            ("workflow.feedback", r#"{"to": ["a"], "message": "m"}"#),
            ("workflow.reply", r#"{"to": "a", "message": "m"}"#),
            ("workflow.human_review", r#"{"title": "t"}"#),
            ("workflow.dance", "{}"),
            ("workflow.done", "[]"),
            ("json", r#"{"kind": "workflow.done"}"#),
        ] {
            assert_eq!(
                orders(&format!("```{tag}\n{body}\n```")),
                [],
                "{tag} {body}"
            );
        }
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn directives_are_found_in_order_whatever_surrounds_or_fills_them(
            messages in prop::collection::vec("(```|\n|\r\n|\"|é|workflow.done|\\{\\}){0,8}", 0..4),
            prose in "([a-z {}]{0,9}\n|```sh\nls\n```\n){0,3}",
            tag in "(phonon\\.|PHONON\\.)?(workflow|Workflow)\\.(route|ROUTE)",
            newline in "\r?\n",
        ) {
            let block = |message| format!("{prose}```{tag}\n{:#}\n```\n", json!({"to": "a", "message": message}));
            let reply = messages.iter().map(block).collect::<String>().replace('\n', &newline);
            let route = |message| Order::Route { to: Targets::One("a".into()), message };
            prop_assert_eq!(orders(&reply), messages.into_iter().map(route).collect::<Vec<_>>());
        }
    }
}
