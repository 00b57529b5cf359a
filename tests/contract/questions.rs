//! An agent's own ask-the-user tool becomes a form.

use crate::bench::{Bench, completed};
use crate::dialect;
use crate::real::Reply;
use crate::scenario::Scenario;
use crate::support::prelude::*;

pub const SCENARIOS: &[Scenario] = scenarios![
    the_answer_to_a_question_reaches_the_model,
    a_declined_question_lets_the_turn_go_on,
];

/// Asks which tea, answers the form with this action, and gives what the model then heard.
async fn ask(bench: &mut Bench, action: &'static str) -> Option<String> {
    let call = dialect::ask_user(bench.agent.cli, "Which tea?", ["Assam", "Sencha"])?;
    let chat = bench.chat().await;
    chat.tenant.on("interaction.request", move |request| {
        let field = &request["form"]["fields"][0];
        let values = json!({text(&field["key"]): field["options"][1]["value"]});
        Answer::Result(json!({"action": action, "values": values}))
    });
    let script = bench.script([call, Reply::say("Brewing.")]);
    assert_eq!(
        completed(&chat.play(&script).await).await["text"],
        "Brewing."
    );

    let request = chat.tenant.received("interaction.request").pop().unwrap();
    assert_eq!(request["sessionId"], chat.id);
    assert_eq!(request["form"]["fields"][0]["label"], "Which tea?");
    assert!(chat.hooks().is_empty(), "a question needs no approval");
    Some(script.last_request().body.to_string())
}

/// Each option is in the request once already, in the model's own call.
fn mentions(request: &str) -> [usize; 2] {
    ["Assam", "Sencha"].map(|tea| request.matches(tea).count())
}

async fn the_answer_to_a_question_reaches_the_model(bench: &mut Bench) {
    if let Some(request) = ask(bench, "submit").await {
        let [other, chosen] = mentions(&request);
        assert!(chosen > other, "{chosen} against {other}");
    }
}

async fn a_declined_question_lets_the_turn_go_on(bench: &mut Bench) {
    if let Some(request) = ask(bench, "cancel").await {
        let [other, offered] = mentions(&request);
        assert_eq!(offered, other);
    }
}
