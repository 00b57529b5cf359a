//! Keeps a session busy with sends, and checks afterwards what became of each.

use std::collections::{BTreeMap, HashSet};

use fastrand::Rng;

use crate::load::{Load, insist};
use crate::support::prelude::*;

/// How many sends may be unfinished at once.
const WINDOW: usize = 3;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Style {
    /// Only queues, so order and text can be checked exactly.
    Patient,
    /// Also injects and interrupts.
    Meddling,
}

struct Send {
    /// The request id, and the mark that the agent leaves when it hears the prompt.
    name: String,
    reply_text: String,
    turn: Turn,
}

pub struct Sends {
    session: Session,
    style: Style,
    sends: Vec<Send>,
}

/// Returns once the load is finished and every accepted send has ended.
pub async fn keep_sending(load: &Load, session: Session, style: Style, mut dice: Rng) -> Sends {
    let mut sends = Vec::<Send>::new();
    while load.goes_on() {
        if let Some(oldest) = sends.len().checked_sub(WINDOW) {
            sends[oldest].turn.end().await;
        }
        let (name, pieces) = (format!("{}/{}", session.id, sends.len()), dice.usize(1..12));
        let work = match dice.u8(..8) {
            0 => Step::Shell {
                holds_stdout: dice.bool(),
            },
            1 | 2 => bash(&name),
            _ => Step::Reads {
                count: dice.usize(..8),
                output_bytes: dice.usize(..2000),
                gap_ms: 1,
            },
        };
        let steps = [
            mark(&name),
            work,
            Step::Count {
                to: pieces,
                gap_ms: dice.u64(..4),
            },
        ];
        let mode = match style {
            Style::Patient => "queue",
            Style::Meddling => ["queue", "inject", "inject", "interrupt"][dice.usize(..4)],
        };
        let params = json!({"sessionId": session.id, "input": prompt(steps), "whenBusy": mode, "clientRequestId": name});
        let turn = session.turn(insist(&session.tenant, "session.send", params).await);
        sends.push(Send {
            name,
            reply_text: counted(pieces),
            turn,
        });
        if style == Style::Meddling && dice.u8(..8) == 0 {
            insist(
                &session.tenant,
                "session.interrupt",
                json!({"sessionId": session.id}),
            )
            .await;
        }
    }
    for send in &sends {
        send.turn.end().await;
    }
    Sends {
        session,
        style,
        sends,
    }
}

impl Sends {
    /// The tenant has already checked seq, and that no turn ends twice.
    pub fn check(&self, marks: &[String], killed_keepers: usize) {
        let events = self.session.events();
        let accepted: HashSet<_> = self
            .sends
            .iter()
            .map(|send| send.turn.id.as_str())
            .collect();
        assert_eq!(accepted.len(), self.sends.len(), "two sends share a turn");
        for event in &events {
            assert!(
                accepted.contains(text(&event["turnId"]).as_str()),
                "no accepted send is behind {event}"
            );
        }

        let own_marks: Vec<_> = marks
            .iter()
            .filter(|mark| mark.starts_with(&self.session.id))
            .collect();
        let heard: HashSet<_> = own_marks.iter().copied().collect();
        let mut statuses = BTreeMap::<String, usize>::new();
        for send in &self.sends {
            let end = send.turn.ended().unwrap();
            *statuses.entry(text(&end["status"])).or_default() += 1;
            if end["status"] == "failed" {
                assert!(
                    text(&end["message"]).contains("keeper")
                        || self.style == Style::Meddling && killed_keepers > 0,
                    "{end}"
                );
            }
            if end["status"] == "completed" {
                assert!(
                    heard.contains(&send.name),
                    "{} completed unheard",
                    send.name
                );
                assert!(
                    self.style == Style::Meddling || end["text"] == send.reply_text,
                    "wrong text in {end}"
                );
            }
        }
        println!(
            "{}, {:?}: {} events, turns {statuses:?}",
            self.session.tenant.name,
            self.style,
            events.len()
        );
        assert!(statuses.contains_key("completed"));

        // A keeper's death may cost its turn and what was injected into it. Nothing else costs a turn.
        let at_stake = if self.style == Style::Patient {
            1
        } else {
            WINDOW
        };
        assert!(
            statuses.remove("failed").unwrap_or(0) <= killed_keepers * at_stake,
            "turns failed that no keeper's death explains"
        );
        if self.style == Style::Patient {
            assert_eq!(statuses.into_keys().collect::<Vec<_>>(), ["completed"]);
            let in_order = self
                .sends
                .iter()
                .map(|send| &send.name)
                .filter(|name| heard.contains(name));
            assert!(in_order.eq(own_marks), "the queue ran out of order");
        }
    }
}
