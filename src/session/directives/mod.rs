//! The two fenced blocks with which an agent's reply sends a file or asks a person.

mod document;
mod form;

use futures_util::future::BoxFuture;
use serde::de::DeserializeOwned;

use super::{Session, Sessions};
use crate::agent::Agent;
use crate::protocol::{Error, Result, TurnId, fence};
use crate::store::{Audience, PendingTask, Task};
use crate::sys::rpc;

const SKILL: &str = include_str!("SKILL.md");
const MAX_BLOCKS_A_TURN: usize = 100;

/// Adds the built-in skill to a session's instructions, if its agent can use skills and it has a
/// server to talk to.
pub fn teach(session: &Session, agent: &Agent, instructions: &mut String) {
    if agent.traits.skill_dirs.is_some() && !session.tenant.name.is_local() {
        *instructions = format!("{instructions}\n\n{SKILL}").trim().into();
    }
}

/// What the reply asks for. A block that makes no sense gives the reason.
pub fn tasks(session: &Session, turn: &TurnId, reply: &str) -> Vec<Result<Task>> {
    let tasks = fence::blocks(reply).filter_map(|(tag, body)| match &*tag.to_ascii_lowercase() {
        "phonon.document" => {
            Some(read(tag, body).map(|directive| Task::Document(turn.clone(), directive)))
        }
        "phonon.interaction" => {
            Some(read(tag, body).and_then(|directive| form::request(session, turn, directive)))
        }
        _ => None,
    });
    let mut tasks: Vec<_> = tasks.take(MAX_BLOCKS_A_TURN + 1).collect();
    if let Some(excess) = tasks.get_mut(MAX_BLOCKS_A_TURN) {
        *excess = Err(Error::invalid(format!(
            "a reply may hold only {MAX_BLOCKS_A_TURN} of them"
        )));
    }
    tasks
}

fn read<T: DeserializeOwned>(tag: &str, body: &str) -> Result<T> {
    rpc::aside_if_large(body.len(), || rpc::parse_value(body))
        .and_then(|value| serde_json::from_value(value).map_err(Error::invalid))
        .map_err(|error| Error::invalid(format!("a {tag} block is not valid: {error}")))
}

/// Checks a task, and gives what to store and the work to start once it is stored.
pub async fn admit(session: &Session, task: Task) -> Result<(PendingTask, BoxFuture<'static, ()>)> {
    let pending = PendingTask {
        id: uuid::Uuid::new_v4().to_string(),
        task,
    };
    let work = begin(session, pending.clone()).await?;
    Ok((pending, work))
}

/// Takes up the tasks that an earlier daemon left.
pub async fn resume(sessions: &Sessions) -> Result<()> {
    for (id, pending) in sessions
        .services
        .store
        .read(|db| db.pending_tasks())
        .await?
    {
        let session = sessions.get(&id).await?;
        tokio::spawn(async move {
            session.tenant.active().await;
            let id = pending.id.clone();
            match begin(&session, pending).await {
                Ok(work) => work.await,
                Err(error) => finish(&session, id, Err(error)).await,
            }
        });
    }
    Ok(())
}

async fn begin(
    session: &Session,
    PendingTask { id, task }: PendingTask,
) -> Result<BoxFuture<'static, ()>> {
    let session = session.clone();
    let work: BoxFuture<_> = match task {
        Task::Document(..)
            if session.tenant.name.is_local()
                || session.record.purpose.audience == Audience::Owner =>
        {
            return Err(Error::invalid("this session sends no documents"));
        }
        Task::Document(turn, directive) => {
            let outgoing = document::Outgoing::open(&session, directive).await?;
            Box::pin(outgoing.deliver(session.clone(), turn))
        }
        Task::Form(request) => Box::pin(form::put(session.clone(), request)),
    };
    Ok(Box::pin(
        async move { finish(&session, id, work.await).await },
    ))
}

async fn finish(session: &Session, pending: String, outcome: Result<()>) {
    if let Err(error) = outcome {
        if session.services().shutdown.is_cancelled() {
            return;
        }
        tracing::warn!(session = %session.id, %error, "a document or form was not delivered");
    }
    let _ = session
        .services()
        .store
        .write_until_done(move |tx| tx.remove_pending_task(&pending))
        .await;
}
