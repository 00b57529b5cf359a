//! The form with which a person is asked to approve a graph's work.

use std::time::Duration;

use serde_json::{Map, Value, json};

use super::directive::{Directive, Order, ReviewOrder};
use super::graph::OpenReview;
use crate::protocol::interaction::{Action, Field, FieldType, Form, Reply, Request};
use crate::protocol::workflow::{Review, WorkflowId};
use crate::session::{Asking, Audience};
use crate::store::LogId;

const DEFAULT_TIMEOUT_SECS: u64 = 1800;
/// Lets a server that keeps the same timeout give its own answer first.
const GRACE: Duration = Duration::from_secs(5);

pub fn request(workflow: &WorkflowId, open: &OpenReview, asked: &Directive) -> Option<Request> {
    let Order::HumanReview(order) = &asked.order else {
        return None;
    };
    let timeout = order.timeout_seconds.filter(|&seconds| seconds > 0);
    let reason = asked.reason.as_deref().unwrap_or("human_review");
    Some(Request {
        request_id: open.id.clone(),
        at: open.asked_at,
        timeout_seconds: Some(timeout.unwrap_or(DEFAULT_TIMEOUT_SECS)),
        extras: [("reason".into(), reason.into())].into_iter().collect(),
        ..Request::new(workflow.to_string(), form(workflow, order))
    })
}

pub fn asking(audience: Audience, log: LogId) -> Asking {
    Asking {
        to_owner: audience == Audience::Owner,
        grace: GRACE,
        after: (audience == Audience::Tenant).then_some(log),
    }
}

fn form(workflow: &WorkflowId, order: &ReviewOrder) -> Value {
    let field = |key: &'static str, label, r#type| Field {
        key: key.into(),
        name: Some(key),
        label,
        r#type,
        required: Some(key == "approved"),
        ..Field::default()
    };
    let mut metadata = Map::from_iter([("workflowId".into(), json!(workflow))]);
    metadata.extend(order.artifacts.clone().map(|it| ("artifacts".into(), it)));
    json!(Form {
        title: &order.title,
        description: Some(&order.summary),
        fields: Some(vec![
            field("approved", "Approve", FieldType::Boolean),
            field("feedback", "Feedback", FieldType::Text),
            field("reviewer", "Reviewer", FieldType::Text),
        ]),
        submit_label: Some("Submit"),
        cancel_label: None,
        metadata: Some(metadata),
    })
}

pub fn read(Reply { action, values }: &Reply) -> Review {
    let text = |key| {
        let given = values.get(key).and_then(Value::as_str);
        given.filter(|text| !text.trim().is_empty()).map(Into::into)
    };
    let says_yes = values
        .get("approved")
        .is_some_and(|answer| answer == true || answer == "true");
    Review {
        approved: *action == Action::Submit && says_yes,
        feedback: text("feedback"),
        reviewer: text("reviewer"),
    }
}
