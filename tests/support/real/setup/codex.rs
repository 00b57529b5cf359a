use serde_json::json;

use super::{DUMMY_KEY, Reply, Setup};

pub fn setup(model_url: &str) -> Setup {
    let config = format!(
        r#"
model = "gpt-5.5"

[model_providers.scripted]
name = "scripted"
base_url = "{model_url}/v1"
wire_api = "responses"
env_key = "SCRIPTED_API_KEY"
request_max_retries = 0
stream_max_retries = 0
"#
    );
    Setup {
        id: "codex",
        program: "codex",
        entry: json!({"id": "codex", "kind": "codex", "args": ["-c", "model_provider=scripted"]}),
        env: vec![("SCRIPTED_API_KEY", DUMMY_KEY.into())],
        files: vec![(".codex/config.toml", config)],
        shell: |command| Reply::call("exec_command", json!({"cmd": command})),
        other_model: "gpt-6.3-astra",
        other_model_upstream: "gpt-6.3-astra",
    }
}
