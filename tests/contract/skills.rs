use crate::bench::{Bench, unique};
use crate::scenario::Scenario;
use crate::support::prelude::*;

pub const SCENARIOS: &[Scenario] = scenarios![
    a_skill_installed_mid_session_reaches_the_next_request: "skillManagement",
];

async fn a_skill_installed_mid_session_reaches_the_next_request(bench: &mut Bench) {
    let (chat, fact) = (bench.chat().await, unique("fact"));
    bench.tell(&chat, &fact, "Noted.").await;
    for (scope, project) in [("project", Some(&chat.project_id)), ("global", None)] {
        let name = unique("brew-tea");
        let skill = format!("---\nname: {name}\ndescription: How to brew tea\n---\nBoil water.\n");
        let params = json!({
            "agent": bench.agent.id(),
            "name": name,
            "scope": scope,
            "projectId": project,
            "source": {"kind": "inline", "files": {"SKILL.md": skill}},
        });
        chat.tenant.call("skill.install", params).await;
        let request = bench.next_request(&chat).await;
        assert!(request.mentions(&name), "the {scope} skill is missing");
        assert!(request.mentions(&fact), "the conversation was lost");
    }
}
