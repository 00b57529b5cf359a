//! Asks a person to approve a graph's work.

use std::time::Duration;

use serde_json::{Value, json};

use super::attempt::{Attempt, Halt};
use super::directive::ReviewOrder;
use crate::protocol::interaction::{Action, Reply, Request};
use crate::protocol::workflow::{Happening, Review};
use crate::session::{Asking, Audience};

const DEFAULT_TIMEOUT_SECS: u64 = 1800;
/// Lets a server that keeps the same timeout give its own answer first.
const GRACE: Duration = Duration::from_secs(5);

pub async fn ask(
    attempt: &Attempt,
    order: &ReviewOrder,
    reason: Option<&str>,
) -> Result<Review, Halt> {
    let (title, summary, artifacts) = (&order.title, &order.summary, order.artifacts.as_ref());
    attempt
        .report(Happening::ReviewRequested {
            title,
            summary,
            artifacts,
            reason,
        })
        .await?;

    let timeout = order.timeout_seconds.filter(|&seconds| seconds > 0);
    let mut request = Request {
        timeout_seconds: Some(timeout.unwrap_or(DEFAULT_TIMEOUT_SECS)),
        ..Request::new(attempt.row.id.to_string(), form(attempt, order))
    };
    request
        .extras
        .insert("reason".into(), reason.unwrap_or("human_review").into());
    let asking = Asking {
        to_owner: attempt.audience == Audience::Owner,
        grace: GRACE,
        after: (attempt.audience == Audience::Tenant).then_some(attempt.row.log),
    };
    let reply = attempt.sessions.forms.ask(&attempt.tenant, request, asking);
    let reply = attempt.control.unless_halted(&attempt.host, reply).await;
    let review = read(&reply.ok_or(Halt::Stopped)?);
    attempt.report(Happening::ReviewResolved(&review)).await?;
    Ok(review)
}

/// `name` and `metadata` are not in the schema, but servers written for agent-phonon read them.
fn form(attempt: &Attempt, order: &ReviewOrder) -> Value {
    let field = |key: &str, label: &str, kind: &str| json!({"key": key, "name": key, "label": label, "type": kind, "required": key == "approved"});
    let mut metadata = json!({"workflowId": attempt.row.id});
    if let Some(artifacts) = &order.artifacts {
        metadata["artifacts"] = artifacts.clone();
    }
    json!({
        "title": order.title,
        "description": order.summary,
        "fields": [
            field("approved", "Approve", "boolean"),
            field("feedback", "Feedback", "text"),
            field("reviewer", "Reviewer", "text"),
        ],
        "submitLabel": "Submit",
        "metadata": metadata,
    })
}

fn read(Reply { action, values }: &Reply) -> Review {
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
