//! `device.*`

use super::Call;
use super::table::{Effect, Table};
use crate::protocol::params::Nothing;
use crate::workspace::device;

pub(super) fn register(table: &mut Table) {
    table.add("device.info", Effect::Read, |_, _: Nothing| device::info());
    table.add("device.resources", Effect::Read, |call: Call, _: Nothing| async move {
        device::resources(&call.app.host, &call.tenant).await
    });
    table.add(
        "device.fs.roots",
        Effect::Read,
        |call: Call, _: Nothing| async move { Ok(device::roots(&call.tenant.policy())) },
    );
    table.add(
        "device.fs.list",
        Effect::Read,
        |call: Call, params| async move { device::list(&call.tenant, params).await },
    );
}
