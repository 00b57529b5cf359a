//! From a server's URL to an open WebSocket: DNS, TCP, a proxy's tunnel, TLS, the upgrade.

use std::error::Error;
use std::io;
use std::sync::Arc;
use std::time::Duration;

use http::Uri;
use hyper_util::client::legacy::connect::HttpConnector;
use hyper_util::client::legacy::connect::proxy::Tunnel;
use hyper_util::client::proxy::matcher::Matcher;
use rustls::pki_types::ServerName;
use socket2::{SockRef, TcpKeepalive};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::TcpStream;
use tokio_tungstenite::WebSocketStream;
use tokio_tungstenite::tungstenite::protocol::WebSocketConfig;
use tower_service::Service;

use super::error::{LinkError, MAX_INBOUND_BYTES};
use crate::config::ServerConfig;
use crate::sys::tls;

pub trait Transport: AsyncRead + AsyncWrite + Send + Unpin {
    fn tcp(&self) -> &TcpStream;
}

impl Transport for TcpStream {
    fn tcp(&self) -> &TcpStream {
        self
    }
}

impl Transport for tokio_rustls::client::TlsStream<TcpStream> {
    fn tcp(&self) -> &TcpStream {
        self.get_ref().0
    }
}

pub type Socket = WebSocketStream<Box<dyn Transport>>;

pub async fn dial(server: &ServerConfig) -> Result<Socket, LinkError> {
    let deadline = server.connect_timeout();
    let dialled = tokio::time::timeout(deadline, open(server)).await;
    dialled.map_err(|_| LinkError::Timeout("the dial", deadline.as_secs()))?
}

async fn open(server: &ServerConfig) -> Result<Socket, LinkError> {
    let url = &server.url;
    let (host, port) = (
        url.host_str().unwrap_or_default(),
        url.port_or_known_default().unwrap_or(443),
    );
    let is_secure = url.scheme() == "wss";
    let scheme = if is_secure { "https" } else { "http" };
    let target = format!("{scheme}://{host}:{port}")
        .parse()
        .map_err(|error| LinkError::Connect(causes(&error)))?;
    let tcp = connect(target, is_secure || !server.is_loopback()).await?;
    tune(&tcp).map_err(|error| LinkError::Connect(error.to_string()))?;
    let transport: Box<dyn Transport> = if is_secure {
        let failed = |error: &dyn Error| LinkError::Tls(causes(error));
        let config = tls::tls_config(server.ca_file.as_deref())
            .await
            .map_err(|error| failed(&error))?;
        let name = ServerName::try_from(host.trim_matches(['[', ']']).to_owned())
            .map_err(|error| failed(&error))?;
        let tls = tokio_rustls::TlsConnector::from(Arc::new(config))
            .connect(name, tcp)
            .await;
        Box::new(tls.map_err(|error| failed(&error))?)
    } else {
        Box::new(tcp)
    };
    let limits = WebSocketConfig::default()
        .read_buffer_size(16 << 10)
        .write_buffer_size(64 << 10)
        .max_message_size(Some(MAX_INBOUND_BYTES))
        .max_frame_size(Some(MAX_INBOUND_BYTES));
    let upgraded =
        tokio_tungstenite::client_async_with_config(url.as_str(), transport, Some(limits)).await;
    Ok(upgraded.map_err(LinkError::from_upgrade)?.0)
}

async fn connect(target: Uri, may_use_proxy: bool) -> Result<TcpStream, LinkError> {
    let mut direct = HttpConnector::new();
    direct.enforce_http(false);
    let Some(proxy) = Matcher::from_env()
        .intercept(&target)
        .filter(|_| may_use_proxy)
    else {
        let connected = direct.call(target).await;
        return connected
            .map(|io| io.into_inner())
            .map_err(|error| LinkError::Connect(causes(&error)));
    };
    // The matcher has taken the password out of this URI.
    let failed = |why| LinkError::Proxy {
        proxy: proxy.uri().to_string(),
        why,
    };
    if proxy.uri().scheme_str() != Some("http") {
        return Err(failed("only an http:// proxy is supported".into()));
    }
    let mut tunnel = Tunnel::new(proxy.uri().clone(), direct);
    if let Some(credentials) = proxy.basic_auth() {
        tunnel = tunnel.with_auth(credentials.clone());
    }
    let tunnelled = tunnel
        .call(target)
        .await
        .map_err(|error| match causes(&error) {
            why if why.contains("authorization required") => failed(format!("{why} (407)")),
            why => failed(why),
        });
    Ok(tunnelled?.into_inner())
}

/// Keepalive finds a dead peer while we excuse its silence because a person is deciding.
fn tune(tcp: &TcpStream) -> io::Result<()> {
    let keepalive = TcpKeepalive::new()
        .with_time(Duration::from_secs(30))
        .with_interval(Duration::from_secs(10))
        .with_retries(3);
    tcp.set_nodelay(true)?;
    SockRef::from(tcp).set_tcp_keepalive(&keepalive)
}

fn causes(error: &dyn Error) -> String {
    let chain = std::iter::successors(Some(error), |&error| error.source());
    chain
        .map(ToString::to_string)
        .collect::<Vec<_>>()
        .join(": ")
}
