//! The check of one server. A second hello from a device can replace its link, so beside a
//! running daemon none is sent.

use super::Finding;
use crate::config::{Config, ServerConfig};
use crate::link::{self, LinkError};
use crate::protocol::owner::{LinkState, Status};
use crate::store::{self, Binding};

pub async fn examine(
    config: &Config,
    server: &ServerConfig,
    bindings: &[Binding],
    daemon: Option<&Status>,
) -> Finding {
    let name = &server.name;
    let subject = format!("server {name}");
    let binding = bindings.iter().find(|binding| binding.name == *name);
    let bound_to = binding.and_then(|binding| binding.host.as_ref());
    if let Some(old) = bound_to.filter(|host| **host != server.host()) {
        let detail = format!("held: its data belongs to {old}, not to {}", server.host());
        let fix =
            format!("run `phonond server rebind {name}` if it is the same server, else `forget`");
        return Finding::failure(&subject, detail, fix);
    }
    let link = daemon.map(|status| status.links.iter().find(|link| link.name == *name));
    let last_error = match link {
        Some(Some(link)) if link.state == LinkState::Connected => {
            return Finding::ok(&subject, "the daemon is connected");
        }
        Some(Some(link)) => link.last_error.as_ref(),
        Some(None) => {
            return Finding::failure(
                &subject,
                "the daemon does not know it",
                "run `phonond reload`",
            );
        }
        None => None,
    };
    match (try_link(config, server).await, last_error) {
        (Err(error), _) => Finding::failure(&subject, &error, fix(&error, server)),
        (Ok(_), Some(error)) => {
            let detail = format!("reachable from here, but the daemon says: {error}");
            let fix = "check the device key; if this shell has another proxy or key than the daemon, run `phonond service install` again";
            Finding::failure(&subject, detail, fix)
        }
        (Ok(Some(tenant)), None) => Finding::ok(
            &subject,
            format!("reachable, and it accepts the key for the tenant {tenant:?}"),
        ),
        (Ok(None), None) => Finding::ok(
            &subject,
            "reachable; the key was not tried, because the daemon is running",
        ),
    }
}

/// Gives the welcome's tenant id, if a hello was sent.
async fn try_link(config: &Config, server: &ServerConfig) -> Result<Option<String>, LinkError> {
    let mut socket = link::dial(server).await?;
    let mut tenant = None;
    if !store::is_locked(&config.data_dir) {
        let (welcome, _) = link::greet(&mut socket, server, &config.device_id, Vec::new()).await?;
        tenant = Some(welcome.tenant_id);
    }
    let _ = socket.close(None).await;
    Ok(tenant)
}

fn fix(error: &LinkError, server: &ServerConfig) -> &'static str {
    match error {
        LinkError::Connect(_) | LinkError::Timeout(..) => {
            "check the host and port in `url`, DNS and the network; if only a proxy leads out, set HTTPS_PROXY"
        }
        LinkError::Proxy { .. } => {
            "check the address, user and password in HTTPS_PROXY, or list the host in NO_PROXY"
        }
        LinkError::Tls(_) if server.ca_file.is_some() => {
            "check the host in `url`, this machine's clock, and that `ca_file` holds the server's certificate or its issuer's"
        }
        LinkError::Tls(_) => {
            "check the host in `url` and this machine's clock; for a private authority, set `ca_file`"
        }
        LinkError::Upgrade(_) => {
            "check the path in `url`, and that nothing in between blocks WebSockets"
        }
        LinkError::NoKey(_) => "mend `device_key_file` or `device_key_env`",
        LinkError::Welcome(_) => "check `url` and `expected_tenant_id`, and the server's version",
        // Some servers answer a bad key by closing.
        _ => {
            "ask the server's operator for this device's key, and check `device_key` and `device_id`"
        }
    }
}
