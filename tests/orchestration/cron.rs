//! The clock on the real binary. Calendars and sleep are tested in `src/schedule/cron.rs`.

use jiff::Timestamp;

use crate::job::*;
use crate::support::prelude::*;

fn cron(expr: &str, catch_up: bool) -> Value {
    json!({"trigger": {"kind": "cron", "expr": expr}, "policy": {"catchUp": catch_up}})
}

fn time(text: &Value) -> Timestamp {
    text.as_str().unwrap().parse().unwrap()
}

#[tokio::test]
async fn a_tick_fires_once_with_no_server_and_in_the_devices_zone() {
    let mut rig = Rig::new();
    // A zone that is off by some seconds brings the next full minute near.
    let second = (Timestamp::now().as_second() + 8) % 60;
    rig.env
        .insert("TZ".into(), format!("ODD0:00:{second:02}").into());
    let tenant = rig.add_tenant("work").await;
    rig.start().await;
    let job = Job::create(&tenant, doing([mark("fired")]), cron("* * * * *", false)).await;
    let idle = Job::create(&tenant, doing([mark("disabled")]), cron("* * * * *", false)).await;
    idle.call("schedule.disable", json!({})).await;
    let due = time(&job.created["schedule"]["nextRunAt"]);
    assert_eq!(due.as_second() % 60, second);

    tenant.reconnect().await;
    tenant.go_down();
    rig.claude.reached("fired").await;
    tenant.come_up().await;
    let run = tenant.nth("run.finished", 0).await.params["run"].take();
    assert_eq!([&run["triggerSource"], &run["status"]], ["cron", "success"]);
    assert!(time(&run["startedAt"]) >= due);

    rig.restart().await;
    assert_eq!(job.runs().await, [run]);
    assert_eq!(
        time(&job.get().await["nextRunAt"])
            .duration_since(due)
            .as_secs(),
        60
    );
    assert_eq!(rig.claude.marks(), ["fired"]);
}

#[tokio::test]
async fn ticks_missed_while_down_are_dropped_or_made_up_once() {
    let (mut rig, tenant) = Rig::started().await;
    let dropping = Job::create(&tenant, doing([]), cron("0 0 29 2 *", false)).await;
    let catching = Job::create(&tenant, doing([]), cron("0 0 29 2 *", true)).await;
    rig.stop().await;
    let database = rusqlite::Connection::open(rig.data_dir.join("phonond.db")).unwrap();
    assert_eq!(
        database.execute("UPDATE schedules SET next_run_at = 0", []),
        Ok(2)
    );
    drop(database);
    rig.start().await;

    let run = tenant.nth("run.finished", 0).await.params["run"].take();
    assert_eq!(catching.runs().await, [run]);
    assert!(dropping.runs().await.is_empty());
    for job in [dropping, catching] {
        assert_eq!(
            job.get().await["nextRunAt"],
            job.created["schedule"]["nextRunAt"]
        );
    }
}
