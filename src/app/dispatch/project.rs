//! `project.*`

use super::Call;
use super::table::{Effect, Table};
use crate::protocol::params::Nothing;
use crate::protocol::project::GetParams;
use crate::protocol::{Code, Result, SessionId};
use crate::workspace::project::removal::{ProjectRemoval, WorktreeRemoval};
use crate::workspace::project::{self, exec, git, worktree};

pub(super) fn register(table: &mut Table) {
    table.add(
        "project.create",
        Effect::Stored,
        |call: Call, params| async move {
            project::create(&call.app.host, &call.tenant, params, &call.receipt).await
        },
    );
    table.add(
        "project.list",
        Effect::Read,
        |call: Call, _: Nothing| async move { project::list(&call.app.host, &call.tenant).await },
    );
    table.add(
        "project.get",
        Effect::Read,
        |call: Call, params: GetParams| async move {
            project::get(&call.app.host, &call.tenant, &params.project_id).await
        },
    );
    table.add(
        "project.remove",
        Effect::External,
        |call: Call, params| async move {
            let removal = ProjectRemoval::begin(&call.app.host, &call.tenant, params).await?;
            terminate(&call, &removal.sessions).await?;
            removal.finish(&call.app.host).await
        },
    );
    table.add(
        "project.exec",
        Effect::External,
        |call: Call, params| async move { exec::exec(&call.app.host, &call.tenant, params).await },
    );

    table.add("project.worktree.create", Effect::External, |call: Call, params| async move {
        worktree::create(&call.app.host, &call.tenant, params).await
    });
    table.add(
        "project.worktree.list",
        Effect::Read,
        |call: Call, params: GetParams| async move {
            worktree::list(&call.app.host, &call.tenant, &params.project_id).await
        },
    );
    table.add(
        "project.worktree.remove",
        Effect::External,
        |call: Call, params| async move {
            let removal = WorktreeRemoval::begin(&call.app.host, &call.tenant, params).await?;
            terminate(&call, &removal.sessions).await?;
            removal.finish(&call.app.host).await
        },
    );

    table.add(
        "project.git.status",
        Effect::Read,
        |call: Call, params| async move { git::status(&call.app.host, &call.tenant, params).await },
    );
    table.add(
        "project.git.diff",
        Effect::Read,
        |call: Call, params| async move { git::diff(&call.app.host, &call.tenant, params).await },
    );
    table.add(
        "project.git.log",
        Effect::Read,
        |call: Call, params| async move { git::log(&call.app.host, &call.tenant, params).await },
    );
    table.add(
        "project.git.commit",
        Effect::External,
        |call: Call, params| async move { git::commit(&call.app.host, &call.tenant, params).await },
    );
    table.add(
        "project.git.merge",
        Effect::External,
        |call: Call, params| async move { git::merge(&call.app.host, &call.tenant, params).await },
    );
    table.add(
        "project.git.push",
        Effect::External,
        |call: Call, params| async move { git::push(&call.app.host, &call.tenant, params).await },
    );
    table.add(
        "project.git.deleteBranch",
        Effect::External,
        |call: Call, params| async move {
            git::delete_branch(&call.app.host, &call.tenant, params).await
        },
    );
}

/// All at once, since each may wait for its agent to stop.
async fn terminate(call: &Call, sessions: &[SessionId]) -> Result<()> {
    let ends = sessions.iter().map(|id| async move {
        match call.app.sessions.get(id).await?.terminate(false).await {
            Err(error) if error.code != Code::SessionTerminated => Err(error),
            _ => Ok(()),
        }
    });
    futures_util::future::try_join_all(ends).await.map(drop)
}
