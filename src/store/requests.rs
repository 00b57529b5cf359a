//! What became of requests that carried a `clientRequestId`.

use rusqlite::params;

use super::{Db, Tx};
use crate::protocol::{Result, TenantName, Time};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct RequestKey {
    pub tenant: TenantName,
    pub method: &'static str,
    pub id: String,
}

pub struct RequestState {
    pub digest: Vec<u8>,
    /// None if only the intent was stored.
    pub result: Option<String>,
}

impl Db<'_> {
    pub fn request(&self, key: &RequestKey) -> Result<Option<RequestState>> {
        self.one(
            "SELECT digest, result FROM requests WHERE tenant = ?1 AND method = ?2 AND id = ?3",
            params![key.tenant, key.method, key.id],
            |row| {
                Ok(RequestState {
                    digest: row.get(0)?,
                    result: row.get(1)?,
                })
            },
        )
    }
}

impl Tx<'_> {
    pub fn save_request(
        &self,
        key: &RequestKey,
        digest: &[u8],
        result: Option<&str>,
    ) -> Result<()> {
        self.run(
            "INSERT OR REPLACE INTO requests (tenant, method, id, digest, at, result)
             VALUES (?1, ?2, ?3, ?4, ?5, ?6)",
            params![key.tenant, key.method, key.id, digest, Time::now(), result],
        )?;
        Ok(())
    }

    pub fn forget_request(&self, key: &RequestKey) -> Result<()> {
        self.run(
            "DELETE FROM requests WHERE tenant = ?1 AND method = ?2 AND id = ?3",
            params![key.tenant, key.method, key.id],
        )?;
        Ok(())
    }
}
