//! Forms that wait for a person to fill them in.

use std::sync::Arc;
use std::time::Duration;

use serde_json::{Value, json};

use super::Session;
use super::waitlist::Waitlist;
use crate::agent::Question;
use crate::protocol::interaction::{self, Action, Field, FieldType, Reply, Request};
use crate::protocol::owner::Form;
use crate::protocol::{SessionId, Time, TurnId, fit};
use crate::store::{Audience, LogId};
use crate::tenant::Tenant;
use crate::tenant::{Activities, Activity};

/// How a form is put.
#[derive(Clone, Copy, Default)]
pub struct Asking {
    /// The server never learns of it.
    pub to_owner: bool,
    /// Waited on top of the request's own timeout.
    pub grace: Duration,
    /// The request follows the events that this log holds by now.
    pub after: Option<LogId>,
}

pub struct Forms {
    activities: Activities,
    list: Waitlist<Form>,
}

impl Forms {
    pub(super) fn new(activities: Activities) -> Self {
        Self {
            activities,
            list: Waitlist::default(),
        }
    }

    /// Oldest first.
    pub fn waiting(&self) -> Vec<Form> {
        let mut forms = self.list.map(Form::clone);
        forms.sort_by_key(|form| form.created_at);
        forms
    }

    pub(super) fn sessions(&self) -> impl Iterator<Item = SessionId> {
        let named = self.list.map(|form| form.session_id.clone());
        named.into_iter().map(SessionId::from)
    }

    /// Gives the form if it still waited for this tenant, or with None for anyone.
    pub(super) fn answer(
        &self,
        tenant: Option<&Tenant>,
        request_id: &str,
        reply: &Reply,
    ) -> Option<Form> {
        self.list.answer(tenant, request_id, json!(reply), |_| true)
    }

    pub(super) fn cancel_those_of(&self, session: &str) {
        let is_its = |form: &Form| form.session_id == session;
        let ids = self
            .list
            .map(|form| is_its(form).then(|| form.request_id.clone()));
        for id in ids.into_iter().flatten() {
            self.answer(None, &id, &Reply::empty(Action::Cancel));
        }
    }

    /// Offers the form on every connection until it is settled, or the future is dropped.
    pub fn ask(
        &self,
        tenant: &Arc<Tenant>,
        mut request: Request,
        asking: Asking,
    ) -> impl Future<Output = Reply> + use<> {
        let budget = tenant.limits().payload_bytes();
        for extra in request.extras.values_mut() {
            fit::shrink(extra, budget / 8);
        }
        fit::shrink(&mut request.form, budget / 2);
        let for_owner = asking.to_owner || tenant.name.is_local();
        let timeout = request.timeout_seconds.filter(|&seconds| seconds > 0);
        let expires_at = timeout.map(|seconds| request.at.plus(Duration::from_secs(seconds)));
        let view = Form {
            request_id: request.request_id.clone(),
            tenant: tenant.name.clone(),
            session_id: request.session_id.clone(),
            created_at: request.at,
            form: request.form.clone(),
            sent_to_server: !for_owner,
            expires_at,
            extras: request.extras.clone(),
        };
        let wait = self.list.add(&request.request_id, view, tenant, for_owner);
        self.activities.report(&Activity::FormWaiting {
            id: request.request_id.clone(),
            tenant: tenant.name.clone(),
            session: request.session_id.as_str().into(),
            title: request.form["title"].as_str().unwrap_or_default().into(),
            for_owner,
        });
        let patience = expires_at.map(|at| at.plus(asking.grace).since(Time::now()));
        async move {
            match wait
                .answer(("interaction.request", &request), asking.after, patience)
                .await
            {
                Some(answer) => Reply::read(answer.unwrap_or_default()),
                None => Reply::empty(Action::Timeout),
            }
        }
    }
}

impl Session {
    pub(super) fn asking(&self) -> Asking {
        Asking {
            to_owner: self.record.purpose.audience == Audience::Owner,
            grace: Duration::ZERO,
            after: Some(self.log),
        }
    }

    /// The questions of an agent's own ask-the-user tool, as one form.
    pub(super) fn form_of(&self, turn_id: Option<TurnId>, questions: &[Question]) -> Request {
        let numbered = (1..).zip(questions);
        let fields: Vec<_> = numbered
            .map(|(number, question)| field(key(number), question))
            .collect();
        let title = match questions {
            [only] => &only.text,
            _ => "The agent has some questions",
        };
        let form = json!(interaction::Form {
            title,
            fields: Some(fields),
            submit_label: Some("Submit"),
            ..Default::default()
        });
        Request {
            turn_id,
            ..Request::new(self.id.to_string(), form)
        }
    }

    /// The labels chosen for each question of such a form.
    pub(super) fn ask_questions(
        &self,
        request: Request,
    ) -> impl Future<Output = Option<Vec<Vec<String>>>> + use<> {
        let count = request.form["fields"].as_array().map_or(0, Vec::len);
        let reply = (self.sessions.forms).ask(&self.tenant, request, self.asking());
        async move {
            let Reply { action, values } = reply.await;
            let chosen = (1..=count).map(|number| labels(values.get(&key(number))));
            (action == Action::Submit).then(|| chosen.collect())
        }
    }
}

fn key(number: usize) -> String {
    format!("q{number}")
}

fn field(key: String, question: &Question) -> Field<'_> {
    let has_options = !question.options.is_empty();
    let options = question.options.iter().map(|choice| interaction::Choice {
        label: &choice.label,
        value: &choice.label,
        description: choice.description.as_deref(),
    });
    Field {
        key,
        label: &question.text,
        r#type: match (has_options, question.multiple) {
            (false, _) => FieldType::Text,
            (true, false) => FieldType::Select,
            (true, true) => FieldType::Multiselect,
        },
        required: Some(true),
        options: has_options.then(|| options.collect()),
        allow_other: has_options.then_some(true),
        ..Field::default()
    }
}

fn labels(value: Option<&Value>) -> Vec<String> {
    match value {
        None | Some(Value::Null) => Vec::new(),
        Some(Value::String(text)) => vec![text.clone()],
        Some(Value::Array(items)) => items.iter().flat_map(|item| labels(Some(item))).collect(),
        Some(other) => vec![other.to_string()],
    }
}
