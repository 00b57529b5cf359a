//! The schedules of every tenant, as the device's owner sees them.

use std::sync::Arc;

use super::Schedules;
use super::catalog::shown;
use super::cron::Timetable;
use crate::protocol::owner::Owned;
use crate::protocol::schedule::{ListParams, ListResponse, Overview, ScheduleId, Trigger};
use crate::protocol::{Error, Result, Time};
use crate::store::Db;
use crate::tenant::Tenant;

const TICKS_SHOWN: usize = 5;

impl Schedules {
    pub async fn owner_list(&self) -> Result<ListResponse<Overview>> {
        let with_last_runs = |db: &Db| {
            let all = db.schedules(None, &ListParams::default())?.into_iter();
            all.map(|one| Ok((db.runs(&one.item.id, None, 1)?.pop(), one)))
                .collect::<Result<Vec<_>>>()
        };
        let mut schedules = Vec::new();
        for (last, Owned { tenant, item }) in self.store().read(with_last_runs).await? {
            let (holder, workspace) = (self.tenant(&tenant), &self.engine.services.workspace);
            let caller = holder.caller();
            let workdir = workspace.workdir(&caller, &item.target.project, None).await;
            let next_runs = self.next_ticks(&item.trigger).ok().filter(|_| item.enabled);
            schedules.push(Overview {
                tenant,
                schedule: shown(&holder, item, false),
                project_dir: workdir.ok().map(|workdir| workdir.project_dir),
                next_runs: next_runs.unwrap_or_default(),
                last_run: last.map(|row| row.run),
            });
        }
        Ok(ListResponse {
            schedules,
            truncated: false,
        })
    }

    pub fn next_ticks(&self, trigger: &Trigger) -> Result<Vec<Time>> {
        let Trigger::Cron { expr, tz } = trigger else {
            return Ok(Vec::new());
        };
        let table = Timetable::new(expr, tz.as_deref())?;
        let first = table.after(self.now())?;
        let ticks = std::iter::successors(Some(first), |&tick| table.after(tick).ok());
        Ok(ticks.take(TICKS_SHOWN).collect())
    }

    pub async fn tenant_of(&self, id: &ScheduleId) -> Result<Arc<Tenant>> {
        let key = id.clone();
        let found = self.store().read(move |db| db.schedule(None, &key)).await?;
        let found = found.ok_or_else(|| Error::not_found(format!("schedule {id:.256}")))?;
        Ok(self.tenant(&found.tenant))
    }
}
