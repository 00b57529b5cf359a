use serde_json::json;

use super::{DUMMY_KEY, Reply, Setup};

pub fn opencode(model_url: &str) -> Setup {
    let model = json!({
        "limit": {"context": 100_000, "output": 4000},
        "cost": {"input": 1, "output": 2},
        "modalities": {"input": ["text", "image"], "output": ["text"]},
        "variants": {"low": {"reasoningEffort": "low"}, "high": {"reasoningEffort": "high"}},
    });
    let config = json!({
        "model": "scripted/alpha",
        "enabled_providers": ["scripted"],
        "autoupdate": false,
        "share": "disabled",
        "permission": {"bash": {"touch forbidden*": "deny"}},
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

/// What the profile would arrange is here the owner's to set.
pub fn any(model_url: &str) -> Setup {
    let mut setup = opencode(model_url);
    let asks = json!({"bash": "ask", "edit": "ask", "read": "ask", "webfetch": "ask"});
    let go_on = json!({"experimental": {"continue_loop_on_deny": true}});
    setup.env.extend([
        ("OPENCODE_PERMISSION", asks.to_string()),
        ("OPENCODE_CONFIG_CONTENT", go_on.to_string()),
        ("OPENCODE_SERVER_PASSWORD", DUMMY_KEY.into()),
    ]);
    Setup {
        id: "mine",
        entry: json!({"id": "mine", "kind": "acp", "args": ["acp"]}),
        ..setup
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
            "supports_vision": true,
        },
        "approvals": {"mode": "manual"},
    });
    Setup {
        id: "hermes:default",
        program: "hermes",
        entry: json!({"id": "hermes", "kind": "hermes"}),
        env: vec![],
        files: vec![
            (".hermes/config.yaml", config.to_string()),
            (
                ".hermes/profiles/other/config.yaml",
                config.to_string().replace("alpha", "beta"),
            ),
            (".hermes/profiles/unset/config.yaml", "{}".into()),
        ],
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
