//! What a confined tenant can and cannot reach, through the real binary and the real bubblewrap.
//!
//! ```sh
//! .ci/isolated cargo test --test sandbox -- --include-ignored
//! ```

#[allow(dead_code, reason = "it also serves the workspace tests")]
#[path = "../workspace/fixture.rs"]
mod fixture;
#[path = "../support/mod.rs"]
mod support;

mod builds;
mod git;
mod owner;
#[cfg(target_os = "linux")]
mod reach;

use fixture::{Repo, with};
use support::prelude::*;

const SECRET: &str = "HUSH";

/// A server that may run anything, and an agent `shell` that runs its prompt's last `RUN` line.
async fn rig_with(policy: toml::Table) -> (Rig, Tenant) {
    let mut rig = Rig::new();
    let tenant = rig.add_tenant("work").await;
    let open = toml! { policy = { sandbox = "workspace", approvals = "allow", allow_exec = true } };
    rig.configure_server("work", open);
    rig.configure_server("work", toml! { policy = policy });
    rig.configure_agent("echo", toml! { kind = "echo" });
    let script = r#"eval "$(sed -n 's/.*RUN //p' | tail -n 1)" 2>&1; true"#;
    rig.configure_agent(
        "shell",
        toml! { kind = "command" command = "sh" args = ["-c", script] },
    );
    (rig, tenant)
}

async fn started(mut rig: Rig, tenant: Tenant) -> Repo {
    rig.start().await;
    let repo = Repo::on(rig, tenant).await;
    repo.commit("a.txt", "one\n");
    repo
}

async fn confined() -> Repo {
    confined_with(toml::Table::new()).await
}

async fn confined_with(policy: toml::Table) -> Repo {
    let (rig, tenant) = rig_with(policy).await;
    started(rig, tenant).await
}

impl Repo {
    /// What a line prints under `project.exec`. `place` may name a worktree.
    async fn sh_in(&self, place: &Value, line: &str) -> String {
        let command = json!({"command": "sh", "args": ["-c", line]});
        let done = self
            .call("project.exec", with(command, place.clone()))
            .await;
        text(&done["stdout"]) + &text(&done["stderr"])
    }

    async fn sh(&self, line: &str) -> String {
        self.sh_in(&json!({}), line).await
    }

    /// What a line prints when an agent runs it, and then under `project.exec`.
    async fn both_ways(&self, place: &Value, line: &str) -> [String; 2] {
        let session = self
            .session(with(json!({"agent": "shell"}), place.clone()))
            .await;
        let turn = session.send_text(&format!("RUN {line}"), json!({})).await;
        let end = turn.end().await;
        assert_eq!(end["status"], "completed", "{end}");
        session.call("session.terminate", json!({})).await;
        [turn.text(), self.sh_in(place, line).await]
    }

    /// A command that leaves a trace only if it runs outside the sandbox.
    fn escape(&self) -> String {
        format!("touch {}/escaped", self.rig.home.display())
    }

    #[track_caller]
    fn assert_no_escape(&self) {
        assert!(!self.rig.home.join("escaped").exists(), "it ran outside");
    }
}
