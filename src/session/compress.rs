//! `session.compress` in its custom mode: a shorter history, made from our own transcript.

use super::history::{History, Keep};
use super::live::Live;
use super::{Session, prepare};
use crate::agent::{AgentError, Command, Decision, Event, InputId, Prompt, TurnOutcome};
use crate::protocol::session::{Compaction, CompressParams};
use crate::protocol::{Code, Error, Result};
use crate::store::{ConversationRecord, TurnRequest};

const RECENT_TOOL_CALLS: usize = 3;
const RECENT_INPUTS: usize = 5;

#[derive(Clone, Copy)]
pub enum Strategy {
    Keep(Keep),
    Summary,
}

impl Strategy {
    pub fn of(params: &CompressParams) -> Result<Self> {
        let tool_calls = params.keep_recent_tool_calls.unwrap_or(RECENT_TOOL_CALLS);
        match params.strategy.as_deref() {
            None | Some("dropToolIO") => Ok(Self::Keep(Keep {
                tool_calls,
                ..Keep::ALL
            })),
            Some("truncate_keep_recent") => Ok(Self::Keep(Keep {
                tool_calls,
                inputs: RECENT_INPUTS,
            })),
            Some("summary") => Ok(Self::Summary),
            Some(other) => Err(Code::CapabilityUnsupported.because(format!(
                "there is no strategy {other:?}: use dropToolIO, truncate_keep_recent or summary"
            ))),
        }
    }
}

pub struct Digest {
    pub history: History,
    /// The last position of the transcript that it stands for.
    pub upto: i64,
    pub compaction: Compaction,
}

pub async fn digest(session: Session, strategy: Strategy, model: String) -> Result<Digest> {
    let log = session.log;
    let (whole, kept, upto) = session
        .services()
        .store
        .read(move |db| {
            let conversation = db.conversation(log)?;
            let kept = match strategy {
                Strategy::Keep(keep) => Some(History::read(db, log, &conversation, keep)?),
                Strategy::Summary => None,
            };
            Ok((
                History::read(db, log, &conversation, Keep::ALL)?,
                kept,
                db.last_pos(log)?,
            ))
        })
        .await?;
    let tokens_before = Some(whole.tokens());
    let (history, summary) = match kept {
        Some(kept) => (kept, None),
        None if whole.0.is_empty() => (whole, None),
        None => {
            let summary = summarise(&session, &whole, model).await?;
            (History::of_summary(summary.clone()), Some(summary))
        }
    };
    let tokens_after = Some(history.tokens());
    Ok(Digest {
        history,
        upto,
        compaction: Compaction {
            tokens_before,
            tokens_after,
            summary,
        },
    })
}

/// Asks in a conversation of its own, so that a failure leaves the session's as it was.
async fn summarise(session: &Session, history: &History, model: String) -> Result<String> {
    let failed = |why: AgentError| Error::internal(format!("the agent could not summarise: {why}"));
    let request = TurnRequest {
        read_only: true,
        ..TurnRequest::default()
    };
    let (setup, _) = prepare::set_up(session, &request, model.clone()).await?;
    let mut live = Live::launch(session, setup, ConversationRecord::default())
        .await
        .map_err(failed)?;
    let text = format!(
        "{}\n\nSummarise that conversation for someone who must carry it on: its goals, decisions, \
         facts, the files involved and what is left to do. Use no tools, and reply with the summary alone.",
        history.for_prompt()
    );
    let id = InputId::fresh();
    live.conversation.send(Command::Prompt(Prompt {
        id,
        text,
        model,
        reload_skills: false,
        images: Vec::new(),
        command: None,
    }));
    let patience = session.tenant.limits().turn_idle_timeout;
    let reply = tokio::time::timeout(patience, read_reply(&mut live)).await;
    live.conversation.close().await;
    reply
        .unwrap_or_else(|_| Err(AgentError::Other("it took too long".into())))
        .map_err(failed)
}

async fn read_reply(live: &mut Live) -> Result<String, AgentError> {
    let mut reply = String::new();
    loop {
        live.conversation.release();
        let received = live.conversation.receive().await;
        for event in std::mem::take(live.conversation.events()) {
            match event {
                Event::MessageStart | Event::Retract => reply.clear(),
                Event::Text(text) => reply.push_str(&text),
                Event::Ask(ask, _) => {
                    let decision = Decision::Refuse {
                        reason: "A summary needs no tools.".into(),
                    };
                    live.conversation.send(Command::Decide { ask, decision });
                }
                Event::Questions(ask, _) => live
                    .conversation
                    .send(Command::Answer { ask, answers: None }),
                Event::TurnEnded { outcome, .. } => {
                    return match outcome {
                        TurnOutcome::Completed if !reply.trim().is_empty() => {
                            Ok(reply.trim().into())
                        }
                        TurnOutcome::Failed(why) | TurnOutcome::Refused(why, _) => {
                            Err(AgentError::Other(why))
                        }
                        _ => Err(AgentError::Other("it gave no reply".into())),
                    };
                }
                _ => {}
            }
        }
        received?;
    }
}
