//! An agent's own ask-the-user tool becomes a form.

use crate::bench::{Bench, completed};
use crate::dialect;
use crate::real::{Cli, Reply};
use crate::scenario::Scenario;
use crate::support::prelude::*;

pub const SCENARIOS: &[Scenario] = scenarios![
    the_answer_to_a_question_reaches_the_model if asks_questions,
    a_free_answer_reaches_the_model if asks_questions,
    a_declined_question_lets_the_turn_go_on if asks_questions,
];

fn asks_questions(cli: Cli) -> bool {
    dialect::ask_user(cli, "", [""; 2]).is_some()
}

/// Asks which of two teas, answers the form with the second, and counts each in the next request.
async fn ask(bench: &mut Bench, action: &'static str) -> [usize; 2] {
    let call = dialect::ask_user(bench.agent.cli, "Which tea?", ["Assam", "Sencha"]).unwrap();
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
    let field = &request["form"]["fields"][0];
    assert_eq!(field["options"][1]["description"], "One choice.", "{field}");
    assert_eq!(field["allowOther"], true);
    assert!(chat.hooks().is_empty(), "a question needs no approval");
    let heard = script.last_request().body.to_string();
    ["Assam", "Sencha"].map(|tea| heard.matches(tea).count())
}

async fn the_answer_to_a_question_reaches_the_model(bench: &mut Bench) {
    let [other, chosen] = ask(bench, "submit").await;
    assert!(chosen > other, "{chosen} against {other}");
}

async fn a_free_answer_reaches_the_model(bench: &mut Bench) {
    let call = dialect::ask_user(bench.agent.cli, "Which tea?", ["Assam", "Sencha"]).unwrap();
    let chat = bench.chat().await;
    chat.tenant.on("interaction.request", |request| {
        let values = json!({text(&request["form"]["fields"][0]["key"]): "Rooibos, please"});
        Answer::Result(json!({"action": "submit", "values": values}))
    });
    let script = bench.script([call, Reply::say("Brewing.")]);
    completed(&chat.play(&script).await).await;
    assert!(script.last_request().mentions("Rooibos, please"));
}

async fn a_declined_question_lets_the_turn_go_on(bench: &mut Bench) {
    let [other, offered] = ask(bench, "cancel").await;
    assert_eq!(offered, other);
}
