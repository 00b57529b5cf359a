use serde_json::json;

use super::{DUMMY_KEY, Reply, Setup};

pub fn setup(model_url: &str) -> Setup {
    Setup {
        id: "claude-code",
        program: "claude",
        entry: json!({"id": "claude-code", "kind": "claude-code"}),
        env: vec![
            ("ANTHROPIC_API_KEY", DUMMY_KEY.into()),
            ("ANTHROPIC_BASE_URL", model_url.into()),
            ("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1".into()),
        ],
        files: vec![],
        shell: |command| Reply::call("Bash", json!({"command": command})),
        other_model: "haiku",
        other_model_upstream: "haiku",
    }
}
