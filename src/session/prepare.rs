//! Gathers what a turn needs. Policy is applied here again, since a turn may have waited long.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use super::history::{History, Keep};
use super::{Session, directives};
use crate::agent::{Access, Agent};
use crate::config::policy::{self, Approvals};
use crate::protocol::session::{AgentOptions, ContextItem};
use crate::protocol::{Code, Error, Result, TurnId};
use crate::store::{ConversationRecord, TurnRequest};
use crate::sys::rpc;
use crate::workspace::skill_name;

/// What a process is started with. If a turn needs something else, it gets a new process.
pub struct Setup {
    pub agent: Arc<Agent>,
    pub model: String,
    pub cwd: PathBuf,
    pub env: BTreeMap<String, String>,
    pub access: Access,
    pub skills_revision: u64,
    pub login_changed_at: Option<SystemTime>,
    pub fingerprint: String,
}

pub struct Prepared {
    pub setup: Setup,
    pub conversation: ConversationRecord,
    /// The input, after whatever must reach the model ahead of it.
    pub prompt: String,
    /// The last pending context in the prompt.
    pub context_upto: Option<i64>,
}

/// With no turn, prepares only for a launch. `retell` is for a process that lacks the past.
pub async fn prepare(
    session: Session,
    turn: Option<TurnId>,
    model: String,
    retell: bool,
) -> Result<Prepared> {
    let (services, log) = (session.services(), session.log);
    services.swept.cancelled().await;
    session.tenant.active().await;
    let (request, context, mut conversation, history) = services
        .store
        .read(move |db| {
            let request = turn
                .map(|turn| db.turn_request(log, &turn))
                .transpose()?
                .flatten();
            let conversation = db.conversation(log)?;
            let history = retell.then(|| History::read(db, log, &conversation, Keep::ALL));
            Ok((
                request.unwrap_or_default(),
                db.pending_context(log)?,
                conversation,
                history.transpose()?,
            ))
        })
        .await?;
    let (setup, preamble) = set_up(&session, &request, model).await?;
    directives::teach(&session, &setup.agent, &mut conversation.instructions);
    let needs_instructions = retell && !setup.agent.traits.system_prompt;
    let prompt = join([
        if needs_instructions {
            &conversation.instructions
        } else {
            ""
        },
        &history
            .map(|history| history.for_prompt())
            .unwrap_or_default(),
        &context_text(&context),
        &preamble,
        &request.input,
    ]);
    Ok(Prepared {
        setup,
        conversation,
        prompt,
        context_upto: context.last().map(|(id, _)| *id),
    })
}

/// The text of an input that joins a running turn.
pub async fn steer_text(session: &Session, turn: TurnId) -> Result<String> {
    let log = session.log;
    let request = session
        .services()
        .store
        .read(move |db| db.turn_request(log, &turn))
        .await?;
    let request = request.unwrap_or_default();
    if request.skills.is_empty() {
        return Ok(request.input);
    }
    let (_, preamble) = set_up(session, &request, String::new()).await?;
    Ok(join([&preamble, &request.input]))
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
    let workdir = workspace
        .workdir(&caller, &record.project, record.worktree.as_ref())
        .await?;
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
        _ => Access::AskRisky,
    };
    let cwd = working_directory(&workdir.dir, &record.options).await?;
    // A plain command learns its model at launch. Any other agent switches while it runs.
    let fixed_model = agent.traits.stateless.then_some(&model);
    let inherited = services.launcher.variables();
    let described = format!(
        "{:?}",
        (agent.settings(), fixed_model, &cwd, &env, inherited, access)
    );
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
