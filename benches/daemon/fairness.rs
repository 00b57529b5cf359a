//! How long one tenant waits while another floods the daemon.

use std::time::{Duration, Instant};

use futures_util::future::join_all;
use serde_json::{Value, json};
use tokio::sync::{mpsc, oneshot};
use toml::toml;

use crate::report::{Report, millis};
use crate::stage::Stage;
use crate::support::claude::{AGENT, reads};
use crate::support::rig::Rig;
use crate::tenant::Tenant;

const LONGEST_WAIT_MS: f64 = 100.0;

/// Reads and writes every 10 ms, and reports how long each took. It has a thread of its own, so
/// that it does not wait for the harness's half of the flood.
#[tokio::main(flavor = "current_thread")]
async fn bystand(url: oneshot::Sender<String>, waits: mpsc::UnboundedSender<Duration>) {
    let tenant = Tenant::listen().await;
    url.send(tenant.url()).unwrap();
    let project = json!({"name": "bystander", "git": false});
    let project = &tenant.call("project.create", project).await["project"]["projectId"];
    let session = json!({"project": project, "agent": AGENT, "model": "default"});
    let session = &tenant.call("session.create", session).await["sessionId"];
    let params = json!({"sessionId": session, "model": "default"});
    for method in ["session.status", "session.switchModel"].iter().cycle() {
        let asked = Instant::now();
        tenant.call(method, params.clone()).await;
        if waits.send(asked.elapsed()).is_err() {
            return;
        }
        tokio::time::sleep(Duration::from_millis(10)).await;
    }
}

pub async fn fairness(report: &mut Report) {
    let ((url, listening), (timed, mut waits)) = (oneshot::channel(), mpsc::unbounded_channel());
    let bystander = std::thread::spawn(|| bystand(url, timed));
    let (mut rig, url) = (Rig::new(), listening.await.unwrap());
    rig.configure_server("bystander", toml! { url = url device_key = "bystander" });
    let stage = Stage::on(rig).await;
    let sessions = stage.warm_sessions(8).await;
    waits.recv().await;

    let flood = async |count, method, params: Value| {
        join_all((0..count).map(|_| stage.tenant.call(method, params.clone()))).await;
    };
    let calls = report.scaled(2000);
    let burst = async |session: &String| {
        let turn = stage.send(session, [reads(calls, 100)]).await;
        turn.completed().await;
    };
    let create = json!({"project": stage.project, "agent": AGENT, "model": "default"});
    for (count, method, params) in [
        (32_000, "events", Value::Null),
        (15_000, "session.status", json!({"sessionId": sessions[0]})),
        (5_000, "session.create", create),
        (500, "session.list", json!({"limit": 500})),
    ] {
        while waits.try_recv().is_ok() {}
        let count = report.scaled(count);
        match method {
            "events" => drop(join_all(sessions.iter().map(burst)).await),
            _ => flood(count, method, params).await,
        }
        let during: Vec<_> = std::iter::from_fn(|| waits.try_recv().ok()).collect();
        // The call that was under way at the end counts too.
        let worst = during.into_iter().chain(waits.recv().await).max().unwrap();
        let what = format!("another tenant's worst wait, {count} {method}");
        report.bound(&what, millis(worst), "ms", LONGEST_WAIT_MS);
    }
    drop(waits);
    bystander.join().unwrap();
}
