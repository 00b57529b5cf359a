//! Turns agent-phonon's adapters into `[[agents]]` entries.

use toml_edit::{Array, InlineTable, Table, value};

use super::source::Fields;
use super::{ConfigFile, Report, Result};
use crate::config::AgentKind;
use crate::protocol::discovery::DEFAULT_MODEL;

#[derive(Default)]
struct Agent {
    command: Option<String>,
    args: Vec<String>,
    env: Vec<(&'static str, String)>,
    models: Vec<String>,
}

pub fn import(mut old: Fields, file: &mut ConfigFile, report: &mut Report) -> Result<()> {
    let kind = old.text("type")?.map(|kind| kind.trim().to_lowercase());
    let (kind, agent) = match kind.as_deref() {
        Some("claude-code") => (AgentKind::ClaudeCode, claude(&mut old)?),
        Some("codex") => (AgentKind::Codex, codex(&mut old)?),
        Some("hermes") => (AgentKind::Hermes, program(&mut old, "hermesBinPath")?),
        Some("opencode") => (AgentKind::Opencode, program(&mut old, "opencodeBinPath")?),
        Some("openclaw-gateway" | "openclaw-cli") => {
            (AgentKind::Openclaw, openclaw(&mut old, report)?)
        }
        other => {
            let kind = other.unwrap_or_default();
            report
                .left_out
                .push(format!("{}: the type {kind:?} is unknown", old.place));
            return Ok(());
        }
    };
    let what = format!("agent {}", kind.name());
    if file.config()?.agents.iter().any(|agent| agent.kind == kind) {
        report
            .left_out
            .push(format!("{what}: the config already has one"));
        return Ok(());
    }
    report.note(what, file.push("agents", agent.entry(kind)));
    report.left_out.extend(old.unread());
    Ok(())
}

impl Agent {
    fn entry(self, kind: AgentKind) -> Table {
        let mut entry = Table::from_iter([("kind", kind.name())]);
        if let Some(command) = self.command {
            entry["command"] = value(command);
        }
        for (key, list) in [("args", self.args), ("models", self.models)] {
            if !list.is_empty() {
                entry[key] = value(Array::from_iter(list));
            }
        }
        if !self.env.is_empty() {
            entry["env"] = value(InlineTable::from_iter(self.env));
        }
        entry
    }
}

fn program(old: &mut Fields, key: &str) -> Result<Agent> {
    Ok(Agent {
        command: old.text(key)?,
        ..Agent::default()
    })
}

fn models(old: &mut Fields, key: &str) -> Result<Vec<String>> {
    let ids = old.list(key)?.into_iter().map(|mut model| model.text("id"));
    ids.filter_map(Result::transpose).collect()
}

fn default_model(old: &mut Fields, key: &str) -> Result<Option<String>> {
    Ok(old.text(key)?.filter(|model| model != DEFAULT_MODEL))
}

fn claude(old: &mut Fields) -> Result<Agent> {
    let mut agent = program(old, "claudeBinPath")?;
    agent.models = models(old, "claudeModels")?;
    for (name, given) in [
        ("ANTHROPIC_BASE_URL", old.text("claudeBaseUrl")?),
        ("ANTHROPIC_AUTH_TOKEN", old.text("claudeAuthToken")?),
        ("ANTHROPIC_MODEL", default_model(old, "claudeDefaultModel")?),
    ] {
        agent.env.extend(given.map(|text| (name, text)));
    }
    Ok(agent)
}

fn codex(old: &mut Fields) -> Result<Agent> {
    let mut agent = program(old, "codexBinPath")?;
    agent.models = models(old, "codexModels")?;
    let mut set = |key: &str, text: &str| {
        let setting = format!("{key}={}", toml_edit::Value::from(text));
        agent.args.extend(["-c".to_owned(), setting]);
    };
    if let Some(model) = default_model(old, "codexDefaultModel")? {
        set("model", &model);
    }
    let (key, wire_api) = (old.text("codexApiKey")?, old.text("codexWireApi")?);
    if let Some(url) = old.text("codexBaseUrl")? {
        set("model_provider", "gateway");
        set("model_providers.gateway.name", "gateway");
        set("model_providers.gateway.base_url", &url);
        set(
            "model_providers.gateway.wire_api",
            wire_api.as_deref().unwrap_or("responses"),
        );
        set("model_providers.gateway.env_key", "OPENAI_API_KEY");
    }
    agent.env.extend(key.map(|key| ("OPENAI_API_KEY", key)));
    Ok(agent)
}

fn openclaw(old: &mut Fields, report: &mut Report) -> Result<Agent> {
    let mut agent = Agent::default();
    if let Some(url) = old.text("gatewayUrl")? {
        match local_port(&url) {
            Some(port) => agent.env.push(("OPENCLAW_GATEWAY_PORT", port.to_string())),
            None => report.left_out.push(format!(
                "{}.gatewayUrl: the Gateway must run on this machine",
                old.place
            )),
        }
    }
    let token = old.text("gatewayToken")?;
    agent
        .env
        .extend(token.map(|token| ("OPENCLAW_GATEWAY_TOKEN", token)));
    Ok(agent)
}

fn local_port(url: &str) -> Option<u16> {
    let url = url::Url::parse(url).ok()?;
    let is_local = matches!(url.host_str()?, "127.0.0.1" | "localhost" | "[::1]");
    url.port_or_known_default().filter(|_| is_local)
}
