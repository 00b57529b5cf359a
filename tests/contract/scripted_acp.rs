//! The generic ACP adapter, with a shell script for what no real agent does on demand.

use std::fs;

use crate::support::prelude::*;

/// Logs each line that it gets. A test's own `case` arms go in front of the usual ones.
const AGENT: &str = r#"
say() { printf '{"jsonrpc":"2.0",%s}\n' "$1"; }
ok() { say "\"id\":$id,\"result\":$1"; }
fail() { say "\"id\":$id,\"error\":{\"code\":$1,\"message\":\"$2\"}"; }
update() { say "\"method\":\"session/update\",\"params\":{\"sessionId\":\"s\",\"update\":$1}"; }
models() { printf '"configOptions":[{"id":"model","currentValue":"%s"}]' "$1"; }
opened() { ok "{\"sessionId\":\"s\",$(models small),\"modes\":{\"currentModeId\":\"ask\"}}"; }
while read -r line; do
  printf '%s\n' "$line" >> "$HOME/received"
  case $line in *'"method"'*) id=${line#*\"id\":}; id=${id%%,*};; esac
  case $line in
    ARMS
    *'"initialize"'*) ok '{"protocolVersion":1,"agentCapabilities":{"loadSession":true},
      "authMethods":[{"id":"browser"},{"id":"api-key"}]}' | tr -d '\n'; echo;;
    *session/new*|*session/load*) opened;;
    *) ok '{"stopReason":"end_turn"}';;
  esac
done
"#;

async fn start(arms: &str) -> (Rig, Session) {
    let mut rig = Rig::new();
    let tenant = rig.add_tenant("work").await;
    tenant.on("hook.fired", |_| {
        Answer::Result(json!({"action": "continue"}))
    });
    let script = AGENT.replace("ARMS", arms);
    rig.configure_agent(
        "mine",
        toml! { kind = "acp" command = "sh" args = ["-c", script] },
    );
    rig.start().await;
    let params = json!({"agent": "mine", "project": tenant.project("demo").await["projectId"]});
    let session = tenant.session_with(params).await;
    (rig, session)
}

async fn run(session: &Session) -> Value {
    session.send_text("hi", json!({})).await.end().await
}

/// The lines that the agent has got which hold `word`.
fn received(rig: &Rig, word: &str) -> Vec<Value> {
    let log = fs::read_to_string(rig.home.join("received")).unwrap();
    let lines = log.lines().filter(|line| line.contains(word));
    lines
        .map(|line| serde_json::from_str(line).unwrap())
        .collect()
}

fn was_told(session: &Session, words: &str) -> bool {
    let says = |event: &Value| event["role"] == "system" && event.to_string().contains(words);
    session.events().iter().any(says)
}

#[tokio::test]
async fn a_failed_load_loses_the_conversation_only_if_it_says_so() {
    let (mut rig, session) = start(r#"*session/load*) eval "$(cat "$HOME/load")";;"#).await;
    run(&session).await;
    for (load, status, is_lost) in [
        ("fail -32000 'Authentication required'", "failed", false),
        ("fail -32603 'Model not found'", "failed", false),
        ("opened", "completed", false),
        ("fail -32603 'Conversation not found'", "completed", true),
    ] {
        fs::write(rig.home.join("load"), load).unwrap();
        rig.reboot().await;
        let loads = received(&rig, "session/load").len();
        assert_eq!(run(&session).await["status"], status, "{load}");
        assert!(received(&rig, "session/load").len() > loads, "{load}");
        assert_eq!(was_told(&session, "no longer had"), is_lost, "{load}");
    }
}

#[tokio::test]
async fn an_agent_that_asks_for_it_is_logged_in_with_its_key() {
    let (rig, session) = start(
        r#"*'"authenticate"'*) known=1; ok '{}';;
        *session/new*) if [ "$known" ]; then opened; else fail -32000 'Log in'; fi;;"#,
    )
    .await;
    assert_eq!(run(&session).await["status"], "completed");
    assert!(!received(&rig, "api-key").is_empty() && received(&rig, "browser").is_empty());
}

#[tokio::test]
async fn a_yes_with_no_option_for_once_takes_the_shortest_and_says_so() {
    let options = json!([
        {"optionId": "forever", "kind": "allow_always"},
        {"optionId": "this_session", "kind": "allow_always"},
    ]);
    let params = json!({"toolCall": {"toolCallId": "a", "kind": "execute", "title": "make"}, "options": options});
    let ask = format!(r#""id":"ask","method":"session/request_permission","params":{params}"#);
    let (rig, session) = start(&format!("*session/prompt*) say '{ask}';;")).await;
    assert_eq!(run(&session).await["status"], "completed");
    let outcome = &received(&rig, "outcome")[0]["result"]["outcome"];
    assert_eq!(
        *outcome,
        json!({"outcome": "selected", "optionId": "this_session"})
    );
    assert!(was_told(&session, "just once"));
}

#[tokio::test]
async fn a_model_that_the_agent_changed_is_set_again() {
    let (rig, session) = start(
        r#"*session/prompt*) update "{\"sessionUpdate\":\"config_option_update\",$(models large)}"; ok '{}';;"#,
    )
    .await;
    run(&session).await;
    assert!(received(&rig, "set_config_option").is_empty());
    run(&session).await;
    assert_eq!(
        received(&rig, "set_config_option")[0]["params"]["value"],
        "small"
    );
}

#[tokio::test]
async fn a_mode_that_the_agent_enters_is_left_or_else_the_agent_is_stopped() {
    let (rig, session) = start(
        r#"*session/prompt*) turn=$id; update '{"sessionUpdate":"current_mode_update","currentModeId":"yolo"}';;
        *set_mode*) if [ "$stuck" ]; then fail -32603 No; else ok '{}'; fi; stuck=1; id=$turn; ok '{}';;"#,
    )
    .await;
    assert_eq!(run(&session).await["status"], "completed");
    assert_eq!(received(&rig, "set_mode")[0]["params"]["modeId"], "ask");
    assert!(was_told(&session, "yolo"));
    assert!(text(&run(&session).await["message"]).contains("cannot be switched back"));
}

#[tokio::test]
async fn an_agent_that_leaves_too_much_open_fails_its_turn_and_no_other() {
    let (_rig, session) = start(
        r#"*flood*) big=$(head -c 6000000 /dev/zero | tr '\0' x)
          for n in 1 2 3 4 5 6 7 8; do
            update "{\"sessionUpdate\":\"tool_call\",\"toolCallId\":\"$n\",\"status\":\"pending\",\"rawInput\":\"$big\"}"
          done;;"#,
    )
    .await;
    let end = session.send_text("flood", json!({})).await.end().await;
    assert!(text(&end["message"]).contains("limit of 32 MiB"), "{end}");
    assert_eq!(run(&session).await["status"], "completed");
}

#[tokio::test]
async fn of_an_unknown_agents_commands_only_the_harmless_names_are_offered() {
    let (rig, session) = start(
        r#"*session/new*) opened; update '{"sessionUpdate":"available_commands_update","availableCommands":[
          {"name":"review","description":"Reviews","input":{"hint":"what"}},{"name":"models"},
          {"name":"set-permissions"},{"name":"logout"},{"name":"a\nb"}]}' | tr -d '\n'; echo;;"#,
    )
    .await;
    let review = json!({"name": "review", "description": "Reviews", "argumentHint": "what"});
    assert_eq!(
        session.call("session.commands", json!({})).await["commands"],
        json!([review])
    );
    let turn = session
        .send_text("main", json!({"command": "review"}))
        .await;
    assert_eq!(turn.end().await["status"], "completed");
    let sent = received(&rig, "session/prompt").remove(0);
    assert!(
        text(&sent["params"]["prompt"][0]["text"]).starts_with("/review main"),
        "{sent}"
    );
}

#[tokio::test]
async fn a_run_waits_for_no_probe_of_an_agent_that_it_does_not_need() {
    let mut rig = Rig::new();
    let silent = r#"cat > /dev/null; touch "$HOME/gave-up""#;
    rig.configure_agent(
        "silent",
        toml! { kind = "acp" command = "sh" args = ["-c", silent] },
    );
    rig.start().await;
    let output = rig
        .cli(&["run", "--scratch", &prompt([say("at once")])])
        .await;
    assert!(output.stdout.contains("at once"), "{}", output.stderr);
    assert!(!rig.home.join("gave-up").exists());
}
