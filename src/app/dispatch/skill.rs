//! `skill.*`

use super::Call;
use super::table::{Effect, Table};
use crate::protocol::skill::{InlineFiles, InstallParams, Source};
use crate::workspace::skill;

pub(super) fn register(table: &mut Table) {
    table.add(
        "skill.install",
        Effect::Repeatable,
        |call: Call, mut params: InstallParams| async move {
            if let Source::Inline { files } = &mut params.source {
                *files = InlineFiles::as_sent(&call.raw)?;
            }
            skill::install(&call.app.host, &call.tenant, params).await
        },
    );
    table.add("skill.uninstall", Effect::Repeatable, |call: Call, params| async move {
        skill::uninstall(&call.app.host, &call.tenant, params).await
    });
    table.add(
        "skill.list",
        Effect::Read,
        |call: Call, params| async move { skill::list(&call.app.host, &call.tenant, params).await },
    );
    table.add(
        "skill.dirs",
        Effect::Read,
        |call: Call, params| async move { skill::dirs(&call.app.host, &call.tenant, params).await },
    );
}
