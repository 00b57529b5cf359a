//! Which server each tenant's data belongs to.

use rusqlite::{Row, params};

use super::{Db, Tx};
use crate::protocol::{Error, Result, TenantName};

pub struct Binding {
    pub name: TenantName,
    /// None until the first welcome.
    pub host: Option<String>,
    pub remote_id: Option<String>,
    pub decider: Decider,
}

/// What a server's answers to `hook.fired` have shown about its decider.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Decider {
    pub gave_verdict: bool,
    /// It has answered a hook's first offer with no action.
    pub is_absent: bool,
}

impl Binding {
    fn read(row: &Row) -> rusqlite::Result<Self> {
        Ok(Self {
            name: row.get(0)?,
            host: row.get(1)?,
            remote_id: row.get(2)?,
            decider: Decider {
                gave_verdict: row.get(3)?,
                is_absent: row.get(4)?,
            },
        })
    }
}

impl Db<'_> {
    pub fn bindings(&self) -> Result<Vec<Binding>> {
        self.all(
            // These may be read before the database is migrated.
            "SELECT name, host, remote_id, false, false FROM tenants",
            [],
            Binding::read,
        )
    }

    pub fn binding(&self, name: &TenantName) -> Result<Option<Binding>> {
        let sql = "SELECT name, host, remote_id, gave_verdict, has_no_decider FROM tenants
                   WHERE name = ?1";
        self.one(sql, [name], Binding::read)
    }
}

impl Tx<'_> {
    pub fn add_tenant(&self, name: &TenantName) -> Result<()> {
        self.run("INSERT OR IGNORE INTO tenants (name) VALUES (?1)", [name])?;
        Ok(())
    }

    /// Writes nothing if this server has said the same before.
    pub fn welcomed(&self, name: &TenantName, host: &str, remote_id: &str) -> Result<()> {
        self.run(
            "INSERT INTO tenants (name, host, remote_id) VALUES (?1, ?2, ?3)
             ON CONFLICT DO UPDATE SET host = ?2, remote_id = ?3
             WHERE host IS NOT ?2 OR remote_id IS NOT ?3",
            params![name, host, remote_id],
        )?;
        Ok(())
    }

    pub fn set_decider(&self, name: &TenantName, decider: Decider) -> Result<()> {
        let sql = "UPDATE tenants SET gave_verdict = gave_verdict OR ?2, has_no_decider = ?3
                   WHERE name = ?1";
        self.run(sql, params![name, decider.gave_verdict, decider.is_absent])
            .map(drop)
    }

    /// These three say whether there was such a tenant.
    pub fn rebind(&self, name: &TenantName, host: &str) -> Result<bool> {
        Ok(self.run(
            "UPDATE tenants SET host = ?2, has_no_decider = 0 WHERE name = ?1",
            params![name, host],
        )? > 0)
    }

    pub fn forget(&self, name: &TenantName) -> Result<bool> {
        Ok(self.run(
            "DELETE FROM tenants WHERE name = ?1 AND name != 'local'",
            [name],
        )? > 0)
    }

    pub fn rename_tenant(&self, old: &TenantName, new: &TenantName) -> Result<bool> {
        if self.binding(new)?.is_some() {
            return Err(Error::invalid(format!(
                "data of an earlier server named {new} is still stored: forget it first"
            )));
        }
        Ok(self.run("UPDATE tenants SET name = ?2 WHERE name = ?1", [old, new])? > 0)
    }
}
