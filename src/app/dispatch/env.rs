//! `env.*`

use super::Call;
use super::table::{Effect, Table};
use crate::workspace::project::variables;

pub(super) fn register(table: &mut Table) {
    table.add("env.list", Effect::Read, |call: Call, params| async move {
        variables::list(&call.app.host, &call.tenant, params).await
    });
    table.add("env.set", Effect::Stored, |call: Call, params| async move {
        variables::set(&call.app.host, &call.tenant, params, call.receipt).await
    });
    table.add(
        "env.delete",
        Effect::Stored,
        |call: Call, params| async move {
            variables::delete(&call.app.host, &call.tenant, params, call.receipt).await
        },
    );
}
