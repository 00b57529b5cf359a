//! The two fenced blocks with which an agent's reply sends a file or asks a person.

mod document;
mod form;

use futures_util::future::BoxFuture;
use serde::de::DeserializeOwned;

use super::{Session, Sessions};
use crate::agent::Agent;
use crate::protocol::{Error, Result, TurnId, fence};
use crate::store::{Audience, Errand, Task};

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
    serde_json::from_str(body)
        .map_err(|error| Error::invalid(format!("a {tag} block is not valid: {error}")))
}

/// Checks a task, and gives the errand to store and the work to start once it is stored.
pub async fn admit(session: &Session, task: Task) -> Result<(Errand, BoxFuture<'static, ()>)> {
    let errand = Errand {
        id: uuid::Uuid::new_v4().to_string(),
        task,
    };
    let work = begin(session, errand.clone()).await?;
    Ok((errand, work))
}

/// Takes up the errands that an earlier run of the daemon left.
pub async fn resume(sessions: &Sessions) -> Result<()> {
    for (id, errand) in sessions.host.store.read(|db| db.errands()).await? {
        let session = sessions.get(&id).await?;
        tokio::spawn(async move {
            session.tenant.active().await;
            let id = errand.id.clone();
            match begin(&session, errand).await {
                Ok(work) => work.await,
                Err(error) => finish(&session, id, Err(error)).await,
            }
        });
    }
    Ok(())
}

async fn begin(session: &Session, Errand { id, task }: Errand) -> Result<BoxFuture<'static, ()>> {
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

async fn finish(session: &Session, errand: String, outcome: Result<()>) {
    if let Err(error) = outcome {
        if session.host().shutdown.is_cancelled() {
            return;
        }
        tracing::warn!(session = %session.id, %error, "a document or form was not delivered");
    }
    let _ = session
        .host()
        .store
        .write_until_done(move |tx| tx.remove_errand(&errand))
        .await;
}
