use serde_json::json;

use super::{DUMMY_KEY, Reply, Setup};

pub fn opencode(model_url: &str) -> Setup {
    let model = json!({"limit": {"context": 100_000, "output": 4000}});
    let config = json!({
        "model": "scripted/alpha",
        "enabled_providers": ["scripted"],
        "autoupdate": false,
        "share": "disabled",
        "provider": {"scripted": {
            "npm": "@ai-sdk/openai-compatible",
            "options": {"baseURL": format!("{model_url}/v1"), "apiKey": DUMMY_KEY},
            "models": {"alpha": model, "beta": model},
        }},
    });
    Setup {
        id: "opencode",
        program: "opencode",
        entry: json!({"id": "opencode", "kind": "opencode"}),
        env: vec![
            ("OPENCODE_DISABLE_MODELS_FETCH", "1".into()),
            ("OPENCODE_DISABLE_AUTOUPDATE", "1".into()),
        ],
        files: vec![(".config/opencode/opencode.json", config.to_string())],
        shell: |command| Reply::call("bash", json!({"command": command, "description": "Run it"})),
        other_model: "scripted/beta",
        other_model_upstream: "beta",
    }
}

pub fn hermes(model_url: &str) -> Setup {
    // JSON is YAML.
    let config = json!({
        "model": {
            "provider": "custom",
            "default": "alpha",
            "base_url": format!("{model_url}/v1"),
            "api_key": DUMMY_KEY,
            "context_length": 100_000,
        },
        "approvals": {"mode": "manual"},
    });
    Setup {
        id: "hermes:default",
        program: "hermes",
        entry: json!({"id": "hermes:default", "kind": "hermes"}),
        env: vec![],
        files: vec![(".hermes/config.yaml", config.to_string())],
        shell: |command| Reply::call("terminal", json!({"command": command})),
        other_model: "custom:beta",
        other_model_upstream: "beta",
    }
}

pub fn gemini(model_url: &str) -> Setup {
    let settings = json!({
        "model": {"name": "gemini-2.5-flash"},
        "security": {"auth": {"selectedType": "gemini-api-key"}},
        "privacy": {"usageStatisticsEnabled": false},
    });
    Setup {
        id: "gemini",
        program: "gemini",
        entry: json!({"id": "gemini", "kind": "gemini"}),
        env: vec![
            ("GEMINI_API_KEY", DUMMY_KEY.into()),
            ("GOOGLE_GEMINI_BASE_URL", model_url.into()),
        ],
        files: vec![(".gemini/settings.json", settings.to_string())],
        shell: |command| Reply::call("run_shell_command", json!({"command": command})),
        other_model: "gemini-2.5-pro",
        other_model_upstream: "pro",
    }
}
