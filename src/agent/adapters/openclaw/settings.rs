//! Finds the Gateway's port and credentials where OpenClaw itself keeps them.

use std::path::PathBuf;

use secrecy::SecretString;
use serde::Deserialize;
use serde_json::Value;

use crate::agent::probe;
use crate::sys::process::Spec;

const DEFAULT_PORT: u16 = 18789;

pub struct Endpoint {
    pub port: u16,
    pub token: Option<SecretString>,
    pub password: Option<SecretString>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct File {
    gateway: GatewaySection,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct GatewaySection {
    mode: Option<String>,
    port: Option<u16>,
    auth: Value,
}

fn variable(program: &Spec, name: &str) -> Option<String> {
    let value = program.variable(name)?.into_string().ok()?;
    Some(value.trim().to_owned()).filter(|value| !value.is_empty())
}

fn path_variable(program: &Spec, name: &str) -> Option<PathBuf> {
    let path = PathBuf::from(variable(program, name)?);
    let from_home = path.strip_prefix("~").ok();
    let from_home = from_home.map(|rest| probe::home(program).join(rest));
    Some(from_home.unwrap_or(path))
}

pub fn state_dir(program: &Spec) -> PathBuf {
    path_variable(program, "OPENCLAW_STATE_DIR").unwrap_or_else(|| {
        let home = path_variable(program, "OPENCLAW_HOME").unwrap_or_else(|| probe::home(program));
        match variable(program, "OPENCLAW_PROFILE").filter(|name| name != "default") {
            Some(profile) => home.join(format!(".openclaw-{profile}")),
            None => home.join(".openclaw"),
        }
    })
}

pub async fn endpoint(program: &Spec) -> Result<Endpoint, String> {
    let path = path_variable(program, "OPENCLAW_CONFIG_PATH")
        .unwrap_or_else(|| state_dir(program).join("openclaw.json"));
    let shown = path.display();
    let text = match tokio::fs::read_to_string(&path).await {
        Ok(text) => text,
        // A Gateway can run on variables alone.
        Err(_) if variable(program, "OPENCLAW_GATEWAY_PORT").is_some() => "{}".into(),
        Err(error) => {
            return Err(format!(
                "cannot read {shown}: {error}; run `openclaw onboard`"
            ));
        }
    };
    parse(&text, program).map_err(|problem| format!("{shown}: {problem}"))
}

fn parse(text: &str, program: &Spec) -> Result<Endpoint, String> {
    let File { gateway } = json5::from_str(text).map_err(|error| error.to_string())?;
    if gateway.mode.as_deref() == Some("remote") {
        return Err("the Gateway is remote, and so cannot work in this device's projects".into());
    }
    let port = variable(program, "OPENCLAW_GATEWAY_PORT").map(|port| port.parse());
    let port = (port.transpose()).map_err(|_| "OPENCLAW_GATEWAY_PORT is not a port")?;
    let secret = |key: &str, fallback: &str| {
        let configured = match &gateway.auth[key] {
            Value::String(text) => match text.strip_prefix("${") {
                Some(reference) => variable(program, reference.trim_end_matches('}')),
                None => Some(text.clone()),
            },
            reference if reference["source"] == "env" => {
                (reference["id"].as_str()).and_then(|name| variable(program, name))
            }
            _ => None,
        };
        let secret = configured.or_else(|| variable(program, fallback));
        secret.map(SecretString::from)
    };
    Ok(Endpoint {
        port: port.or(gateway.port).unwrap_or(DEFAULT_PORT),
        token: secret("token", "OPENCLAW_GATEWAY_TOKEN"),
        password: secret("password", "OPENCLAW_GATEWAY_PASSWORD"),
    })
}

#[cfg(test)]
mod tests {
    use secrecy::ExposeSecret;

    use super::*;

    #[test]
    fn the_token_is_found_however_the_file_is_written() {
        let program = Spec::new("openclaw").envs([("MINE", "abc"), ("OPENCLAW_GATEWAY_PORT", "")]);
        for token in ["'abc'", "\"${MINE}\"", "{source: 'env', id: 'MINE'}"] {
            let text = format!(
                "\u{feff}// Mine.\r\n{{gateway: {{port: 4000, auth: {{token: {token},}}}}}}\r\n"
            );
            let endpoint = parse(&text, &program).unwrap();
            assert_eq!(endpoint.port, 4000);
            assert_eq!(endpoint.token.unwrap().expose_secret(), "abc");
        }
    }
}
