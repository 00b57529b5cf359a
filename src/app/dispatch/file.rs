//! `file.*`

use super::Call;
use super::table::{Effect, Table};
use crate::workspace::project::files;

pub(super) fn register(table: &mut Table) {
    table.add("file.read", Effect::Read, |call: Call, params| async move {
        files::read(&call.app.host, &call.tenant, params).await
    });
    table.add("file.list", Effect::Read, |call: Call, params| async move {
        files::list(&call.app.host, &call.tenant, params).await
    });
    table.add("file.stat", Effect::Read, |call: Call, params| async move {
        files::stat(&call.app.host, &call.tenant, params).await
    });
    table.add("file.write", Effect::External, |call: Call, params| async move {
        files::write(&call.app.host, &call.tenant, params).await
    });
    table.add("file.mkdir", Effect::Repeatable, |call: Call, params| async move {
        files::mkdir(&call.app.host, &call.tenant, params).await
    });
}
