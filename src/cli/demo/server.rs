//! The least that a tenant server must do: welcome a device, call it, and acknowledge its events.

use futures_util::{SinkExt, StreamExt};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use tokio::net::{TcpListener, TcpStream};
use tokio_tungstenite::WebSocketStream;
use tokio_tungstenite::tungstenite::Message as Frame;

use crate::protocol::hook::FiredParams;
use crate::protocol::stream::Body;
use crate::protocol::{self, Error, Result, Seq, SessionId, Time};
use crate::sys::rpc::{self, Message, RpcError};

/// One connection, after its welcome. Dropping it cuts the link with no goodbye.
pub struct Link {
    socket: WebSocketStream<TcpStream>,
    last_id: u64,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Event {
    pub session_id: SessionId,
    pub seq: Seq,
    pub at: Time,
    #[serde(flatten)]
    pub body: Body,
}

pub enum Incoming {
    Event(Event),
    Hook(Value, FiredParams),
}

impl Link {
    /// Waits for the device that knows `key`, and tells it which events have arrived.
    pub async fn accept(listener: &TcpListener, key: &str, last: Option<&Event>) -> Result<Self> {
        let acked = last.map(|event| json!({"sessionId": event.session_id, "lastSeq": event.seq}));
        let welcome = json!({
            "protocolVersion": protocol::VERSION,
            "tenantId": "demo",
            "ackedSeqs": Vec::from_iter(acked),
        });
        loop {
            let (stream, _) = listener.accept().await.map_err(broken)?;
            if let Ok(link) = Self::greet(stream, key, &welcome).await {
                return Ok(link);
            }
        }
    }

    async fn greet(stream: TcpStream, key: &str, welcome: &Value) -> Result<Self> {
        let socket = tokio_tungstenite::accept_async(stream)
            .await
            .map_err(broken)?;
        let mut link = Self { socket, last_id: 0 };
        let hello: Value = serde_json::from_str(&link.receive().await?)?;
        if hello["params"]["auth"]["deviceKey"] != key {
            return Err(broken("a wrong key"));
        }
        link.answer(&hello["id"], welcome).await?;
        Ok(link)
    }

    /// For use between turns: it skips whatever else the device sends.
    pub async fn call<T: DeserializeOwned>(&mut self, method: &str, params: Value) -> Result<T> {
        self.last_id += 1;
        self.send(rpc::request(self.last_id, method, &params))
            .await?;
        loop {
            if let Ok(Message::Response { outcome, .. }) = rpc::parse(&self.receive().await?) {
                return Ok(serde_json::from_str(
                    outcome.map_err(Error::internal)?.get(),
                )?);
            }
        }
    }

    pub async fn next(&mut self) -> Result<Incoming> {
        loop {
            match rpc::parse(&self.receive().await?) {
                Ok(Message::Notification { method, params }) if method == "stream.event" => {
                    return Ok(Incoming::Event(serde_json::from_str(params.get())?));
                }
                Ok(Message::Request { id, method, params }) if method == "hook.fired" => {
                    return Ok(Incoming::Hook(id, serde_json::from_str(params.get())?));
                }
                Ok(Message::Request { id, .. }) => {
                    let error = RpcError::new(rpc::METHOD_NOT_FOUND, "not in this demo");
                    self.send(rpc::failure(&id, &error)).await?;
                }
                _ => {}
            }
        }
    }

    pub async fn acknowledge(&mut self, event: &Event) -> Result<()> {
        let ack = json!({"sessionId": event.session_id, "lastSeq": event.seq});
        self.send(rpc::notification("stream.ack", &ack)).await
    }

    pub async fn answer(&mut self, id: &Value, result: &Value) -> Result<()> {
        self.send(rpc::success(id, result)).await
    }

    async fn send(&mut self, frame: String) -> Result<()> {
        self.socket.send(Frame::text(frame)).await.map_err(broken)
    }

    async fn receive(&mut self) -> Result<String> {
        while let Some(frame) = self.socket.next().await {
            if let Frame::Text(text) = frame.map_err(broken)? {
                return Ok(text.to_string());
            }
        }
        Err(broken("the daemon closed it"))
    }
}

fn broken(why: impl std::fmt::Display) -> Error {
    Error::internal(format!("the demo's link failed: {why}"))
}
