//! `project.*`, `file.*`, `env.*`, `skill.*` and `device.*`

use super::Call;
use super::table::Effect::{External, Read, Repeatable, Stored};
use super::table::Table;
use crate::protocol::params::Nothing;
use crate::protocol::project::GetParams;
use crate::protocol::skill::{InlineFiles, InstallParams, Source};
use crate::protocol::{Code, Result, SessionId};
use crate::workspace::{Workspace, device};

fn workspace(call: &Call) -> &Workspace {
    &call.app.workspace
}

pub(super) fn register(table: &mut Table) {
    /// For a method of `Workspace` that takes the caller, the params and, if named, the receipt.
    macro_rules! forward {
        ($name:literal, $effect:ident, $method:ident $(, $receipt:ident)?) => {
            table.add($name, $effect, async |call: Call, params| {
                let caller = call.tenant.caller();
                workspace(&call).$method(&caller, params $(, call.$receipt.clone())?).await
            })
        };
    }
    forward!("project.create", Stored, create_project, receipt);
    forward!("project.exec", External, exec);
    forward!("project.worktree.create", External, create_worktree);
    forward!("project.git.status", Read, status);
    forward!("project.git.diff", Read, diff);
    forward!("project.git.log", Read, log);
    forward!("project.git.commit", External, commit);
    forward!("project.git.merge", External, merge);
    forward!("project.git.push", External, push);
    forward!("project.git.fetch", Repeatable, fetch);
    forward!("project.git.pull", External, pull);
    forward!("project.git.deleteBranch", External, delete_branch);
    forward!("file.read", Read, read_file);
    forward!("file.list", Read, list_files);
    forward!("file.stat", Read, stat_file);
    forward!("file.write", External, write_file);
    forward!("file.delete", External, delete_file);
    forward!("file.mkdir", Repeatable, make_directory);
    forward!("env.list", Read, variables);
    forward!("env.set", Stored, set_variable, receipt);
    forward!("env.delete", Stored, delete_variable, receipt);
    forward!("skill.uninstall", Repeatable, uninstall_skill);
    forward!("skill.list", Read, skills);
    forward!("skill.dirs", Read, skill_dirs);

    table.add("project.list", Read, async |call: Call, _: Nothing| {
        workspace(&call).projects(&call.tenant.caller()).await
    });
    table.add(
        "project.get",
        Read,
        async |call: Call, params: GetParams| {
            let caller = call.tenant.caller();
            workspace(&call).project(&caller, &params.project_id).await
        },
    );
    table.add(
        "project.worktree.list",
        Read,
        async |call: Call, params: GetParams| {
            let caller = call.tenant.caller();
            workspace(&call)
                .worktrees(&caller, &params.project_id)
                .await
        },
    );
    table.add("project.remove", External, async |call: Call, params| {
        let (caller, end) = (call.tenant.caller(), |ids| terminate(&call, ids));
        workspace(&call).remove_project(&caller, params, end).await
    });
    table.add(
        "project.worktree.remove",
        External,
        async |call: Call, params| {
            let (caller, end) = (call.tenant.caller(), |ids| terminate(&call, ids));
            workspace(&call).remove_worktree(&caller, params, end).await
        },
    );
    table.add(
        "skill.install",
        Repeatable,
        async |call: Call, mut params: InstallParams| {
            if let Source::Inline { files } = &mut params.source {
                *files = InlineFiles::as_sent(&call.raw)?;
            }
            let caller = call.tenant.caller();
            workspace(&call).install_skill(&caller, params).await
        },
    );

    table.add("device.info", Read, |_, _: Nothing| device::info());
    table.add("device.resources", Read, async |call: Call, _: Nothing| {
        workspace(&call).resources(&call.tenant.caller()).await
    });
    table.add("device.fs.roots", Read, async |call: Call, _: Nothing| {
        Ok(device::roots(&call.tenant.policy()))
    });
    table.add("device.fs.list", Read, async |call: Call, params| {
        device::list(&call.tenant.caller(), params).await
    });
}

/// All at once, since each may wait for its agent to stop.
async fn terminate(call: &Call, sessions: Vec<SessionId>) -> Result<()> {
    let ends = sessions.iter().map(|id| async move {
        match call.app.sessions.get(id).await?.terminate(false).await {
            Err(error) if error.code != Code::SessionTerminated => Err(error),
            _ => Ok(()),
        }
    });
    futures_util::future::try_join_all(ends).await.map(drop)
}
