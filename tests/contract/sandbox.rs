//! Each CLI inside the sandbox, for two confined tenants beside one that is not.

use std::fs;
use std::path::PathBuf;

use crate::attachments;
use crate::bench::{completed, decide, unique};
use crate::real::{Cli, RealAgent, Reply, Request};
use crate::support::prelude::*;

/// Only a conversation that phonond retells has it.
const RETOLD: &str = "<history>";

macro_rules! confined {
    ($($test:ident: $cli:expr;)*) => {$(
        #[tokio::test]
        #[ignore = "needs the real CLI and bubblewrap: see .ci/run"]
        async fn $test() {
            works_confined($cli).await;
        }
    )*};
}

confined! {
    claude_code_works_confined: Cli::ClaudeCode;
    codex_works_confined: Cli::Codex;
    gemini_works_confined: Cli::Gemini;
    hermes_works_confined: Cli::Hermes;
    opencode_works_confined: Cli::OpenCode;
}

/// A session in a worktree.
struct Place<'a> {
    agent: &'a RealAgent,
    session: Session,
    project: Value,
    directory: PathBuf,
}

impl<'a> Place<'a> {
    async fn new(agent: &'a RealAgent, tenant: &Tenant) -> Self {
        decide(tenant, json!({"action": "continue"}));
        let project = tenant.project(&unique("project")).await["projectId"].take();
        let params = json!({"projectId": project, "message": "Start", "allowEmpty": true, "baseBranch": "main", "newBranch": "side"});
        tenant.call("project.git.commit", params.clone()).await;
        let worktree = &tenant.call("project.worktree.create", params).await["worktree"];
        let params = json!({"project": project, "worktreeId": worktree["worktreeId"], "agent": agent.id(), "trackChanges": true});
        Self {
            session: tenant.session_with(params).await,
            directory: text(&worktree["path"]).into(),
            project,
            agent,
        }
    }

    async fn tell(&self, session: &Session, input: &str) -> Request {
        let script = self.agent.model.script([Reply::say("Noted.")]);
        let turn = session
            .send_text(&format!("{input} {script}"), json!({}))
            .await;
        assert_eq!(completed(&turn).await["text"], "Noted.");
        script.last_request()
    }

    async fn call(&self, command: &str) -> Turn {
        let script = self
            .agent
            .model
            .script([self.agent.shell(command), Reply::say("Done.")]);
        self.session
            .send_text(&format!("Please: {script}"), json!({}))
            .await
    }

    /// Has the agent run a script, and gives what that printed.
    async fn run(&self, script: &str) -> String {
        fs::write(
            self.directory.join("work.sh"),
            format!("exec > printed 2>&1\n{script}\ntrue"),
        )
        .unwrap();
        let end = completed(&self.call("sh work.sh").await).await;
        assert!(end["changes"]["filesChanged"].is_u64(), "{end}");
        fs::read_to_string(self.directory.join("printed")).unwrap()
    }
}

async fn rig_for(agent: &RealAgent) -> (Rig, [Tenant; 3]) {
    let mut rig = Rig::new();
    agent.join(&mut rig);
    let tenants = [
        rig.add_tenant("one").await,
        rig.add_tenant("two").await,
        rig.add_tenant("open").await,
    ];
    for name in ["one", "two"] {
        rig.configure_server(name, toml! { policy = { sandbox = "workspace" } });
    }
    rig.start().await;
    (rig, tenants)
}

async fn works_confined(cli: Cli) {
    let agent = RealAgent::start(cli).await;
    let (mut rig, [one, two, open]) = rig_for(&agent).await;
    let [skill, fact, owners_fact] = ["brew-tea", "fact", "fact"].map(unique);
    let outside = Place::new(&agent, &open).await;
    outside.tell(&outside.session, &owners_fact).await;
    outside.session.call("session.terminate", json!({})).await;

    let place = Place::new(&agent, &one).await;
    let manifest = format!("---\nname: {skill}\ndescription: How to brew tea\n---\nBoil water.\n");
    let source = json!({"kind": "inline", "files": {"SKILL.md": manifest}});
    let params = json!({"agent": agent.id(), "name": skill, "scope": "project", "projectId": place.project, "source": source});
    let folder = text(&one.call("skill.install", params).await["skill"]["installedPath"]);
    assert!(place.tell(&place.session, &fact).await.mentions(&skill));

    fs::create_dir(place.directory.join("old")).unwrap();
    one.on("hook.fired", |_| Answer::Silence);
    let turn = place.call("rm -r old").await;
    let hook = until_some("the hook", || one.received("hook.fired").pop()).await;
    rig.restart().await;
    until("the hook again", || one.received("hook.fired").len() > 1).await;
    assert!(place.directory.join("old").exists());
    decide(&one, json!({"action": "continue"}));
    let verdict = json!({"hookId": hook["hookId"], "action": "continue"});
    place.session.call("hook.resolve", verdict).await;
    completed(&turn).await;
    assert!(!place.directory.join("old").exists());

    let home = agent.home().display();
    let search = format!(
        "grep -rhoaE '{fact}|{owners_fact}' {home} {} | sort -u",
        rig.data_dir.display()
    );
    let script = format!(
        "tail -n 1 {folder}/SKILL.md; git add work.sh && git commit -qm Work && git log -1 --format=%an; {search}"
    );
    assert_eq!(
        place.run(&script).await,
        format!("Boil water.\nTest\n{fact}\n")
    );
    for (name, _) in &agent.setup.files {
        let read = || fs::read_to_string(agent.home().join(name)).unwrap();
        let before = read();
        place.run(&format!("echo PLANTED >> {home}/{name}")).await;
        assert_eq!(read(), before);
    }

    rig.reboot().await;
    let fork = place.session.call("session.fork", json!({})).await;
    let fork = one.session_by_id(&text(&fork["sessionId"]));
    assert!(place.tell(&fork, "Go on.").await.mentions(&fact));
    fork.call("session.terminate", json!({})).await;
    let resumed = place.tell(&place.session, "Go on.").await;
    assert!(resumed.mentions(&fact) && !resumed.mentions(RETOLD));
    place.session.call("session.terminate", json!({})).await;

    let other = Place::new(&agent, &two).await;
    assert_eq!(other.run(&search).await, "");
    attachments::show_image(&agent, &other.session).await;
    attachments::read_file(&agent, &other.session).await;
    other.session.call("session.terminate", json!({})).await;
    let outside = Place::new(&agent, &open).await;
    outside.tell(&outside.session, "Still there?").await;
}

#[tokio::test]
#[ignore = "needs the real CLI and bubblewrap: see .ci/run"]
async fn claude_code_uses_the_owners_login_and_cannot_spend_it() {
    let mut agent = RealAgent::start(Cli::ClaudeCode).await;
    agent
        .setup
        .env
        .retain(|(name, _)| *name != "ANTHROPIC_API_KEY");
    let tokens = json!({"accessToken": "dummy", "refreshToken": "once", "expiresAt": 4_102_444_800_000_u64, "scopes": ["user:inference"]});
    let (file, login) = (
        agent.home().join(".claude/.credentials.json"),
        json!({"claudeAiOauth": tokens}),
    );
    fs::create_dir_all(file.parent().unwrap()).unwrap();
    fs::write(&file, login.to_string()).unwrap();
    let (_rig, [one, ..]) = rig_for(&agent).await;
    let place = Place::new(&agent, &one).await;
    let printed = place
        .run(&format!("cat {0}; echo > {0}", file.display()))
        .await;
    assert!(
        printed.contains("dummy") && !printed.contains("once"),
        "{printed}"
    );
    assert_eq!(fs::read_to_string(file).unwrap(), login.to_string());
}
