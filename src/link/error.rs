use tokio_tungstenite::tungstenite;

use crate::protocol;

pub const MAX_INBOUND_BYTES: usize = 64 << 20;

/// Why a link did not come up, or went down.
#[derive(Debug, thiserror::Error)]
pub enum LinkError {
    #[error("cannot connect: {0}")]
    Connect(String),
    #[error("the proxy {proxy} gave no tunnel: {why}")]
    Proxy { proxy: String, why: String },
    #[error("TLS failed: {0}")]
    Tls(String),
    #[error("the server did not accept a WebSocket: {0}")]
    Upgrade(String),
    #[error("{0} took more than {1} s")]
    Timeout(&'static str, u64),
    #[error("cannot read the device key: {0}")]
    NoKey(String),
    #[error("the server rejected the device key: {0}")]
    Unauthorized(String),
    #[error("the server refused the hello: {0}")]
    Refused(String),
    #[error("the server's welcome cannot be accepted: {0}")]
    Welcome(String),
    #[error("the connection was closed{0}")]
    Closed(String),
    #[error("the connection broke: {0}")]
    Broken(String),
    #[error("the server sent a message over the limit of {} MiB", MAX_INBOUND_BYTES >> 20)]
    Oversized,
    #[error("the server was silent for {0} s")]
    Silent(u64),
    #[error("the device has woken from sleep")]
    Woke,
    #[error(transparent)]
    Device(#[from] protocol::Error),
}

impl LinkError {
    /// Whether dialling again soon would only give the same answer.
    pub fn needs_the_owner(&self) -> bool {
        matches!(self, Self::Unauthorized(_) | Self::Welcome(_))
    }

    pub(super) fn from_upgrade(error: tungstenite::Error) -> Self {
        match &error {
            tungstenite::Error::Http(response)
                if matches!(response.status().as_u16(), 401 | 403) =>
            {
                Self::Unauthorized(error.to_string())
            }
            _ => Self::Upgrade(error.to_string()),
        }
    }

    pub(super) fn from_close(frame: Option<tungstenite::protocol::CloseFrame>) -> Self {
        Self::Closed(
            frame
                .map(|frame| format!(" with code {} {:?}", frame.code, &*frame.reason))
                .unwrap_or_default(),
        )
    }
}

impl From<tungstenite::Error> for LinkError {
    fn from(error: tungstenite::Error) -> Self {
        match error {
            tungstenite::Error::Capacity(_) => Self::Oversized,
            other => Self::Broken(other.to_string()),
        }
    }
}
