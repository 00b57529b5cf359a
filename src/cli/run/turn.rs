//! Shows a turn until it ends.

use std::cell::{Cell, RefCell};
use std::collections::HashSet;
use std::pin::pin;
use std::time::Duration;

use futures_util::TryStreamExt;
use serde::Deserialize;
use tokio::sync::Mutex;

use super::Run;
use crate::cli::api::patiently;
use crate::cli::asks::{Ask, Attendant};
use crate::cli::follow::follow;
use crate::cli::leaving::{INTERRUPTED, Leaving};
use crate::cli::terminal::{self, Stream, Transcript};
use crate::cli::{Api, Failure, Result, changes};
use crate::protocol::owner::{ChatAccepted, Entry};
use crate::protocol::stream::{Body, TurnStatus};

/// How long a second Ctrl-C waits for the daemon to have heard of the first.
const LAST_TRY: Duration = Duration::from_secs(2);

pub async fn watch(
    api: &Api,
    run: &Run,
    turn: &ChatAccepted,
    after: Option<i64>,
    leaving: &mut Leaving,
) -> Result<TurnStatus> {
    let transcript = Mutex::new(Transcript::new(Stream::Err));
    let attendant = Attendant::new(api, &transcript, run.yes);
    // An approval is put once all that came before it is on the screen.
    let (shown, has_begun) = (RefCell::new(HashSet::new()), Cell::new(false));
    let is_ours = |ask: &Ask| match ask {
        Ask::Approval(approval) => shown.borrow().contains(&approval.approval_id),
        Ask::Form(form) => has_begun.get() && form.session_id == *turn.session_id,
    };
    let mut showing = pin!(async {
        let mut entries = pin!(follow(api, &turn.session_id, after));
        while let Some(json) = entries.try_next().await? {
            let Entry { turn_id, body, .. } = Entry::deserialize(&json)?;
            match turn_id {
                Some(id) if id == turn.turn_id => has_begun.set(true),
                Some(_) => continue,
                None => {}
            }
            if run.format.json {
                terminal::json(&json)?;
            } else if !matches!(body, Body::Input { .. } | Body::Approval { .. }) {
                transcript.lock().await.show(&body)?;
            }
            if let Body::Approval { hook, .. } = &body {
                shown.borrow_mut().insert(hook.hook_id.clone());
                attendant.announce(&hook.hook_id, &hook.payload).await?;
            }
            if let Some(status) = body.ending() {
                if changes::counted_in(&body).is_some() && !run.format.json {
                    changes::mention(api, &turn.session_id, &turn.turn_id).await?;
                }
                return Ok(status);
            }
        }
        Err(Failure::Status(INTERRUPTED))
    });
    tokio::select! {
        ended = &mut showing => return ended,
        failure = attendant.attend(is_ours) => return Err(failure),
        status = leaving.next() => if status != INTERRUPTED {
            return Err(Failure::Left(status));
        },
    }

    // After Ctrl-C the owner is still there, to see how the turn ends.
    if Stream::Err.is_terminal() {
        Stream::Err.line(&[])?;
    }
    tokio::select! {
        ended = &mut showing => ended,
        Err(failure) = cancel(api, turn) => Err(failure),
        status = leaving.next() => {
            let _ = tokio::time::timeout(LAST_TRY, cancel(api, turn)).await;
            Err(Failure::Status(status))
        }
    }
}

pub async fn cancel(api: &Api, turn: &ChatAccepted) -> Result<()> {
    let query = [("streamId", &*turn.stream_id)];
    patiently(async || api.post_query(&["ai", "cancel"], &query).await).await
}

pub fn outcome(status: TurnStatus) -> Result<()> {
    Err(Failure::Status(match status {
        TurnStatus::Completed => return Ok(()),
        TurnStatus::Failed => 1,
        TurnStatus::Aborted => 3,
        TurnStatus::Timeout => 124,
        TurnStatus::Interrupted => INTERRUPTED,
    }))
}
