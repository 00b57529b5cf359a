//! `connect.hello` and its welcome.

use futures_util::{SinkExt, StreamExt};
use secrecy::ExposeSecret;
use tokio_tungstenite::tungstenite::{Message as Frame, Utf8Bytes};

use super::dial::Socket;
use super::error::{LinkError, MAX_INBOUND_BYTES};
use crate::config::ServerConfig;
use crate::protocol::link::{Auth, Hello, ResumePoint, Welcome};
use crate::protocol::{self, Time, fit};
use crate::sys::rpc::{self, Message, RpcError};
use crate::tenant::HELLO_ID;

const FEATURES: &[&str] = &[
    "session.events",
    "attachments",
    "commands",
    "queue",
    "usage",
    "changes",
    "conversations",
    "git.sync",
];
const MAX_QUOTED_BYTES: usize = 300;

/// Sends the hello. Gives the welcome, and the frames that overtook it.
pub async fn greet(
    socket: &mut Socket,
    server: &ServerConfig,
    device_id: &str,
    resume_from: Vec<ResumePoint>,
) -> Result<(Welcome, Vec<Utf8Bytes>), LinkError> {
    let source = server.clone();
    let key = tokio::task::spawn_blocking(move || source.device_key())
        .await
        .map_err(protocol::Error::from)?;
    let key = key.map_err(|error| LinkError::NoKey(error.to_string()))?;
    let key = key.as_ref().map(ExposeSecret::expose_secret);
    let hello = Hello {
        protocol_version: protocol::VERSION,
        device_id,
        phonon_version: env!("CARGO_PKG_VERSION"),
        features: FEATURES,
        auth: key.map(|device_key| Auth { device_key }),
        resume_from,
        at: Time::now(),
    };
    let exchange = async {
        socket
            .send(Frame::text(rpc::request(HELLO_ID, "connect.hello", &hello)))
            .await?;
        await_welcome(socket, key).await
    };
    let deadline = server.connect_timeout();
    let too_slow = |_| LinkError::Timeout("the hello", deadline.as_secs());
    let (welcome, early) = tokio::time::timeout(deadline, exchange)
        .await
        .map_err(too_slow)??;
    match &server.expected_tenant_id {
        Some(expected) if *expected != welcome.tenant_id => Err(LinkError::Welcome(format!(
            "its tenantId is {:?}, but `expected_tenant_id` is {expected:?}",
            fit::prefix(&welcome.tenant_id, MAX_QUOTED_BYTES)
        ))),
        _ => Ok((welcome, early)),
    }
}

async fn await_welcome(
    socket: &mut Socket,
    key: Option<&str>,
) -> Result<(Welcome, Vec<Utf8Bytes>), LinkError> {
    let (mut early, mut early_bytes) = (Vec::new(), 0);
    while early_bytes <= MAX_INBOUND_BYTES {
        let text = match socket.next().await.transpose()? {
            Some(Frame::Text(text)) => text,
            Some(Frame::Close(frame)) => return Err(LinkError::from_close(frame)),
            None => return Err(LinkError::from_close(None)),
            Some(_) => continue,
        };
        match rpc::aside_if_large(text.len(), || rpc::parse(&text)) {
            Ok(Message::Response { id, outcome }) if id == HELLO_ID => {
                let result = outcome.map_err(|error| refusal(error, key))?;
                // Read straight into its type, since it may list every session.
                let json = &mut serde_json::Deserializer::from_str(result.get());
                let welcome =
                    rpc::aside_if_large(text.len(), || serde_path_to_error::deserialize(json));
                let welcome = welcome.map_err(protocol::Error::invalid);
                return Ok((check(welcome)?, early));
            }
            _ => early_bytes += text.len() + size_of::<Utf8Bytes>(),
        }
        early.push(text);
    }
    Err(LinkError::Oversized)
}

/// Versions that differ only in their last number understand each other.
fn check(welcome: protocol::Result<Welcome>) -> Result<Welcome, LinkError> {
    let welcome = welcome.map_err(|error| {
        LinkError::Welcome(fit::prefix(&error.message, MAX_QUOTED_BYTES).into())
    })?;
    let (theirs, ours) = (&welcome.protocol_version, protocol::VERSION);
    if theirs.split('.').take(2).ne(ours.split('.').take(2)) {
        let theirs = fit::prefix(theirs, MAX_QUOTED_BYTES);
        return Err(LinkError::Welcome(format!(
            "it speaks protocol {theirs:?}, and we speak {ours}"
        )));
    }
    Ok(welcome)
}

fn refusal(error: RpcError, key: Option<&str>) -> LinkError {
    // The published SDKs reject a key with this one word, and no `appCode`.
    let is_from_sdk = error.message.eq_ignore_ascii_case("unauthorized");
    // A server may quote the key that it did not like.
    let message = match key.filter(|key| !key.is_empty()) {
        Some(key) => error.message.replace(key, "***"),
        None => error.message,
    };
    let message = format!("{:?}", fit::prefix(&message, MAX_QUOTED_BYTES));
    match error.data["appCode"].as_str() {
        Some("errUnauthorized") => LinkError::Unauthorized(message),
        Some("errProtocolMismatch") => LinkError::Welcome(message),
        None if is_from_sdk => LinkError::Unauthorized(message),
        _ => LinkError::Refused(message),
    }
}
