//! `run`: one turn as the tenant `local`, with the reply on stdout and all else on stderr.

use std::collections::VecDeque;
use std::io::{self, IsTerminal};
use std::path::Path;
use std::time::Duration;

use clap::Args;
use futures_util::TryStreamExt;
use serde::Deserialize;
use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::mpsc;
use tokio::time::MissedTickBehavior;

use super::api::patiently;
use super::follow::follow;
use super::{Api, Failure, Format, Result, approvals, sessions};
use crate::cli::terminal::{self, Stream, Style, Transcript, describe_call, tilde};
use crate::config::Config;
use crate::config::policy::Policy;
use crate::protocol::HookId;
use crate::protocol::hook::FiredParams;
use crate::protocol::owner::{ChatAccepted, ChatRequest, Decision, Entry, Forms, Session};
use crate::protocol::session::{ContextItem, Role};
use crate::protocol::stream::{Body, TurnStatus};

/// How often a form is looked for, which no entry tells of, and what was lost is sent again.
const TICK: Duration = Duration::from_secs(2);

const INTERRUPTED: u8 = 130;

#[derive(Args)]
#[command(
    after_help = "Exit status: 0 completed, 1 failed, 3 a tool call was denied, 124 timed out, 130 interrupted."
)]
pub struct Run {
    /// What to ask [default: standard input]
    prompt: Vec<String>,
    /// The agent's id [default: the first that is available]
    #[arg(long, short)]
    agent: Option<String>,
    /// The model [default: the agent's own choice]
    #[arg(long, short)]
    model: Option<String>,
    /// A directory or a project id [default: this directory if policy allows, else a scratch one]
    #[arg(long, short)]
    project: Option<String>,
    /// Go on in this session
    #[arg(long, short, conflicts_with_all = ["agent", "model", "project"])]
    session: Option<String>,
    /// Approve every tool call of this turn
    #[arg(long, short)]
    yes: bool,
    #[command(flatten)]
    format: Format,
}

impl Run {
    pub async fn execute(self, config: &Config) -> Result<()> {
        let api = Api::find(config)?;
        let mut request = ChatRequest {
            messages: vec![ContextItem {
                role: Role::User,
                content: self.prompt()?,
            }],
            agent: self.agent.as_deref().map(Into::into),
            model: self.model.clone(),
            ..ChatRequest::default()
        };
        let mut after = None;
        if let Some(typed) = &self.session {
            let session = sessions::resolve(&api, typed).await?;
            after = sessions::end_of(&api, &session).await?;
            request.session_id = Some(session);
        } else {
            request.project = self.project(config);
        }
        // From here on Ctrl-C must reach the turn, which would otherwise run on unseen.
        let mut interrupts = signal(SignalKind::interrupt())?;
        let accepted: ChatAccepted = api.post(&["ai", "chat"], &request).await?;
        let session = accepted.session_id.clone();
        if !self.format.json {
            let Session { descriptor, .. } =
                patiently(async || api.get(&["sessions", &session], &[]).await).await?;
            let (agent, project) = (descriptor.agent, tilde(descriptor.project.as_ref()));
            terminal::remark(format!("{agent} in {project}, {session}"))?;
        }

        let mut entries = std::pin::pin!(follow(&api, &session, after));
        let mut turn = Turn {
            api: &api,
            run: &self,
            accepted,
            transcript: Transcript::new(Stream::Err),
            questions: VecDeque::new(),
            form: None,
            decisions: Vec::new(),
            cancelled: false,
        };
        let (mut answers, mut ticks) = (keyboard(), tokio::time::interval(TICK));
        ticks.set_missed_tick_behavior(MissedTickBehavior::Delay);
        loop {
            tokio::select! {
                entry = entries.try_next() => {
                    let entry = entry?.ok_or(Failure::Status(INTERRUPTED))?;
                    if let Some(status) = turn.take(entry).await? {
                        return outcome(status);
                    }
                }
                Some(line) = answers.recv() => turn.answer(&line).await?,
                _ = interrupts.recv() => turn.cancel().await?,
                _ = ticks.tick() => {
                    turn.send_requests().await;
                    turn.mention_form().await?;
                }
            }
        }
    }

    fn prompt(&self) -> Result<String> {
        let from_stdin =
            self.prompt == ["-"] || self.prompt.is_empty() && !io::stdin().is_terminal();
        let prompt = if from_stdin {
            io::read_to_string(io::stdin())?
        } else {
            self.prompt.join(" ")
        };
        if prompt.trim().is_empty() {
            return Err(Failure::because(
                "give a prompt, as an argument or on standard input",
            ));
        }
        Ok(prompt)
    }

    fn project(&self, config: &Config) -> Option<String> {
        let directory = match &self.project {
            Some(typed) => Path::new(typed).canonicalize().unwrap_or(typed.into()),
            None => {
                let here = std::env::current_dir().ok()?;
                Policy::for_owner(config).check_project_path(&here).ok()?
            }
        };
        Some(directory.to_string_lossy().into_owned())
    }
}

struct Turn<'a> {
    api: &'a Api,
    run: &'a Run,
    accepted: ChatAccepted,
    transcript: Transcript,
    /// Calls that wait for the person at the keyboard. The first one has been put to them.
    questions: VecDeque<FiredParams>,
    /// The last form that was mentioned.
    form: Option<String>,
    /// Approvals and refusals whose verdict the transcript does not show yet.
    decisions: Vec<(HookId, bool)>,
    cancelled: bool,
}

impl Turn<'_> {
    /// Gives the turn's status once it has ended.
    async fn take(&mut self, json: serde_json::Value) -> Result<Option<TurnStatus>> {
        let Entry { turn_id, body, .. } = Entry::deserialize(&json)?;
        if turn_id.is_some_and(|turn| turn != self.accepted.turn_id) {
            return Ok(None);
        }
        let is_asked = matches!(body, Body::Approval { .. }) && terminal::is_interactive();
        if self.run.format.json {
            terminal::json(&json)?;
        } else if !is_asked && !matches!(body, Body::Input { .. }) {
            self.transcript.show(&body)?;
        }
        let ending = body.ending();
        match body {
            Body::Approval { hook, .. } if self.run.yes => self.decide(hook.hook_id, true).await,
            Body::Approval { hook, .. } if is_asked => {
                self.questions.push_back(*hook);
                if self.questions.len() == 1 {
                    self.ask()?;
                }
            }
            Body::Approval { hook, .. } => {
                let hint = format!(
                    "  waiting for `phonond approve {}`, or `deny`",
                    hook.hook_id
                );
                self.transcript.aside(Style::Dim, &hint)?;
            }
            Body::Verdict { hook_id, .. } => {
                self.decisions.retain(|(id, _)| *id != hook_id);
                let at = self
                    .questions
                    .iter()
                    .position(|hook| hook.hook_id == hook_id);
                if at.and_then(|at| self.questions.remove(at)).is_some() {
                    self.ask()?;
                }
            }
            _ => {}
        }
        Ok(ending)
    }

    fn ask(&mut self) -> io::Result<()> {
        let Some(hook) = self.questions.front() else {
            return Ok(());
        };
        self.transcript.close_line()?;
        terminal::ask(&format!("Allow {}?", describe_call(&hook.payload)))
    }

    /// A line typed while nothing was asked answers nothing.
    async fn answer(&mut self, line: &str) -> Result<()> {
        if let Some(hook) = self.questions.pop_front() {
            self.decide(hook.hook_id, terminal::is_yes(line)).await;
            self.ask()?;
        }
        Ok(())
    }

    async fn decide(&mut self, hook: HookId, approved: bool) {
        self.decisions.push((hook, approved));
        self.send_requests().await;
    }

    /// Sends whatever has not shown its effect yet. A failure needs no report: either the console
    /// answered first, or the daemon is restarting and the next tick tries again.
    async fn send_requests(&self) {
        for &(ref hook, approved) in &self.decisions {
            let reason = None;
            let _ = approvals::decide(
                self.api,
                hook,
                Decision {
                    approved,
                    reason,
                    always: None,
                },
            )
            .await;
        }
        if self.cancelled {
            let query = [("streamId", &*self.accepted.stream_id)];
            let _ = self.api.post_query(&["ai", "cancel"], &query).await;
        }
    }

    /// The second Ctrl-C does not wait for the turn to end.
    async fn cancel(&mut self) -> Result<()> {
        if std::mem::replace(&mut self.cancelled, true) {
            return Err(Failure::Status(INTERRUPTED));
        }
        self.send_requests().await;
        Ok(())
    }

    async fn mention_form(&mut self) -> Result<()> {
        let Ok(Forms { forms }) = self.api.get(&["forms"], &[]).await else {
            return Ok(());
        };
        let session = Some(&*self.accepted.session_id);
        let form = forms
            .into_iter()
            .find(|form| form.session_id.as_deref() == session);
        if let Some(form) = form.filter(|form| self.form.as_ref() != Some(&form.request_id)) {
            let title = form.form["title"].as_str().unwrap_or_default();
            let text = format!("? The agent asks: {title}. Answer in the console: `phonond open`");
            self.transcript.aside(Style::Warn, &text)?;
            self.form = Some(form.request_id);
        }
        Ok(())
    }
}

/// The lines that a person types, if there is one.
fn keyboard() -> mpsc::Receiver<String> {
    let (typed, lines) = mpsc::channel(1);
    if terminal::is_interactive() {
        std::thread::spawn(move || {
            let mut lines = io::stdin().lines().map_while(io::Result::ok);
            lines.try_for_each(|line| typed.blocking_send(line))
        });
    }
    lines
}

fn outcome(status: TurnStatus) -> Result<()> {
    Err(Failure::Status(match status {
        TurnStatus::Completed => return Ok(()),
        TurnStatus::Failed => 1,
        TurnStatus::Aborted => 3,
        TurnStatus::Timeout => 124,
        TurnStatus::Interrupted => INTERRUPTED,
    }))
}
