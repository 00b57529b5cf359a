//! One connection to the Gateway: the handshake, requests and events.

use std::collections::VecDeque;
use std::net::Ipv4Addr;
use std::time::Duration;

use futures_util::{SinkExt, StreamExt};
use secrecy::ExposeSecret;
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::net::TcpStream;
use tokio_tungstenite::WebSocketStream;
use tokio_tungstenite::tungstenite::Message;
use tokio_tungstenite::tungstenite::protocol::WebSocketConfig;

use super::settings::Endpoint;
use crate::agent::AgentError;
use crate::agent::adapters::is_too_heavy;
use crate::sys::rpc;

const PROTOCOL: u32 = 4;

/// Long enough for a Gateway that has only just been started.
const CONNECT_DEADLINE: Duration = Duration::from_secs(45);
const STARTING_PAUSE: Duration = Duration::from_millis(500);

/// The Gateway's own limit is 25 MiB.
const MAX_FRAME_BYTES: usize = 64 << 20;

/// How many events may arrive while a response is awaited.
const MAX_SET_ASIDE: usize = 4096;
const MAX_SET_ASIDE_BYTES: usize = 64 << 20;

#[derive(Debug, thiserror::Error)]
pub enum GatewayError {
    #[error("{0}")]
    Unusable(String),
    #[error("the connection to OpenClaw's Gateway was lost: {0}")]
    Lost(String),
    #[error("OpenClaw's Gateway refused {0}: {1}")]
    Refused(&'static str, Refusal),
}

impl From<GatewayError> for AgentError {
    fn from(error: GatewayError) -> Self {
        Self::Other(error.to_string())
    }
}

#[derive(Debug, Default, Deserialize, thiserror::Error)]
#[serde(default)]
#[error("{message}")]
pub struct Refusal {
    message: String,
    retryable: bool,
    details: Value,
}

/// An event, or a response.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Frame {
    pub event: String,
    pub payload: Value,
    id: Option<String>,
    error: Option<Refusal>,
    /// The memory that it takes.
    #[serde(skip)]
    pub bytes: usize,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ListedAgent {
    pub id: String,
    pub name: Option<String>,
    pub default_permission_mode: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ListedModel {
    pub id: String,
    pub provider: String,
    pub name: Option<String>,
    pub context_window: Option<u64>,
    pub available: Option<bool>,
}

pub struct Gateway {
    socket: WebSocketStream<TcpStream>,
    pub version: Option<String>,
    last_id: u64,
    set_aside: VecDeque<Frame>,
}

impl Gateway {
    pub async fn connect(endpoint: &Endpoint) -> Result<Self, GatewayError> {
        let until_started = async {
            loop {
                match Self::dial(endpoint).await {
                    Err(GatewayError::Refused(_, refusal)) if refusal.retryable => {
                        tokio::time::sleep(STARTING_PAUSE).await;
                    }
                    Err(GatewayError::Refused(_, refusal)) if refusal.is_about_credentials() => {
                        return Err(GatewayError::Unusable(format!(
                            "OpenClaw's Gateway rejected the credentials ({refusal}): set OPENCLAW_GATEWAY_TOKEN in the `env` of its [[agents]] entry"
                        )));
                    }
                    outcome => return outcome,
                }
            }
        };
        let outcome = tokio::time::timeout(CONNECT_DEADLINE, until_started).await;
        outcome.unwrap_or_else(|_| {
            Err(GatewayError::Unusable(format!(
                "OpenClaw's Gateway was not ready within {} s",
                CONNECT_DEADLINE.as_secs()
            )))
        })
    }

    async fn dial(endpoint: &Endpoint) -> Result<Self, GatewayError> {
        let (host, port) = (Ipv4Addr::LOCALHOST, endpoint.port);
        let absent = |error: &dyn std::fmt::Display| {
            GatewayError::Unusable(format!(
                "no OpenClaw Gateway answers on port {port} ({error}): run `openclaw gateway`"
            ))
        };
        let stream = (TcpStream::connect((host, port)).await).map_err(|error| absent(&error))?;
        let limits = WebSocketConfig::default()
            .read_buffer_size(16 << 10)
            .max_frame_size(Some(MAX_FRAME_BYTES));
        let url = format!("ws://{host}:{port}");
        let upgrade = tokio_tungstenite::client_async_with_config(url, stream, Some(limits));
        let mut gateway = Self {
            socket: upgrade.await.map_err(|error| absent(&error))?.0,
            version: None,
            last_id: 0,
            set_aside: VecDeque::new(),
        };
        gateway.find(|it| it.event == "connect.challenge").await?;
        let secrets = [("token", &endpoint.token), ("password", &endpoint.password)];
        let auth = secrets.into_iter().filter_map(|(key, secret)| {
            Some((key.to_owned(), json!(secret.as_ref()?.expose_secret())))
        });
        let hello = json!({
            "minProtocol": PROTOCOL,
            "maxProtocol": PROTOCOL,
            "role": "operator",
            "auth": Value::Object(auth.collect()),
            // On loopback, a client of this id and mode needs no pairing.
            "client": {
                "id": "gateway-client",
                "mode": "backend",
                "displayName": "phonond",
                "version": env!("CARGO_PKG_VERSION"),
                "platform": std::env::consts::OS,
            },
            "scopes": ["operator.read", "operator.write", "operator.admin", "operator.approvals"],
            // A missing one is no error: its events just never come.
            "caps": ["tool-events", "exec-approvals", "session-scoped-events"],
        });
        let welcome = gateway.call("connect", hello).await?;
        gateway.version = welcome["server"]["version"].as_str().map(String::from);
        Ok(gateway)
    }

    /// Sends a request whose response does not matter. Returns its id.
    pub async fn send(&mut self, method: &str, params: Value) -> Result<String, GatewayError> {
        self.last_id += 1;
        let id = self.last_id.to_string();
        let frame = json!({"type": "req", "id": id, "method": method, "params": params});
        let sent = self.socket.send(Message::text(frame.to_string())).await;
        sent.map_err(|error| GatewayError::Lost(error.to_string()))?;
        Ok(id)
    }

    pub async fn call(
        &mut self,
        method: &'static str,
        params: Value,
    ) -> Result<Value, GatewayError> {
        let id = Some(self.send(method, params).await?);
        let response = self.find(|frame| frame.id == id).await?;
        match response.error {
            Some(refusal) => Err(GatewayError::Refused(method, refusal)),
            None => Ok(response.payload),
        }
    }

    pub async fn agents(&mut self) -> Result<Vec<ListedAgent>, GatewayError> {
        let listed = self.call("agents.list", json!({})).await?;
        Ok(Vec::deserialize(&listed["agents"]).unwrap_or_default())
    }

    /// Cancel-safe.
    pub async fn next(&mut self) -> Result<Frame, GatewayError> {
        match self.set_aside.pop_front() {
            Some(frame) => Ok(frame),
            None => self.read().await,
        }
    }

    /// Waits for one frame. Those that come before it are kept for `next`.
    async fn find(&mut self, wanted: impl Fn(&Frame) -> bool) -> Result<Frame, GatewayError> {
        let bytes = |frames: &VecDeque<Frame>| frames.iter().map(|it| it.bytes).sum::<usize>();
        while self.set_aside.len() < MAX_SET_ASIDE && bytes(&self.set_aside) < MAX_SET_ASIDE_BYTES {
            match self.read().await? {
                frame if wanted(&frame) => return Ok(frame),
                frame => self.set_aside.push_back(frame),
            }
        }
        Err(GatewayError::Lost("it sends events but no answer".into()))
    }

    async fn read(&mut self) -> Result<Frame, GatewayError> {
        loop {
            match self.socket.next().await {
                Some(Ok(Message::Text(text))) if is_too_heavy(&text) => {
                    return Err(GatewayError::Lost("a frame has too many values".into()));
                }
                Some(Ok(Message::Text(text))) => {
                    let bytes = text.len() + rpc::tree_bytes(text.as_bytes());
                    let parse = || serde_json::from_str(&rpc::well_formed(&text));
                    match rpc::aside_if_large(text.len(), parse) {
                        Ok(frame) => return Ok(Frame { bytes, ..frame }),
                        Err(error) => tracing::debug!(%error, "ignored a frame from OpenClaw"),
                    }
                }
                Some(Ok(Message::Close(_))) | None => {
                    return Err(GatewayError::Lost("it was closed".into()));
                }
                Some(Ok(_)) => {}
                Some(Err(error)) => return Err(GatewayError::Lost(error.to_string())),
            }
        }
    }
}

impl Refusal {
    fn is_about_credentials(&self) -> bool {
        let code = self.details["code"].as_str();
        code.is_some_and(|code| code.starts_with("AUTH_"))
    }
}
