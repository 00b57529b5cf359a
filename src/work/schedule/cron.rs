//! When a cron schedule fires. Every function is given the time, and none reads a clock.

use std::time::Duration;

use croner::Cron;
use croner::parser::{CronParser, FixedTimeRule, Seconds, Year};
use jiff::tz::TimeZone;

use crate::protocol::{Error, Result, Time};
use crate::sys::zones;

const MAX_EXPR_BYTES: usize = 200;
/// A tick that is noticed later than this, as after sleep, was missed.
const MAX_LATENESS: Duration = Duration::from_mins(5);

pub struct Timetable {
    cron: Cron,
    zone: TimeZone,
}

impl Timetable {
    /// Without `tz`, the zone is the device's.
    pub fn new(expr: &str, tz: Option<&str>) -> Result<Self> {
        if expr.len() > MAX_EXPR_BYTES {
            return Err(Error::invalid(format!(
                "trigger.expr is longer than {MAX_EXPR_BYTES} bytes"
            )));
        }
        let zone = match tz.map(str::trim).filter(|name| !name.is_empty()) {
            Some(name) => zones::named(name).ok_or_else(|| {
                Error::invalid(format!("trigger.tz: unknown time zone \"{name:.64}\""))
            })?,
            None => zones::local(),
        };
        // croner takes `*,5` for a bare `*`. Here it restricts the day, as `*/1,5` does.
        let cron = CronParser::builder()
            .seconds(Seconds::Disallowed)
            .year(Year::Disallowed)
            .fixed_time_rule(FixedTimeRule::NoWildcard)
            .build()
            .parse(&expr.replace("*,", "*/1,"))
            .map_err(|error| Error::invalid(format!("trigger.expr: {error}")))?;
        Ok(Self { cron, zone })
    }

    /// The first tick strictly after `time`.
    pub fn after(&self, time: Time) -> Result<Time> {
        let second = Time(time.0 - time.0.rem_euclid(1000));
        let start = second.timestamp().to_zoned_datetime(self.zone.clone());
        let tick = self.cron.find_next_occurrence(&start, false);
        tick.map(|tick| tick.timestamp().into())
            .map_err(|_| Error::invalid("trigger.expr matches no date"))
    }

    /// Whether one of the ticks from `due` until `now` is fresh enough to fire. Those from before
    /// the daemon was `up` never are.
    pub fn has_fresh_tick(&self, due: Time, up: Time, now: Time) -> bool {
        let oldest = up.max(now.minus(MAX_LATENESS));
        due >= oldest || self.after(oldest).is_ok_and(|tick| tick <= now)
    }
}

#[cfg(test)]
mod tests {
    use jiff::Timestamp;
    use proptest::prelude::*;

    use super::*;
    use crate::work::engine::nap;

    fn at(text: &str) -> Time {
        text.parse::<Timestamp>().unwrap().into()
    }

    fn times<const N: usize>(texts: [&str; N]) -> Vec<Time> {
        texts.map(at).into()
    }

    /// One schedule, on a clock that the test moves.
    struct Simulation {
        table: Timetable,
        up: Time,
        now: Time,
        due: Time,
    }

    impl Simulation {
        fn new(expr: &str, tz: &str, start: &str) -> Self {
            let (table, now) = (Timetable::new(expr, Some(tz)).unwrap(), at(start));
            let due = table.after(now).unwrap();
            Self {
                table,
                up: now,
                now,
                due,
            }
        }

        /// Stays awake until `end`, and gives the times of firing.
        fn run_until(&mut self, end: &str) -> Vec<Time> {
            let (end, mut fired) = (at(end), Vec::new());
            while self.now < end {
                if let Some(nap) = nap(self.due, self.now) {
                    self.now = self.now.plus(nap);
                    continue;
                }
                if self.table.has_fresh_tick(self.due, self.up, self.now) {
                    fired.push(self.now);
                }
                self.due = self.table.after(self.now).unwrap();
            }
            fired
        }
    }

    #[test]
    fn a_fixed_time_in_the_skipped_hour_fires_once_when_the_gap_ends() {
        let mut clock = Simulation::new("30 2 * * *", "America/New_York", "2027-03-13T00:00-05");
        assert_eq!(
            clock.run_until("2027-03-16T00:00-04"),
            times([
                "2027-03-13T02:30-05",
                "2027-03-14T03:00-04",
                "2027-03-15T02:30-04"
            ])
        );
    }

    #[test]
    fn a_fixed_time_in_the_repeated_hour_fires_once() {
        let mut clock = Simulation::new("30 2,14 * * *", "Europe/Berlin", "2027-10-31T00:00+02");
        assert_eq!(
            clock.run_until("2027-11-01T03:00+01"),
            times([
                "2027-10-31T02:30+02",
                "2027-10-31T14:30+01",
                "2027-11-01T02:30+01"
            ])
        );
    }

    #[test]
    fn a_restart_within_the_repeated_hour_does_not_fire_again() {
        let mut clock = Simulation::new("30 1 * * *", "America/New_York", "2027-11-07T01:10-05");
        assert_eq!(clock.run_until("2027-11-08T00:00-05"), []);
    }

    #[test]
    fn an_interval_keeps_its_pace_through_both_changes() {
        for (start, end) in [
            ("2027-03-14T05:10Z", "2027-03-14T09:10Z"),
            ("2027-11-07T04:10Z", "2027-11-07T08:10Z"),
        ] {
            let fired = Simulation::new("*/30 * * * *", "America/New_York", start).run_until(end);
            let gaps: Vec<_> = fired.windows(2).map(|two| two[1].since(two[0])).collect();
            assert_eq!(gaps, [Duration::from_mins(30); 7]);
        }
    }

    #[test]
    fn waking_fires_only_a_tick_that_has_just_passed() {
        let mut clock = Simulation::new("0 * * * *", "UTC", "2027-01-01T08:30Z");
        clock.now = at("2027-01-01T11:30Z");
        assert_eq!(
            clock.run_until("2027-01-01T12:30Z"),
            [at("2027-01-01T12:00Z")]
        );
        clock.now = at("2027-01-01T16:02Z");
        assert_eq!(
            clock.run_until("2027-01-01T17:30Z"),
            times(["2027-01-01T16:02Z", "2027-01-01T17:00Z"])
        );
    }

    #[test]
    fn a_tick_just_before_the_daemon_started_is_missed() {
        let mut clock = Simulation::new("0 * * * *", "UTC", "2027-01-01T08:30Z");
        clock.now = at("2027-01-01T09:00:01Z");
        clock.up = clock.now;
        assert_eq!(
            clock.run_until("2027-01-01T10:30Z"),
            [at("2027-01-01T10:00Z")]
        );
    }

    #[test]
    fn a_clock_set_back_does_not_repeat_a_tick() {
        let mut clock = Simulation::new("0 * * * *", "UTC", "2027-01-01T08:30Z");
        assert_eq!(clock.run_until("2027-01-01T09:10Z").len(), 1);
        clock.now = at("2027-01-01T08:50Z");
        assert_eq!(
            clock.run_until("2027-01-01T10:10Z"),
            [at("2027-01-01T10:00Z")]
        );
    }

    #[test]
    fn expressions_mean_what_they_do_in_a_crontab() {
        // 1 January 2027 is a Friday.
        for (expr, next) in [
            ("0 0 13 * 1", "2027-01-04T00:00Z"),
            ("0 0 2 * 1", "2027-01-02T00:00Z"),
            ("0 0 * * 1", "2027-01-04T00:00Z"),
            ("0 0 */2 * 1", "2027-01-03T00:00Z"),
            ("0 0 *,5 * 1", "2027-01-02T00:00Z"),
            ("0 0 * * 0", "2027-01-03T00:00Z"),
            ("0 0 * * 7", "2027-01-03T00:00Z"),
            (" 0  9 * feb Mon-FRI\r\n", "2027-02-01T09:00Z"),
            ("10-50/20 1,3 * * *", "2027-01-01T01:10Z"),
            ("0 0 29 2 *", "2028-02-29T00:00Z"),
        ] {
            let table = Timetable::new(expr, Some("UTC")).unwrap();
            assert_eq!(table.after(at("2027-01-01T00:00Z")), Ok(at(next)), "{expr}");
        }
    }

    #[test]
    fn what_can_never_fire_is_refused() {
        let next = |expr, tz| Timetable::new(expr, Some(tz))?.after(at("2027-01-01T00:00Z"));
        for expr in [
            "",
            "* * * *",
            "* * * * * *",
            "60 * * * *",
            "* 24 * * *",
            "* * 0 * *",
            "* * * 13 *",
            "* * * * 8",
            "*/0 * * * *",
            "5-1 * * * *",
            "a b c d e",
            "0 0 30 2 *",
        ] {
            assert!(next(expr, "UTC").is_err(), "{expr:?}");
        }
        assert!(next("* * * * *", "Mars/Olympus").is_err());
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn a_daily_job_fires_once_on_each_day_around_a_change(
            (zone, eve) in prop::sample::select(vec![
                ("America/New_York", "2027-03-13"), ("America/New_York", "2027-11-06"),
                ("Europe/London", "2027-03-27"), ("Europe/London", "2027-10-30"),
                ("Australia/Lord_Howe", "2027-04-03"), ("Australia/Lord_Howe", "2027-10-02"),
            ]),
            hour in 0..4, minute in 1..60, late_ms in 0u64..3_600_000,
        ) {
            let table = Timetable::new(&format!("{minute} {hour} * * *"), Some(zone)).unwrap();
            let eve: jiff::civil::Date = eve.parse().unwrap();
            let mut now = Time::from(eve.in_tz(zone).unwrap().timestamp());
            for day in eve.series(jiff::Span::new().days(1)).take(3) {
                let tick = table.after(now).unwrap();
                prop_assert_eq!(tick.timestamp().in_tz(zone).unwrap().date(), day);
                now = tick.plus(Duration::from_millis(late_ms));
            }
        }

        #[test]
        fn any_expression_is_refused_or_has_a_tick_in_the_future(
            expr in "((\\*|[0-9]{1,2}|[1-3]-[2-9])(/[0-9]|,[1-9])? ){5}",
            now in 1_800_000_000_000i64..1_900_000_000_000,
        ) {
            if let Ok(tick) = Timetable::new(&expr, Some("Asia/Kolkata")).and_then(|table| table.after(Time(now))) {
                prop_assert!(tick.0 > now && tick.0 % 60_000 == 0);
            }
        }
    }
}
