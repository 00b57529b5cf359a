//! Gathers what a turn needs. Policy is applied here again, since a turn may have waited long.

use std::path::{Path, PathBuf};

use super::history::{History, Keep};
use super::process::Setup;
use super::{Session, exchange, outfit};
use crate::agent::Access;
use crate::config::policy::{self, Approvals};
use crate::protocol::session::{AgentOptions, ContextItem};
use crate::protocol::{Code, Error, Result, TurnId};
use crate::store::{ConversationRecord, TurnRequest};
use crate::sys::rpc;

pub struct Prepared {
    pub setup: Setup,
    pub conversation: ConversationRecord,
    /// The input, after whatever must reach the model ahead of it.
    pub prompt: String,
    /// The last pending context in the prompt.
    pub context_upto: Option<i64>,
}

/// With no turn, prepares only for a launch. `retell` is for a process that lacks the past.
pub async fn prepare(session: Session, turn: Option<TurnId>, retell: bool) -> Result<Prepared> {
    let (host, log) = (session.host(), session.log);
    host.swept.cancelled().await;
    session.tenant.active().await;
    let (request, context, mut conversation, history) = host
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
    let (setup, preamble) = set_up(&session, &request).await?;
    exchange::teach(&session, &setup.agent, &mut conversation.instructions);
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
        .host()
        .store
        .read(move |db| db.turn_request(log, &turn))
        .await?;
    let request = request.unwrap_or_default();
    if request.skills.is_empty() {
        return Ok(request.input);
    }
    let (_, preamble) = set_up(session, &request).await?;
    Ok(join([&preamble, &request.input]))
}

/// Also gives what the request's skills put ahead of its input.
pub async fn set_up(session: &Session, request: &TurnRequest) -> Result<(Setup, String)> {
    let (host, tenant, record) = (session.host(), &session.tenant, &session.record);
    let policy = tenant.policy();
    policy.check_agent(&record.agent)?;
    let place = host
        .workspace
        .workdir(&tenant.caller(), &record.project, record.worktree.as_ref())
        .await?;
    let agent = host
        .workspace
        .available_agent(&tenant.caller(), &record.agent)
        .await?;
    let outfit = outfit::gather(host, tenant, &agent, &place, &request.skills).await?;
    let access = match policy.approvals {
        _ if request.read_only => Access::ReadOnly,
        Approvals::AskAll => Access::AskAll,
        _ => Access::AskRisky,
    };
    let setup = Setup {
        agent,
        cwd: working_directory(&place.dir, &record.options).await?,
        env: outfit.env,
        access,
        skills_revision: outfit.skills_revision,
    };
    Ok((setup, outfit.preamble))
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
