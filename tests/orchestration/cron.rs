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

fn database(rig: &Rig) -> rusqlite::Connection {
    rusqlite::Connection::open(rig.data_dir.join("phonond.db")).unwrap()
}

/// Makes it look as if the daemon had been down since 1970, and gives the number of schedules.
async fn stop_and_miss_ticks(rig: &mut Rig) -> usize {
    rig.stop().await;
    database(rig)
        .execute("UPDATE schedules SET next_run_at = 0", [])
        .unwrap()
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
    assert_eq!(stop_and_miss_ticks(&mut rig).await, 2);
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

#[tokio::test]
async fn the_work_of_a_tenant_that_left_the_config_waits_for_its_return() {
    let (mut rig, tenant) = Rig::started().await;
    let job = Job::create(&tenant, doing([]), cron("0 0 29 2 *", true)).await;
    let servers = rig.config.remove("servers").unwrap();
    for _ in 0..2 {
        assert_eq!(stop_and_miss_ticks(&mut rig).await, 1);
        rig.launch();
        let overdue = "SELECT 1 FROM schedules WHERE next_run_at = 0";
        until("the tick to be seen", || {
            !database(&rig).prepare(overdue).unwrap().exists([]).unwrap()
        })
        .await;
    }
    assert!(rig.claude.prompts().is_empty());

    rig.config.insert("servers".into(), servers);
    rig.write_config();
    rig.signal(Signal::HUP);
    let run = tenant.nth("run.finished", 0).await.params["run"].take();
    assert_eq!(run["status"], "success");
    assert_eq!(job.runs().await, [run]);
}
