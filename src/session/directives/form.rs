//! A form from an agent's reply, and its answer's way back into the session.

use std::time::Duration;

use serde::Deserialize;
use serde_json::{Value, json};

use crate::protocol::interaction::{Action, Request};
use crate::protocol::session::{ContextItem, Role, SendParams};
use crate::protocol::{Code, Error, Result, TurnId, params};
use crate::session::Session;
use crate::store::Receipt;
use crate::store::Task;

const RETRY_OVER_QUOTA: Duration = Duration::from_secs(5);

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Directive {
    form: Value,
    blocking: Option<bool>,
    timeout_seconds: Option<u64>,
}

pub fn request(session: &Session, turn: &TurnId, directive: Directive) -> Result<Task> {
    let mut form = params::without_nulls(directive.form);
    if !form["title"].is_string() {
        return Err(Error::invalid("a form needs a title"));
    }
    for field in form
        .get_mut("fields")
        .and_then(Value::as_array_mut)
        .into_iter()
        .flatten()
    {
        let key = field["key"].clone();
        let Some(field) = field.as_object_mut().filter(|_| key.is_string()) else {
            return Err(Error::invalid("each field of a form needs a key"));
        };
        field.entry("label").or_insert(key);
        field.entry("type").or_insert("text".into());
    }
    Ok(Task::Form(Request {
        turn_id: Some(turn.clone()),
        blocking: directive.blocking.unwrap_or(true),
        timeout_seconds: directive.timeout_seconds,
        ..Request::new(session.id.to_string(), form)
    }))
}

pub async fn put(session: Session, request: Request) -> Result<()> {
    // Named after the form, so that its answer makes one turn however often we get this far.
    let turn_id = TurnId::from(format!("turn_{}", request.request_id));
    let (log, turn) = (session.log, turn_id.clone());
    let is_moot = move |db: &crate::store::Db| {
        Ok(db.session_state(log)?.ended || db.turn_ending(log, &turn).is_ok())
    };
    if session.services().store.read(is_moot).await? {
        return Ok(());
    }
    let (title, blocking) = (request.form["title"].clone(), request.blocking);
    let reply = session
        .sessions
        .forms
        .ask(&session.tenant, request, session.asking())
        .await;
    let text = match reply.action {
        Action::Submit => format!(
            "The user answered the form {title}: {}",
            json!(reply.values)
        ),
        Action::Cancel => format!("The user cancelled the form {title}."),
        Action::Timeout => format!("Nobody answered the form {title} in time."),
    };
    loop {
        // The turns of a managed session are its workflow's or its run's to start.
        let outcome = if blocking && !session.record.purpose.managed {
            let send = SendParams {
                turn_id: Some(turn_id.clone()),
                ..SendParams::new(session.id.clone(), text.clone())
            };
            session.send(send, Receipt::default()).await.map(drop)
        } else {
            let context = vec![ContextItem {
                role: Role::User,
                content: text.clone(),
            }];
            session.inject(context, Receipt::default()).await.map(drop)
        };
        match outcome.as_ref().map_err(|error| error.code) {
            Err(Code::TenantQuotaExceeded | Code::DeviceQuotaExceeded | Code::DiskUnwritable) => {
                tokio::time::sleep(RETRY_OVER_QUOTA).await
            }
            Err(Code::SessionTerminated | Code::DuplicateRequest) => return Ok(()),
            _ => return outcome,
        }
    }
}
