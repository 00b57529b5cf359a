//! Gathers what a turn needs. Policy is applied here again, since a turn may have waited long.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use super::history::{History, Keep};
use super::turns::Turn;
use super::{Session, directives};
use crate::agent::{Access, Agent, AgentError, Image, Invocation, Launch};
use crate::config::policy::{self, Approvals};
use crate::protocol::session::{AgentOptions, ContextItem};
use crate::protocol::{Code, Error, Result, TurnId};
use crate::store::{ConversationRecord, Snapshot, TurnRequest};
use crate::sys::rpc;
use crate::workspace::{Sandbox, skill_name};

/// The refused prompt is still in the agent's history, and its tools may have run.
const CONTINUE: &str = "The usage limit that stopped you has been reset. Continue from where you \
    were, and do not repeat what you have already done.";

/// What a process is started with. If a turn needs something else, it gets a new process.
pub struct Setup {
    pub agent: Arc<Agent>,
    pub model: String,
    pub cwd: PathBuf,
    pub env: BTreeMap<String, String>,
    pub access: Access,
    pub sandbox: Option<Sandbox>,
    pub skills_revision: u64,
    pub login_changed_at: Option<SystemTime>,
    pub fingerprint: String,
}

impl Setup {
    pub async fn launch(
        &self,
        session: &Session,
        stored: &ConversationRecord,
    ) -> Result<Launch, AgentError> {
        let attachments = session.attachments_dir();
        // If this fails, so does a send with attachments, and no other needs it.
        let _ = tokio::fs::create_dir_all(&attachments).await;
        let mut scope = session.services().launcher.scope(&session.id);
        if let Some(sandbox) = self.sandbox.clone() {
            let entered = sandbox.enter_as(Arc::clone(&self.agent), attachments.clone(), scope);
            scope = entered
                .await
                .map_err(|error| AgentError::Other(error.message))?;
        }
        Ok(Launch {
            agent: session.record.agent.clone(),
            cwd: self.cwd.clone(),
            model: self.model.clone(),
            resume: stored.native_id.clone(),
            instructions: match self.agent.traits.system_prompt {
                true => stored.instructions.clone(),
                false => String::new(),
            },
            env: self.env.clone(),
            options: session.record.options.clone(),
            access: self.access,
            attachments,
            scope,
        })
    }
}

pub struct Prepared {
    pub setup: Setup,
    pub conversation: ConversationRecord,
    pub input: Input,
}

/// What a turn gives to an agent that is up.
#[derive(Default)]
pub struct Input {
    /// The caller's input, after whatever must reach the model ahead of it.
    pub text: String,
    pub images: Vec<Image>,
    pub command: Option<Invocation>,
    /// The last pending context in the text.
    pub context_upto: Option<i64>,
    /// The text retells the past, but a command may never reach the model.
    pub may_lose_past: bool,
    pub is_unattended: bool,
    pub snapshot: Option<Result<Snapshot>>,
}

/// What the session's agent is like as the work is prepared.
#[derive(Clone, Copy, PartialEq)]
pub enum Process {
    Absent,
    /// It lacks the session's past.
    Fresh,
    Remembers,
}

/// With no turn, or no process, prepares only for a launch.
pub async fn prepare(
    session: Session,
    turn: Option<Turn>,
    model: String,
    process: Process,
) -> Result<Prepared> {
    let (services, log) = (session.services(), session.log);
    services.swept.cancelled().await;
    session.tenant.active().await;
    let continues = turn.as_ref().is_some_and(|turn| turn.quota_wait.is_some());
    if turn.is_some() && !continues {
        session.check_daily_cost().await?;
    }
    let is_sent = turn.is_some() && process != Process::Absent;
    let retell = is_sent && process == Process::Fresh;
    let (request, context, mut conversation, history) = services
        .store
        .read(move |db| {
            let request = turn.map(|turn| db.turn_request(log, &turn.id));
            let request = request.transpose()?.flatten().unwrap_or_default();
            let conversation = db.conversation(log)?;
            let history = retell.then(|| History::read(db, log, &conversation, Keep::ALL));
            // Context waits for a prompt that is sure to reach the model.
            let context = match is_sent && request.command.is_none() {
                true => db.pending_context(log)?,
                false => Vec::new(),
            };
            Ok((request, context, conversation, history.transpose()?))
        })
        .await?;
    let (setup, preamble) = set_up(&session, &request, model).await?;
    directives::teach(&session, &setup.agent, &mut conversation.instructions);
    let mut input = Input::default();
    if is_sent {
        let is_unattended = request.unattended;
        let needs_instructions = retell && !setup.agent.traits.system_prompt;
        let past = join([
            if needs_instructions {
                &conversation.instructions
            } else {
                ""
            },
            &history
                .map(|history| history.for_prompt())
                .unwrap_or_default(),
        ]);
        input = match continues && !retell {
            true => Input {
                text: CONTINUE.into(),
                ..input
            },
            false => input_of(&session, request, &preamble).await?,
        };
        input.text = join([&past, &context_text(&context), &input.text]);
        input.is_unattended = is_unattended;
        input.context_upto = context.last().map(|(id, _)| *id);
        input.may_lose_past = input.command.is_some() && !past.is_empty();
        if session.record.tracks_changes && !continues {
            input.snapshot = session.snapshot_before().await.transpose();
        }
    }
    Ok(Prepared {
        setup,
        conversation,
        input,
    })
}

async fn input_of(session: &Session, request: TurnRequest, preamble: &str) -> Result<Input> {
    let (files, images) = session.load_attachments(request.attachments).await?;
    let (text, command) = match request.command {
        Some(name) => {
            let arguments = request.input;
            (String::new(), Some(Invocation { name, arguments }))
        }
        None => (request.input, None),
    };
    let text = join([preamble, &files, &text]);
    Ok(Input {
        text,
        images,
        command,
        ..Input::default()
    })
}

/// The text of an input that joins a running turn. None if it must be a turn of its own.
pub async fn steer_text(session: &Session, turn: TurnId) -> Result<Option<String>> {
    let log = session.log;
    let read = session
        .services()
        .store
        .read(move |db| db.turn_request(log, &turn));
    let request = read.await?.unwrap_or_default();
    let preamble = match request.skills.is_empty() {
        true => String::new(),
        false => set_up(session, &request, String::new()).await?.1,
    };
    let input = input_of(session, request, &preamble).await?;
    Ok((input.images.is_empty() && input.command.is_none()).then_some(input.text))
}

/// Also gives what the request's skills put ahead of its input.
pub async fn set_up(
    session: &Session,
    request: &TurnRequest,
    model: String,
) -> Result<(Setup, String)> {
    let (services, tenant, record) = (session.services(), &session.tenant, &session.record);
    let (policy, caller, workspace) = (tenant.policy(), tenant.caller(), &services.workspace);
    policy.check_agent(&record.agent)?;
    let workdir = session.workdir().await?;
    let agent = workspace.available_agent(&caller, &record.agent).await?;
    let briefing = workspace
        .skill_briefing(&caller, &agent, &workdir, &request.skills)
        .await?;
    let skills: Vec<_> = request.skills.iter().map(skill_name).collect();
    let env = workspace
        .variables_for_turn(&caller, &record.agent, &workdir, &skills)
        .await?;
    let access = match policy.approvals {
        _ if request.read_only => Access::ReadOnly,
        Approvals::AskAll => Access::AskAll,
        // A deny rule can refuse only what the agent asks about.
        Approvals::Allow if !policy.deny_commands.is_empty() => Access::AskAll,
        _ => Access::AskRisky,
    };
    let cwd = working_directory(&workdir.dir, &record.options).await?;
    // A plain command learns its model at launch. Any other agent switches while it runs.
    let fixed_model = agent.traits.stateless.then_some(&model);
    let inherited = services.launcher.variables();
    let sandbox = workspace.session_sandbox(&caller, &workdir).await?;
    let mut described = format!(
        "{:?}",
        (agent.settings(), fixed_model, &cwd, &env, inherited, access)
    );
    if let Some(sandbox) = &sandbox {
        // A directory of skills that is new is not in a running sandbox.
        described += &format!("{}{}", sandbox.stamp(), briefing.revision);
    }
    let login = async {
        tokio::fs::metadata(agent.traits.login_file.as_ref()?)
            .await
            .ok()
    };
    let setup = Setup {
        login_changed_at: login.await.and_then(|file| file.modified().ok()),
        fingerprint: hex::encode(ring::hmac::sign(
            &services.fingerprint_key,
            described.as_bytes(),
        )),
        agent,
        model,
        cwd,
        env,
        access,
        sandbox,
        skills_revision: briefing.revision,
    };
    Ok((setup, briefing.text))
}

/// `root` has its symlinks resolved.
pub async fn working_directory(root: &Path, options: &AgentOptions) -> Result<PathBuf> {
    let Some(asked) = options.cwd.clone() else {
        return Ok(root.into());
    };
    let root = root.to_path_buf();
    tokio::task::spawn_blocking(move || match policy::resolve(&root.join(&asked))? {
        real if !real.starts_with(&root) => {
            Err(Code::PolicyDenied
                .because(format!("agentConfig.cwd {asked:?} is outside the project")))
        }
        real if real.is_dir() => Ok(real),
        _ => Err(Error::invalid(format!(
            "agentConfig.cwd {asked:?} is not a directory"
        ))),
    })
    .await?
}

fn context_text(context: &[(i64, ContextItem)]) -> String {
    if context.is_empty() {
        return String::new();
    }
    let lines: Vec<_> = context.iter().map(|(_, item)| rpc::to_json(item)).collect();
    format!(
        "Context for this conversation, one JSON object a line. It needs no reply of its own.\n\
         <context>\n{}\n</context>",
        lines.join("\n")
    )
}

fn join<const N: usize>(parts: [&str; N]) -> String {
    let parts: Vec<_> = parts.into_iter().filter(|part| !part.is_empty()).collect();
    parts.join("\n\n")
}
