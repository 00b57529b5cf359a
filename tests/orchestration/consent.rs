//! What leaves the device under each consent.

use std::path::Path;

use crate::flow::*;
use crate::graph::executor_says;
use crate::job::*;
use crate::support::prelude::*;

fn consent(push: &str) -> Value {
    json!({"consent": {"push": push}})
}

fn fields(record: &Value) -> String {
    Vec::from_iter(record.as_object().unwrap().keys().cloned()).join(" ")
}

/// All that the tenant was sent unasked.
fn everything_sent(tenant: &Tenant) -> String {
    tenant.read(|record| format!("{:?} {:?}", record.requests, record.events))
}

async fn owner_gets(rig: &Rig, path: &str) -> Value {
    let response = rig.http("GET", path).await.send().await.unwrap();
    response.error_for_status().unwrap().json().await.unwrap()
}

#[tokio::test]
async fn the_record_is_trimmed_on_every_path_by_the_consent_it_started_with() {
    let (rig, tenant) = Rig::started().await;
    for (push, at_start, at_end) in [
        (
            "status-only",
            "id scheduleId startedAt status tenantId triggerSource",
            "finishedAt id scheduleId startedAt status tenantId triggerSource",
        ),
        (
            "summary",
            "id scheduleId sessionId startedAt status tenantId triggerSource",
            "finishedAt id resultText scheduleId sessionId startedAt status tenantId triggerSource usage",
        ),
    ] {
        let job = Job::create(&tenant, doing([hold(push), count(3)]), consent(push)).await;
        let run = job.trigger().await;
        assert_eq!(fields(&run.reported("run.started").await), at_start);
        job.call("schedule.update", consent("full")).await;
        tenant
            .refused(
                "errPolicyDenied",
                "run.events.subscribe",
                json!({"runId": run.id}),
            )
            .await;
        rig.claude.open(push);
        for record in [
            run.finished().await,
            run.get().await,
            job.runs().await.remove(0),
        ] {
            assert_eq!(fields(&record), at_end);
        }
        assert_eq!(
            tenant.received("run.finished").last().unwrap()["push"],
            push
        );
    }
    assert_eq!(tenant.read(|record| record.deliveries), 0);
}

#[tokio::test]
async fn a_full_run_has_a_transcript_until_its_schedule_is_deleted() {
    let (_rig, tenant) = Rig::started().await;
    let job = Job::create(&tenant, doing([think("hm"), count(3)]), consent("full")).await;
    let path = text(&job.trigger().await.finished().await["transcriptPath"]);
    let transcript = std::fs::read_to_string(&path).unwrap();
    let entries = Vec::from_iter(
        transcript
            .lines()
            .map(|line| line.parse::<Value>().unwrap()),
    );
    assert!(entries.iter().any(|entry| entry["type"] == "thinking"));
    assert_eq!(entries.last().unwrap()["text"], counted(3));
    job.call("schedule.delete", json!({})).await;
    assert!(!Path::new(&path).exists());
}

#[tokio::test]
async fn below_full_the_sessions_and_the_workflow_do_not_exist_for_the_tenant() {
    let (mut rig, tenant) = Rig::started().await;
    let plan = dag([node("a", [count(3), mark("said"), hold("gate")], &[])]);
    let workflow = Job::create(
        &tenant,
        json!({"runKind": "workflow", "plan": plan}),
        json!({}),
    )
    .await;
    let session = Job::create(&tenant, doing([count(3), hold("gate")]), json!({})).await;
    let runs = [workflow.trigger().await, session.trigger().await];
    let flow = Flow::named(
        &tenant,
        &runs[0].reported("run.started").await["workflowId"],
    );
    let session = tenant.session_by_id(&text(&runs[1].reported("run.started").await["sessionId"]));
    rig.claude.reached("said").await;

    flow.assert_unknown().await;
    for method in [
        "session.status",
        "session.events",
        "session.send",
        "session.terminate",
    ] {
        session
            .refused(
                "errSessionNotFound",
                method,
                json!({"input": "Repeat that"}),
            )
            .await;
    }
    rig.claude.open("gate");
    for run in &runs {
        assert_eq!(run.finished().await["resultText"], counted(3));
    }
    rig.restart().await;
    flow.assert_unknown().await;
    assert!(session_statuses(&tenant).await.is_empty());
    assert_eq!(tenant.read(|record| record.deliveries), 0);
    assert_eq!(
        tenant
            .nth("connect.hello", 1)
            .await
            .params
            .get("resumeFrom"),
        None
    );
}

#[tokio::test]
async fn under_status_only_approvals_forms_documents_and_errors_stay_on_the_device() {
    let (rig, tenant) = Rig::started().await;
    let document = json!({"path": "SECRET.txt"});
    let file = Step::WriteFile {
        path: "SECRET.txt".into(),
        text: "SECRET".into(),
    };
    rig.claude.reply(
        "Audit",
        [
            file,
            bash("echo SECRET"),
            say(&format!("```phonon.document\n{document}\n```")),
        ],
    );
    rig.claude.reply("Fail", [crash("SECRET")]);
    executor_says(
        &rig,
        &[&directive(
            "human_review",
            json!({"title": "SECRET", "summary": "SECRET"}),
        )],
    );

    let start = async |target| {
        Job::create(&tenant, target, consent("status-only"))
            .await
            .trigger()
            .await
    };
    let failing = start(json!({"agent": AGENT, "prompt": "Fail"})).await;
    let asking = start(json!({"agent": AGENT, "prompt": "Audit"})).await;
    let reviewed = start(json!({"runKind": "workflow", "plan": graph(1)})).await;
    for (path, list, id, answer) in [
        (
            "/api/approvals",
            "approvals",
            "approvalId",
            json!({"approved": true}),
        ),
        (
            "/api/forms",
            "forms",
            "requestId",
            json!({"action": "submit", "values": {"approved": true}}),
        ),
    ] {
        let waiting = async || {
            owner_gets(&rig, path).await[list][0][id]
                .as_str()
                .map(str::to_owned)
        };
        let path = format!(
            "{path}/{}",
            eventually("the owner to be asked", waiting).await
        );
        let response = rig
            .http("POST", &path)
            .await
            .json(&answer)
            .send()
            .await
            .unwrap();
        response.error_for_status().unwrap();
    }
    for (run, ending) in [
        (failing, "failed"),
        (asking, "success"),
        (reviewed, "success"),
    ] {
        assert_eq!(run.finished().await["status"], ending);
    }
    assert_eq!(rig.claude.commands_run(), ["echo SECRET"]);
    assert!(!everything_sent(&tenant).contains("SECRET"));
}

#[tokio::test]
async fn under_summary_the_tenant_still_decides_approvals_and_reviews() {
    let (rig, tenant) = Rig::started().await;
    tenant.on("hook.fired", |_| Answer::Result(json!({})));
    tenant.on("interaction.request", |_| {
        Answer::Result(json!({"approved": true, "feedback": "Fine"}))
    });
    let review = directive(
        "human_review",
        json!({"title": "Release?", "summary": "Built"}),
    );
    rig.claude.reply("The task:", [bash("make"), say(&review)]);
    let job = Job::create(
        &tenant,
        json!({"runKind": "workflow", "plan": graph(1)}),
        json!({}),
    )
    .await;
    assert_eq!(job.trigger().await.finished().await["resultText"], "Fine");
    assert_eq!(
        tenant.received("hook.fired")[0]["payload"]["command"],
        "make"
    );
    assert!(tenant.received("workflow.event").is_empty());
}
