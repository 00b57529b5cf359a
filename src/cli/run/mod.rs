//! `run`: one turn as the tenant `local`, with the reply on stdout and all else on stderr.

mod adopt;
mod input;
mod turn;

use std::path::{Path, PathBuf};

use clap::Args;

use super::api::{explaining, patiently};
use super::leaving::Leaving;
use super::projects::{self, NewWorktree, Place};
use super::{Api, Failure, Format, Result, sessions};
use crate::cli::terminal::{self, remark, tilde};
use crate::config::Config;
use crate::protocol::owner::{ChatAccepted, ChatRequest, Session};

/// Of the sessions with this tag, the daemon keeps only the latest one's agent warm.
const CLIENT_TAG: &str = "cli";

#[derive(Args)]
#[command(after_help = "\
Examples:
  git diff | phonond run \"review this\"
  phonond run -c \"now add a test\"
  phonond run --worktree --detach --yes \"fix the flaky test\"

Exit status: 0 completed, 1 failed, 3 a tool call was denied, 124 timed out, 130 interrupted.")]
pub struct Run {
    /// What to ask, or one of the agent's /commands. Piped input is added; a last `-` waits for it
    prompt: Vec<String>,
    /// The agent's id [default: the first that is available]
    #[arg(long, short)]
    agent: Option<String>,
    /// The model, also of a session that goes on [default: the agent's own choice]
    #[arg(long, short)]
    model: Option<String>,
    #[command(flatten)]
    place: Place,
    /// Go on in this directory's latest session
    #[arg(long = "continue", short = 'c', group = "conversation")]
    continues: bool,
    /// Go on in this session: the start of its id or title
    #[arg(long, short, group = "conversation", conflicts_with_all = ["agent", "project", "scratch"])]
    session: Option<String>,
    /// Carry on a conversation that you held here in the agent's own terminal
    #[arg(
        long,
        value_name = "TITLE",
        require_equals = true,
        group = "conversation"
    )]
    adopt: Option<Option<String>>,
    /// Work on a new branch, in a worktree of its own
    #[arg(long, short, value_name = "BRANCH", require_equals = true, conflicts_with_all = ["conversation", "scratch"])]
    worktree: Option<Option<String>>,
    /// Send a file or an image along; may be repeated
    #[arg(long, value_name = "FILE")]
    attach: Vec<PathBuf>,
    /// Let the agent read, but change nothing
    #[arg(long)]
    read_only: bool,
    /// Approve every tool call of this turn, and leave its questions to the agent
    #[arg(long, short)]
    yes: bool,
    /// Print the session's id, and leave the turn running
    #[arg(long, short)]
    detach: bool,
    #[command(flatten)]
    format: Format,
}

impl Run {
    pub async fn execute(self, config: &Config) -> Result<()> {
        let api = &Api::once_started(config, self.format).await?;
        let mut request = ChatRequest {
            agent: self.agent.as_deref().map(Into::into),
            model: self.model.clone(),
            client_tag: Some(CLIENT_TAG.into()),
            read_only: self.read_only,
            unattended: self.yes && self.detach,
            ..input::read(&self.prompt, &self.attach, self.format).await?
        };
        let (mut after, mut directory) = (None, None);
        if let Some(session) = self.earlier_session(api, config).await? {
            let session = session.descriptor.session_id;
            after = sessions::end_of(api, &session).await?;
            request.session_id = Some(session);
        } else if let Some(typed) = &self.adopt {
            let here = self.place.directory(api, config).await?;
            let (agent, id) = adopt::pick(api, &here, &request.agent, typed, self.format).await?;
            (request.agent, request.conversation_id) = (Some(agent), Some(id));
            directory = Some(here);
        } else {
            directory = Some(self.place.project(api, config).await?);
        }
        // With none named, the daemon takes the scratch project, and makes it if it is gone.
        let named = directory.as_ref();
        let named = named.filter(|&path| *path != projects::scratch(config));
        request.project = named.map(|path| path.to_string_lossy().into_owned());

        // From here on a signal must reach the turn, which would otherwise run on unseen.
        let mut leaving = Leaving::listen()?;
        let worktree = self.make_worktree(api, directory, &request).await?;
        request.worktree_id = worktree.as_ref().map(|made| made.worktree_id.clone());
        let agent = self.agent.as_deref().unwrap_or("the agent");
        let sent = api.post(&["ai", "chat"], &request);
        let sent = explaining(self.format, format!("Waiting for {agent}…"), sent).await;
        if let Some(worktree) = worktree.as_ref().filter(|_| sent.is_err()) {
            worktree.take_back(api).await;
        }
        let accepted: ChatAccepted = sent.map_err(|failure| match failure {
            Failure::Refused(refusal) if refusal.message.starts_with("command: ") => {
                Failure::because(format!(
                    "{refusal}; `phonond commands` lists them, and a space in front makes it text"
                ))
            }
            other => other,
        })?;
        let worktree = worktree.as_ref().map(|made| &*made.path);
        if self.detach {
            return self.leave(api, &accepted, worktree).await;
        }
        let watched = async {
            self.introduce(api, &accepted, worktree).await?;
            turn::watch(api, &self, &accepted, after, &mut leaving).await
        };
        let watched = watched.await;
        if watched.as_ref().is_err_and(|failure| failure.is_own()) {
            turn::cancel(api, &accepted).await?;
        }
        turn::outcome(watched?)
    }

    async fn earlier_session(&self, api: &Api, config: &Config) -> Result<Option<Session>> {
        Ok(match &self.session {
            Some(typed) => Some(sessions::resolve(api, typed).await?),
            None if self.continues => {
                let agent = self.agent.as_deref();
                Some(sessions::latest_in(api, config, &self.place, agent).await?)
            }
            None => None,
        })
    }

    async fn make_worktree(
        &self,
        api: &Api,
        project: Option<PathBuf>,
        request: &ChatRequest,
    ) -> Result<Option<NewWorktree>> {
        let (Some(branch), Some(project)) = (&self.worktree, project) else {
            return Ok(None);
        };
        let about = request.messages.first().map_or("", |first| &first.content);
        let branch = branch.clone();
        let branch = branch.unwrap_or_else(|| crate::work::branch_about(about));
        Ok(Some(NewWorktree::make(api, project, branch).await?))
    }

    async fn introduce(
        &self,
        api: &Api,
        turn: &ChatAccepted,
        worktree: Option<&Path>,
    ) -> Result<()> {
        if self.format.json {
            return Ok(());
        }
        let id = &turn.session_id;
        let session: Session = patiently(async || api.get(&["sessions", id], &[]).await).await?;
        let about = &session.descriptor;
        let directory = match (worktree, &about.worktree_id) {
            (Some(path), _) => tilde(path),
            (None, Some(_)) => format!("a worktree of {}", tilde(&session.project_dir)),
            (None, None) => tilde(&session.project_dir),
        };
        remark(format!("{} in {directory}, {id}", about.agent))?;
        let running = about.current_turn_id.as_ref();
        if about.queued_count > 0 && running.is_some_and(|running| *running != turn.turn_id) {
            remark("Queued behind the turn that is running.")?;
        }
        Ok(())
    }

    async fn leave(&self, api: &Api, turn: &ChatAccepted, worktree: Option<&Path>) -> Result<()> {
        if self.format.json {
            return Ok(terminal::json(turn)?);
        }
        self.introduce(api, turn, worktree).await?;
        let id = &turn.session_id;
        terminal::say(&**id)?;
        Ok(remark(format!("Follow it with `phonond tail {id:.12}`."))?)
    }
}
