//! `[notify] command`, and what is notified.

use std::fs;

use crate::support::prelude::*;

impl Rig {
    /// A running daemon whose command is this script. Each item is first added to the file `heard`.
    pub async fn notifying(script: &str, timeout_secs: u32) -> Self {
        let (mut rig, script) = (Self::new(), format!("cat >>heard; {script}"));
        rig.configure(
            toml! { [notify] command = ["sh", "-c", script] timeout_secs = timeout_secs },
        );
        rig.start().await;
        rig.answering().await;
        rig
    }

    pub async fn heard(&self, title: &str) -> Value {
        until_some(title, || {
            let lines = fs::read_to_string(self.root.join("heard")).ok()?;
            let mut items = lines.lines().flat_map(serde_json::from_str::<Value>);
            items.find(|item| item["title"] == title)
        })
        .await
    }
}

#[tokio::test]
async fn a_command_that_hangs_holds_up_no_turn_and_an_answer_marks_the_item_read() {
    let rig = Rig::notifying("exec sleep 600", 600).await;
    let run = rig.spawn(&["run", &prompt([bash("make")])]);
    let approval = text(&rig.heard("Tool call needs approval").await["waitsFor"]);
    let unread = async || {
        let request = rig.http("GET", "/api/notifications/unread-count").await;
        request.send().await.unwrap().json::<Value>().await.unwrap()["count"].take()
    };
    assert_eq!(unread().await, 1);
    rig.cli(&["approve", &approval]).await.ok();
    run.ended().await.ok();
    eventually("the mark", async || (unread().await == 0).then_some(())).await;
    assert!(!rig.cli(&["config"]).await.ok().contains("sleep"));
}

#[tokio::test]
async fn a_command_is_ended_at_its_deadline_and_runs_for_the_next_item() {
    let rig = Rig::notifying("sleep 600 & echo $! >>pids; wait", 1).await;
    let steps = [bash("make"), ask_user("Which?", &["a"])];
    rig.cli(&["run", "--yes", &prompt(steps)]).await.ok();
    rig.heard("Question needs an answer").await;
    rig.logged("timeout_secs").await;
    let pids = fs::read_to_string(rig.root.join("pids")).unwrap();
    let first = pids.lines().next().unwrap().parse().unwrap();
    until("its child to end", || !is_alive(first)).await;
}
