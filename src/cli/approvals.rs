//! `approvals`, `approve`, `deny` and `answer`.

use clap::Args;
use serde::de::IgnoredAny;

use super::asks::form;
use super::names::{self, Named};
use super::{Api, Failure, Format, Result, rules};
use crate::cli::terminal::{
    self, Keyboard, Stream, Table, describe_call, one_line, plural, relative, remark, say,
};
use crate::protocol::interaction::{Action, Reply};
use crate::protocol::owner::{Approval, Approvals, Decision, Form, Forms};
use crate::protocol::rule::Always;

impl Named for Approval {
    const NOUN: &str = "approval";
    const LISTED_BY: &str = "approvals";

    fn id(&self) -> &str {
        &self.approval_id
    }
}

impl Named for Form {
    const NOUN: &str = "question";
    const LISTED_BY: &str = "approvals";

    fn id(&self) -> &str {
        &self.request_id
    }

    fn names(&self) -> Vec<String> {
        vec![form::title(self).into()]
    }
}

pub async fn list(api: &Api, format: Format) -> Result<()> {
    let answer = api.get(&["approvals"], &[]).await?;
    let Forms { forms } = api.get(&["forms"], &[]).await?;
    format.show(answer, |Approvals { approvals }| {
        let mut table = Table::new(["APPROVAL", "TENANT", "EXPIRES", "CALL"]);
        for approval in &approvals {
            table.row([
                &approval.approval_id,
                &approval.tenant,
                &relative(approval.expires_at),
                &describe_call(&approval.payload),
            ]);
        }
        table.print("Nothing waits for approval.")?;
        for approval in &approvals {
            if let Some(diff) = &approval.diff {
                say(format!("\n{}:", approval.approval_id))?;
                terminal::diff(Stream::Out, diff)?;
            }
        }
        for form in &forms {
            say(format!("\n{} waits for `phonond answer`:", form.request_id))?;
            form::show_heading(Stream::Out, form)?;
            form::fields(form).try_for_each(|field| field.show(Stream::Out, form))?;
        }
        Ok(())
    })
}

#[derive(Args)]
pub struct Approve {
    /// The approval's id, or its start
    approval: String,
    /// Also let such calls run from now on, in this project or only in this session
    #[arg(long, value_name = "WHERE", num_args = 0..=1, require_equals = true, default_missing_value = "project", value_parser = ["project", "session"])]
    always: Option<String>,
}

impl Approve {
    pub async fn execute(self, api: &Api) -> Result<()> {
        let decision = Decision {
            approved: true,
            reason: None,
            always: self.always.map(|reach| match &*reach {
                "session" => Always::Session,
                _ => Always::Project,
            }),
        };
        decide(api, &self.approval, decision).await
    }
}

#[derive(Args)]
pub struct Deny {
    /// The approval's id, or its start
    approval: String,
    /// What the agent is told
    #[arg(long)]
    reason: Option<String>,
}

impl Deny {
    pub async fn execute(self, api: &Api) -> Result<()> {
        let decision = Decision {
            approved: false,
            reason: self.reason,
            always: None,
        };
        decide(api, &self.approval, decision).await
    }
}

async fn decide(api: &Api, typed: &str, decision: Decision) -> Result<()> {
    let Approvals { approvals } = api.get(&["approvals"], &[]).await?;
    let approval = names::pick(typed, approvals)?;
    if decision.always.is_some() && approval.grants.is_empty() {
        return Err(Failure::because(
            "no rule can describe this call: approve it without --always",
        ));
    }
    let IgnoredAny = api.post(&["approvals", approval.id()], &decision).await?;
    let verb = match decision.approved {
        true => "Approved",
        false => "Denied",
    };
    say(format!("{verb}: {}", describe_call(&approval.payload)))?;
    for grant in approval.grants.iter().filter(|_| decision.always.is_some()) {
        say(one_line(&format!(
            "Always allowed: {}",
            rules::describe(grant)
        )))?;
    }
    Ok(())
}

#[derive(Args)]
pub struct Answer {
    /// The start of its id or text [default: the one that has waited longest]
    question: Option<String>,
    /// One for each of its parts: an option's number or label, or text [default: ask]
    answers: Vec<String>,
    /// Tell the agent that no answer will come
    #[arg(long, conflicts_with = "answers")]
    skip: bool,
}

impl Answer {
    pub async fn execute(self, api: &Api) -> Result<()> {
        let Forms { forms } = api.get(&["forms"], &[]).await?;
        let form = match &self.question {
            Some(typed) => names::pick(typed, forms)?,
            None => (forms.into_iter().next())
                .ok_or_else(|| Failure::because("no question waits for an answer"))?,
        };
        let reply = match Keyboard::open() {
            _ if self.skip => Reply::empty(Action::Cancel),
            Some(mut keyboard) if self.answers.is_empty() => {
                match form::put(&mut keyboard, &form).await? {
                    reply if reply.action == Action::Submit => reply,
                    _ => return Ok(remark("It still waits; --skip declines it.")?),
                }
            }
            _ => self.given(&form)?,
        };
        let IgnoredAny = api.post(&["forms", form.id()], &reply).await?;
        let verb = if self.skip { "Skipped" } else { "Answered" };
        Ok(say(one_line(&format!("{verb}: {}", form::title(&form))))?)
    }

    fn given(&self, form: &Form) -> Result<Reply> {
        let wanted = form::fields(form).count();
        if self.answers.len() != wanted {
            return Err(Failure::because(format!(
                "it takes {}: `phonond approvals` shows the choices",
                plural(wanted, "answer")
            )));
        }
        let mut reply = Reply::empty(Action::Submit);
        for (field, answer) in form::fields(form).zip(&self.answers) {
            (field.fill(answer, &mut reply.values)).map_err(Failure::because)?;
        }
        Ok(reply)
    }
}
