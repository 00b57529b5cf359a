//! Reports of what turns have cost, and the cap on a day's cost.

use jiff::Timestamp;
use jiff::civil::Date;

use super::{Session, Sessions};
use crate::protocol::usage::{GetParams, GetResponse, GroupBy};
use crate::protocol::{Code, Error, Result, TenantName, Time, fit};
use crate::store::Days;
use crate::sys::zones;

const MAX_GROUPS: u32 = 5000;

pub fn local_day(time: Time) -> Date {
    zones::local().to_datetime(time.timestamp()).date()
}

fn day_of(field: &str, text: Option<String>, default: Date) -> Result<Date> {
    let Some(text) = text else { return Ok(default) };
    let of_instant = text.parse::<Timestamp>().map(|at| local_day(at.into()));
    let bad = |_| {
        Error::invalid(format!(
            "{field} must be a date such as 2026-01-31, or a time"
        ))
    };
    of_instant.or_else(|_| text.parse()).map_err(bad)
}

impl Sessions {
    /// Of one tenant or of all, in a reply of at most `budget` bytes.
    pub async fn usage(
        &self,
        tenant: Option<TenantName>,
        params: GetParams,
        budget: usize,
    ) -> Result<GetResponse> {
        let days = Days {
            tenant,
            first: day_of("since", params.since, Date::ZERO)?,
            last: day_of("until", params.until, Date::MAX)?,
        };
        let report = self.services.store.read(move |db| {
            let quotas = db.provider_quotas(days.tenant.as_ref())?;
            let groups = params
                .group_by
                .map(|by| db.usage_groups(&days, by, MAX_GROUPS + 1));
            let (mut groups, mut truncated) = (groups.transpose()?, false);
            if let Some(groups) = &mut groups {
                truncated = groups.len() > MAX_GROUPS as usize;
                groups.truncate(MAX_GROUPS as usize);
                truncated |=
                    fit::keep_fitting(groups, budget.saturating_sub(fit::json_len(&quotas)));
                if params.group_by == Some(GroupBy::Day) {
                    groups.reverse();
                }
            }
            let total = db.usage_total(&days)?;
            Ok(GetResponse {
                total,
                groups,
                truncated,
                quotas,
            })
        });
        report.await
    }
}

impl Session {
    pub(super) async fn check_daily_cost(&self) -> Result<()> {
        let Some(cap) = self.tenant.policy().max_daily_cost_usd else {
            return Ok(());
        };
        let today = local_day(self.services().now());
        let days = Days {
            tenant: Some(self.tenant.name.clone()),
            first: today,
            last: today,
        };
        let total = self
            .services()
            .store
            .read(move |db| db.usage_total(&days))
            .await?;
        let spent = total.usage.and_then(|usage| usage.cost_usd).unwrap_or(0.0);
        if spent >= cap {
            return Err(Code::LimitReached.because(format!(
                "today's turns have cost ${spent:.2}, which reaches `max_daily_cost_usd` ({cap}); \
                 new ones are taken after midnight on the device"
            )));
        }
        Ok(())
    }
}
