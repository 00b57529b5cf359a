//! Keeps workflows and scheduled runs going, and checks afterwards what became of each.

use std::collections::{BTreeMap, HashMap};

use fastrand::Rng;

use crate::load::{Load, insist};
use crate::support::prelude::*;
use crate::{faults, setting};

/// A diamond.
const NODES: [(&str, &[&str]); 4] = [("a", &[]), ("b", &["a"]), ("c", &["a"]), ("d", &["b", "c"])];

#[tokio::test]
async fn no_workflow_or_run_fails_from_a_kill_of_the_daemon_alone() {
    work_through_faults(false).await;
}

#[tokio::test]
async fn workflows_and_runs_lose_nothing_and_repeat_nothing_when_keepers_die_too() {
    work_through_faults(true).await;
}

async fn work_through_faults(kills_keepers: bool) {
    let count = setting("PHONOND_CHAOS_FAULTS", 30);
    let mut dice = Rng::with_seed(setting("PHONOND_CHAOS_SEED", 1));
    let (mut rig, tenant) = Rig::started().await;
    let project = tenant.project("chaos").await["projectId"].take();
    let load = Load::default();
    let (workflows, runs, tally) = tokio::join!(
        keep_orchestrating(&load, &tenant, &project, dice.fork()),
        keep_triggering(&load, &tenant, &project, dice.fork()),
        async {
            let tally = faults::inflict(
                &mut rig,
                std::slice::from_ref(&tenant),
                count,
                kills_keepers,
                dice,
            )
            .await;
            load.finish();
            tally
        },
    );
    println!("{tally:?}");
    let marks = rig.claude.marks();
    workflows.check(&marks, tally.killed_keepers());
    runs.check(&marks, tally.killed_keepers());
    let open = tenant.call("session.list", json!({"status": "idle"})).await;
    let paused = tenant
        .call("session.list", json!({"status": "paused"}))
        .await;
    assert_eq!([&open["sessions"], &paused["sessions"]], [&json!([]); 2]);
}

fn work(name: &str, dice: &mut Rng) -> String {
    let count = Step::Count {
        to: 3,
        gap_ms: dice.u64(..10),
    };
    prompt([mark(name), count])
}

fn times_heard(marks: &[String], name: &str) -> usize {
    marks.iter().filter(|mark| *mark == name).count()
}

/// Waits until `method` gives a record that is neither pending nor running.
async fn settled(tenant: &Tenant, method: &str, params: &Value) -> Value {
    eventually("a workflow or a run to end", async || {
        let reply = insist(tenant, method, params.clone()).await;
        let record = reply.get("run").unwrap_or(&reply);
        (record["status"] != "pending" && record["status"] != "running").then(|| record.clone())
    })
    .await
}

struct Workflows {
    tenant: Tenant,
    /// The last status of each, and all of its events.
    finished: Vec<(Value, Vec<Value>)>,
    resumes: usize,
}

/// Runs one workflow after another, and resumes each until it has completed.
async fn keep_orchestrating(
    load: &Load,
    tenant: &Tenant,
    project: &Value,
    mut dice: Rng,
) -> Workflows {
    let (mut finished, mut resumes) = (Vec::new(), 0);
    while load.goes_on() {
        let number = finished.len();
        let nodes = NODES.map(|(id, after)| {
            let input = work(&format!("{number}/{id}"), &mut dice);
            json!({"nodeId": id, "agent": AGENT, "model": "default", "input": input, "dependsOn": after})
        });
        let plan = json!({"mode": "dag", "nodes": nodes, "finalNodeId": "d"});
        let params = json!({"project": project, "plan": plan, "clientRequestId": format!("workflow/{number}")});
        let mut id =
            json!({"workflowId": insist(tenant, "workflow.run", params).await["workflowId"]});
        let mut status = settled(tenant, "workflow.status", &id).await;
        while status["status"] != "completed" {
            resumes += 1;
            let params = json!({"workflowId": id["workflowId"], "clientRequestId": format!("resume/{resumes}")});
            insist(tenant, "workflow.resume", params).await;
            status = settled(tenant, "workflow.status", &id).await;
        }
        id["limit"] = 1000.into();
        let events = insist(tenant, "workflow.events.list", id.clone()).await["events"].take();
        let events: Vec<Value> = serde_json::from_value(events).unwrap();
        tenant
            .first_where("workflow.event", |event| Some(event) == events.last())
            .await;
        id["lastSeq"] = (events.len() - 1).into();
        insist(tenant, "workflow.ack", id).await;
        finished.push((status, events));
    }
    Workflows {
        tenant: tenant.clone(),
        finished,
        resumes,
    }
}

impl Workflows {
    fn check(&self, marks: &[String], kills: usize) {
        println!(
            "{} workflows, {} resumes",
            self.finished.len(),
            self.resumes
        );
        assert!(self.resumes <= kills, "a workflow failed without a kill");
        let mut delivered = HashMap::<String, Vec<Value>>::new();
        for event in self.tenant.received("workflow.event") {
            let events = delivered.entry(text(&event["workflowId"])).or_default();
            match event["seq"].as_u64().unwrap() as usize {
                seq if seq == events.len() => events.push(event),
                seq => assert_eq!(events.get(seq), Some(&event), "a gap, or a seq used twice"),
            }
        }
        assert_eq!(
            delivered.len(),
            self.finished.len(),
            "a request made two workflows"
        );

        for (number, (status, events)) in self.finished.iter().enumerate() {
            assert_eq!(&delivered[&text(&status["workflowId"])], events);
            assert_eq!(status["finalText"], counted(3));
            let story = |node: Value| {
                let own = events.iter().filter(|event| event["nodeId"] == node);
                Vec::from_iter(own.map(|event| text(&event["status"]))).join(" ")
            };
            let last_attempt = story(Value::Null).replace("queued running failed ", "");
            assert_eq!(last_attempt, "queued running completed");
            for (id, _) in NODES {
                // Each turn that began has ended, and none began after the node had completed.
                let story = story(id.into());
                assert_eq!(story.replace("running failed ", ""), "running completed");
                let turns = 1..=story.matches("running").count();
                assert!(turns.contains(&times_heard(marks, &format!("{number}/{id}"))));
            }
        }
    }
}

struct Runs {
    tenant: Tenant,
    records: Vec<Value>,
}

/// Triggers a schedule so that one run always waits behind another.
async fn keep_triggering(load: &Load, tenant: &Tenant, project: &Value, mut dice: Rng) -> Runs {
    let params = json!({
        "name": "chaos", "trigger": {"kind": "manual"}, "policy": {"overlap": "queue"}, "clientRequestId": "schedule",
        "target": {"project": project, "agent": AGENT, "prompt": "{{work}}"},
    });
    let schedule = insist(tenant, "schedule.create", params).await["schedule"]["id"].take();
    let (mut ids, mut records) = (Vec::new(), Vec::new());
    while load.goes_on() || records.len() < ids.len() {
        if load.goes_on() && ids.len() < records.len() + 2 {
            let name = format!("run/{}", ids.len());
            let params = json!({"scheduleId": schedule, "input": {"work": work(&name, &mut dice)}, "clientRequestId": name});
            ids.push(insist(tenant, "schedule.trigger", params).await["runId"].take());
            continue;
        }
        let record = settled(tenant, "run.get", &json!({"runId": ids[records.len()]})).await;
        tenant
            .first_where("run.finished", |report| report["run"] == record)
            .await;
        insist(
            tenant,
            "schedule.ack",
            json!({"runId": record["id"], "finished": true}),
        )
        .await;
        records.push(record);
    }
    Runs {
        tenant: tenant.clone(),
        records,
    }
}

impl Runs {
    fn check(&self, marks: &[String], kills: usize) {
        for report in self.tenant.received("run.finished") {
            assert!(
                self.records.contains(&report["run"]),
                "no accepted run ended as {report}"
            );
        }
        let mut statuses = BTreeMap::<String, usize>::new();
        for (number, record) in self.records.iter().enumerate() {
            *statuses.entry(text(&record["status"])).or_default() += 1;
            let at_least = usize::from(record["status"] == "success");
            let heard = times_heard(marks, &format!("run/{number}"));
            assert!(
                (at_least..=1).contains(&heard),
                "{record} was heard {heard} times"
            );
        }
        println!("runs {statuses:?}");
        assert!(
            statuses.remove("failed").unwrap_or(0) <= kills,
            "pending runs were lost"
        );
        assert_eq!(Vec::from_iter(statuses.into_keys()), ["success"]);
    }
}
