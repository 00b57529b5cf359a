//! Accepts connections, and keeps idle or slow ones from using up the daemon's descriptors.

use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use hyper::server::conn::http1;
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use tokio::io::AsyncWriteExt;
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::Semaphore;
use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

/// Twice the open streams, so that those never shut out requests. Further clients wait.
const MAX_CONNECTIONS: usize = 512;
/// How long a connection may take to send a request's headers, or stay idle between requests.
const HEADER_TIMEOUT: Duration = Duration::from_secs(30);
/// How long a connection that is closing gets to finish.
const LINGER: Duration = Duration::from_secs(2);
const ACCEPT_RETRY: Duration = Duration::from_millis(250);

/// Runs until it is dropped. `stop` tells the `connections` to finish.
pub async fn accept(
    listener: TcpListener,
    router: Router,
    connections: TaskTracker,
    stop: CancellationToken,
) {
    let room = Arc::new(Semaphore::new(MAX_CONNECTIONS));
    while let Ok(place) = Arc::clone(&room).acquire_owned().await {
        match listener.accept().await {
            Ok((socket, _)) => {
                let served = serve(socket, router.clone(), stop.clone());
                connections.spawn(async move {
                    served.await;
                    drop(place);
                });
            }
            Err(error) => {
                tracing::warn!(%error, "the local API could not accept a connection");
                sleep(ACCEPT_RETRY).await;
            }
        }
    }
}

/// A connection's errors are its client's to report.
async fn serve(mut socket: TcpStream, router: Router, stop: CancellationToken) {
    let _ = socket.set_nodelay(true);
    {
        let mut builder = http1::Builder::new();
        builder
            .timer(TokioTimer::new())
            .header_read_timeout(HEADER_TIMEOUT);
        let service = TowerToHyperService::new(router);
        let mut connection =
            std::pin::pin!(builder.serve_connection(TokioIo::new(&mut socket), service));
        if stop
            .run_until_cancelled(connection.as_mut())
            .await
            .is_none()
        {
            connection.as_mut().graceful_shutdown();
            let _ = timeout(LINGER, connection).await;
            return;
        }
    }
    // Closing with input unread resets the connection, which would hide a refusal from a client
    // that is still sending its body.
    let _ = socket.shutdown().await;
    let mut nowhere = tokio::io::sink();
    let discard = timeout(LINGER, tokio::io::copy(&mut socket, &mut nowhere));
    stop.run_until_cancelled(discard).await;
}
