//! `approvals`, `approve` and `deny`.

use clap::Args;
use serde::de::IgnoredAny;

use super::{Api, Format, Result, only_match};
use crate::cli::terminal::{self, Table, describe_call, relative};
use crate::protocol::owner::{Approvals, Decision};

pub async fn list(api: &Api, format: Format) -> Result<()> {
    let answer = api.get(&["approvals"], &[]).await?;
    format.show(answer, |Approvals { approvals }| {
        let mut table = Table::new(["APPROVAL", "TENANT", "EXPIRES", "CALL"]);
        for approval in &approvals {
            table.row([
                &approval.approval_id,
                &approval.tenant,
                &relative(approval.expires_at),
                &describe_call(&approval.payload),
            ]);
        }
        table.print("Nothing waits for approval.")
    })
}

#[derive(Args)]
pub struct Answer {
    /// The approval's id, or its start
    approval: String,
}

#[derive(Args)]
pub struct Denial {
    #[command(flatten)]
    answer: Answer,
    /// What the agent is told
    #[arg(long)]
    reason: Option<String>,
}

impl Answer {
    pub async fn approve(self, api: &Api) -> Result<()> {
        self.send(api, true, None).await
    }

    async fn send(self, api: &Api, approved: bool, reason: Option<String>) -> Result<()> {
        let Approvals { approvals } = api.get(&["approvals"], &[]).await?;
        let ids = approvals.iter().map(|one| &*one.approval_id);
        let id = only_match("approval", &self.approval, ids)?;
        decide(
            api,
            id,
            Decision {
                approved,
                reason,
                always: None,
            },
        )
        .await?;
        let verb = if approved { "Approved" } else { "Denied" };
        for approval in approvals.iter().filter(|one| *one.approval_id == *id) {
            terminal::say(format!("{verb}: {}", describe_call(&approval.payload)))?;
        }
        Ok(())
    }
}

impl Denial {
    pub async fn execute(self, api: &Api) -> Result<()> {
        self.answer.send(api, false, self.reason).await
    }
}

pub async fn decide(api: &Api, id: &str, decision: Decision) -> Result<()> {
    let IgnoredAny = api.post(&["approvals", id], &decision).await?;
    Ok(())
}
