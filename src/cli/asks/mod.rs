//! Sees to the approvals and questions of the work that a command watches.

mod approval;
pub mod form;

use std::cell::RefCell;
use std::collections::{HashMap, HashSet};
use std::io;
use std::time::Duration;

use serde::de::IgnoredAny;
use serde_json::{Value, json};
use tokio::sync::{Mutex, Notify};

use super::{Api, Failure, Result};
use crate::cli::terminal::{self, Keyboard, Stream, Style, Transcript, describe_call, one_line};
use crate::protocol::hook::Payload;
use crate::protocol::interaction::{Action, Reply};
use crate::protocol::owner::{Approval, Approvals, Form, Forms};
use crate::protocol::{Code, HookId};

/// No transcript tells of a form, so what waits is looked for.
const LOOK_AGAIN: Duration = Duration::from_millis(500);

pub enum Ask {
    Approval(Box<Approval>),
    Form(Box<Form>),
}

impl Ask {
    fn id(&self) -> &str {
        self.route()[1]
    }

    fn route(&self) -> [&str; 2] {
        match self {
            Self::Approval(approval) => ["approvals", &approval.approval_id],
            Self::Form(form) => ["forms", &form.request_id],
        }
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Answerer {
    /// `--yes`
    Nobody,
    Keyboard,
    /// Another command, or the console.
    Elsewhere,
}

pub struct Attendant<'a> {
    api: &'a Api,
    /// Held while a question is on the screen, so that nothing is printed over it.
    transcript: &'a Mutex<Transcript>,
    answerer: Answerer,
    announced: RefCell<HashSet<HookId>>,
    look_now: Notify,
}

impl<'a> Attendant<'a> {
    pub fn new(api: &'a Api, transcript: &'a Mutex<Transcript>, yes: bool) -> Self {
        Self {
            api,
            transcript,
            answerer: match Keyboard::open() {
                _ if yes => Answerer::Nobody,
                Some(_) => Answerer::Keyboard,
                None => Answerer::Elsewhere,
            },
            announced: RefCell::default(),
            look_now: Notify::new(),
        }
    }

    /// For a caller that has learnt of an approval first.
    pub async fn announce(&self, id: &HookId, call: &Payload) -> io::Result<()> {
        self.look_now.notify_one();
        if self.answerer != Answerer::Elsewhere || !self.announced.borrow_mut().insert(id.clone()) {
            return Ok(());
        }
        self.aside(
            &format!("? Allow {}?", describe_call(call)),
            &format!("  waiting for `phonond approve {id}`, or `deny`"),
        )
        .await
    }

    /// Runs until it fails. An answer is sent for as long as its question waits, so it outlasts a
    /// restart of the daemon.
    pub async fn attend(&self, is_ours: impl Fn(&Ask) -> bool) -> Failure {
        let mut keyboard = Keyboard::open().filter(|_| self.answerer == Answerer::Keyboard);
        let mut answers = HashMap::<String, Option<Value>>::new();
        loop {
            let mut waiting = self.waiting().await.unwrap_or_default();
            waiting.retain(&is_ours);
            for ask in &waiting {
                if let Some(Some(answer)) = answers.get(ask.id())
                    && let Err(refusal) = self.send(ask, answer).await
                {
                    let _ = terminal::warn(refusal.to_string());
                    answers.remove(ask.id());
                }
            }
            let Some(ask) = waiting.iter().find(|ask| !answers.contains_key(ask.id())) else {
                let _ = tokio::time::timeout(LOOK_AGAIN, self.look_now.notified()).await;
                continue;
            };
            let answer = match &mut keyboard {
                Some(keyboard) => tokio::select! {
                    answer = self.put(keyboard, ask) => answer.map(Some),
                    () = self.settled(ask) => {
                        let _ = terminal::remark("(it waits no more)");
                        continue;
                    }
                },
                None => self.without_keyboard(ask).await,
            };
            match answer {
                Ok(answer) => answers.insert(ask.id().to_owned(), answer),
                Err(error) => return error.into(),
            };
        }
    }

    async fn waiting(&self) -> Result<Vec<Ask>> {
        let Approvals { approvals } = self.api.get(&["approvals"], &[]).await?;
        let Forms { forms } = self.api.get(&["forms"], &[]).await?;
        let approvals = approvals.into_iter().map(Box::new).map(Ask::Approval);
        let forms = forms.into_iter().map(Box::new).map(Ask::Form);
        Ok(approvals.chain(forms).collect())
    }

    /// Fails only if the answer itself is refused.
    async fn send(&self, ask: &Ask, answer: &Value) -> Result<()> {
        match self.api.post::<IgnoredAny>(&ask.route(), answer).await {
            Err(Failure::Refused(refusal)) if refusal.code == Code::InvalidParams => {
                Err(refusal.into())
            }
            _ => Ok(()),
        }
    }

    async fn settled(&self, ask: &Ask) {
        let is_gone = |waiting: Vec<Ask>| waiting.iter().all(|other| other.id() != ask.id());
        loop {
            tokio::time::sleep(LOOK_AGAIN).await;
            if self.waiting().await.is_ok_and(is_gone) {
                return;
            }
        }
    }

    async fn put(&self, keyboard: &mut Keyboard, ask: &Ask) -> io::Result<Value> {
        let mut transcript = self.transcript.lock().await;
        transcript.close_line()?;
        keyboard.discard_typed();
        Ok(match ask {
            Ask::Approval(approval) => json!(approval::put(keyboard, approval).await?),
            Ask::Form(form) => json!(form::put(keyboard, form).await?),
        })
    }

    async fn without_keyboard(&self, ask: &Ask) -> io::Result<Option<Value>> {
        let is_yes = self.answerer == Answerer::Nobody;
        match ask {
            Ask::Approval(_) if is_yes => Ok(Some(json!({"approved": true}))),
            Ask::Approval(approval) => {
                self.announce(&approval.approval_id, &approval.payload)
                    .await?;
                terminal::diff(Stream::Err, approval.diff.as_deref().unwrap_or_default())?;
                Ok(None)
            }
            Ask::Form(form) => {
                let hint = match is_yes {
                    true => "  not answered, because of --yes".into(),
                    false => format!("  waiting for `phonond answer {}`", form.request_id),
                };
                self.aside(&format!("? {}", one_line(form::title(form))), &hint)
                    .await?;
                Ok(is_yes.then(|| json!(Reply::empty(Action::Cancel))))
            }
        }
    }

    async fn aside(&self, question: &str, hint: &str) -> io::Result<()> {
        let mut transcript = self.transcript.lock().await;
        transcript.aside(Style::Warn, question)?;
        transcript.aside(Style::Dim, hint)
    }
}
