//! OpenCode's HTTP API. Requests apply to the directory in which the process runs.

use std::io;
use std::net::SocketAddr;
use std::time::Duration;

use futures_util::stream::BoxStream;
use futures_util::{StreamExt, TryStreamExt};
use reqwest::{Method, RequestBuilder, Response};
use serde::de::DeserializeOwned;
use serde_json::Value;
use tokio::io::{AsyncBufReadExt, Lines};
use tokio_util::io::StreamReader;

use crate::agent::AgentError;

pub const USER: &str = "opencode";
const DEADLINE: Duration = Duration::from_mins(1);

pub type EventLines =
    Lines<StreamReader<BoxStream<'static, io::Result<bytes::Bytes>>, bytes::Bytes>>;

pub struct Api {
    client: reqwest::Client,
    address: SocketAddr,
    password: String,
}

impl Api {
    pub fn new(address: SocketAddr, password: String) -> crate::protocol::Result<Self> {
        Ok(Self {
            client: crate::sys::tls::loopback_client()?,
            address,
            password,
        })
    }

    pub async fn get<T: DeserializeOwned>(&self, path: &str) -> Result<T, AgentError> {
        let response = send(self.request(Method::GET, path).timeout(DEADLINE)).await?;
        response.json().await.map_err(failed)
    }

    pub async fn post(&self, path: &str, body: &Value) -> Result<(), AgentError> {
        let request = self.request(Method::POST, path).json(body);
        send(request.timeout(DEADLINE)).await.map(drop)
    }

    /// Keeps a probe's session out of the owner's history.
    pub async fn delete_session(&self, id: &str) {
        let request = self.request(Method::DELETE, &format!("session/{id}"));
        if let Err(error) = send(request.timeout(DEADLINE)).await {
            tracing::debug!(%error, "a probe's session stays in OpenCode");
        }
    }

    /// The lines of its stream of server-sent events.
    pub async fn events(&self) -> Result<EventLines, AgentError> {
        let body = send(self.request(Method::GET, "event")).await?;
        let body = body.bytes_stream().map_err(io::Error::other).boxed();
        Ok(StreamReader::new(body).lines())
    }

    fn request(&self, method: Method, path: &str) -> RequestBuilder {
        self.client
            .request(method, format!("http://{}/{path}", self.address))
            .basic_auth(USER, Some(&self.password))
    }
}

async fn send(request: RequestBuilder) -> Result<Response, AgentError> {
    let response = request.send().await.and_then(Response::error_for_status);
    response.map_err(failed)
}

fn failed(error: reqwest::Error) -> AgentError {
    AgentError::Other(format!("OpenCode's HTTP API failed: {error}"))
}
