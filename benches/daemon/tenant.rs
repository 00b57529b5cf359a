//! A tenant that is cheap enough not to be the cap: it acks every event, as the published SDKs
//! do, but keeps only counts, and wakes its waiters instead of being polled.

use std::collections::HashMap;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::{Duration, Instant, UNIX_EPOCH};

use futures_util::{SinkExt, StreamExt};
use parking_lot::Mutex;
use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Value, json};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::{mpsc, oneshot, watch};
use tokio::task::JoinSet;

use crate::support::wait::in_time;

#[derive(Deserialize)]
struct Frame<'a> {
    #[serde(borrow)]
    id: Option<&'a RawValue>,
    method: Option<&'a str>,
    #[serde(default, borrow)]
    params: Params<'a>,
    result: Option<Value>,
    error: Option<Value>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Params<'a> {
    session_id: &'a str,
    turn_id: &'a str,
    seq: u64,
    #[serde(rename = "type")]
    kind: &'a str,
    status: &'a str,
    #[serde(rename = "final")]
    is_final: bool,
    args: Option<ToolArgs>,
}

#[derive(Deserialize)]
struct ToolArgs {
    /// The fake agent's clock when it wrote the call.
    ns: u64,
}

#[derive(Clone)]
pub struct Link {
    pub dialled: Instant,
    pub greeted: Instant,
    frames: mpsc::UnboundedSender<String>,
}

/// When the events of one turn arrived.
#[derive(Default)]
pub struct Progress {
    pub first_text: Option<Instant>,
    pub end: Option<(Instant, String)>,
}

#[derive(Default)]
pub struct Counts {
    pub events: usize,
    pub gaps: usize,
    /// From the agent's write of each tool call to its arrival, once this is `Some`.
    pub delays: Option<Vec<Duration>>,
}

#[derive(Default)]
struct State {
    counts: Counts,
    next_seq: HashMap<String, u64>,
    turns: HashMap<String, watch::Sender<Progress>>,
    calls: HashMap<String, oneshot::Sender<Value>>,
    last_id: u64,
    connections: JoinSet<()>,
    is_down: bool,
}

#[derive(Clone)]
pub struct Tenant {
    address: SocketAddr,
    state: Arc<Mutex<State>>,
    link: watch::Sender<Option<Link>>,
}

impl Tenant {
    pub async fn listen() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let tenant = Self {
            address: listener.local_addr().unwrap(),
            state: Arc::default(),
            link: watch::Sender::default(),
        };
        let acceptor = tenant.clone();
        tokio::spawn(async move {
            while let Ok((socket, _)) = listener.accept().await {
                let mut state = acceptor.state.lock();
                if !state.is_down {
                    state
                        .connections
                        .spawn(acceptor.clone().serve(socket, Instant::now()));
                }
            }
        });
        tenant
    }

    pub fn url(&self) -> String {
        format!("ws://{}", self.address)
    }

    pub async fn connected(&self) -> Link {
        let mut link = self.link.subscribe();
        in_time("a hello", link.wait_for(Option::is_some))
            .await
            .unwrap()
            .clone()
            .unwrap()
    }

    pub fn cut(&self) {
        self.state.lock().connections = JoinSet::new();
        self.link.send_replace(None);
    }

    pub fn set_down(&self, is_down: bool) {
        self.state.lock().is_down = is_down;
        self.cut();
    }

    pub fn counts<T>(&self, with: impl FnOnce(&mut Counts) -> T) -> T {
        with(&mut self.state.lock().counts)
    }

    /// Gives a new turn id, and the progress of the turn that will bear it.
    pub fn expect_turn(&self) -> (String, watch::Receiver<Progress>) {
        let (sender, progress) = watch::channel(Progress::default());
        let mut state = self.state.lock();
        let id = state.fresh_id();
        state.turns.insert(id.clone(), sender);
        (id, progress)
    }

    pub async fn call(&self, method: &str, params: Value) -> Value {
        let (link, (reply, replied)) = (self.connected().await, oneshot::channel());
        let id = self.state.lock().fresh_id();
        let _ = link.frames.send(format!(
            r#"{{"jsonrpc":"2.0","id":{id},"method":"{method}","params":{params}}}"#
        ));
        self.state.lock().calls.insert(id, reply);
        let reply = in_time(method, replied).await.unwrap();
        assert!(reply.get("code").is_none(), "{method} failed: {reply}");
        reply
    }

    async fn serve(self, socket: TcpStream, dialled: Instant) {
        socket.set_nodelay(true).unwrap();
        let Ok(socket) = tokio_tungstenite::accept_async(socket).await else {
            return;
        };
        let (mut sink, mut stream) = socket.split();
        let (frames, mut outgoing) = mpsc::unbounded_channel::<String>();
        let write = async {
            let mut batch = Vec::new();
            while outgoing.recv_many(&mut batch, 1024).await > 0 {
                for frame in batch.drain(..) {
                    let _ = sink.feed(frame.into()).await;
                }
                let _ = sink.flush().await;
            }
        };
        let read = async {
            while let Some(Ok(message)) = stream.next().await {
                if !message.is_text() {
                    continue;
                }
                let frame: Frame = serde_json::from_str(message.to_text().unwrap()).unwrap();
                let is_hello = frame.method == Some("connect.hello");
                if let Some(answer) = self.state.lock().receive(frame) {
                    let _ = frames.send(answer);
                }
                if is_hello {
                    self.link.send_replace(Some(Link {
                        dialled,
                        greeted: Instant::now(),
                        frames: frames.clone(),
                    }));
                }
            }
        };
        tokio::select! { () = write => {}, () = read => {} }
    }
}

impl State {
    fn fresh_id(&mut self) -> String {
        self.last_id += 1;
        self.last_id.to_string()
    }

    /// Gives the frame to answer with, if any.
    fn receive(&mut self, frame: Frame) -> Option<String> {
        match frame.method {
            Some("stream.event") => {
                let Params {
                    session_id, seq, ..
                } = frame.params;
                self.count(&frame.params);
                Some(format!(
                    r#"{{"jsonrpc":"2.0","method":"stream.ack","params":{{"sessionId":"{session_id}","lastSeq":{seq}}}}}"#
                ))
            }
            Some("connect.hello") => {
                let welcome = json!({"protocolVersion": "0.1.0", "tenantId": "bench", "at": jiff::Timestamp::now()});
                Some(json!({"jsonrpc": "2.0", "id": frame.id, "result": welcome}).to_string())
            }
            Some(_) => None,
            None => {
                let _ = self
                    .calls
                    .remove(frame.id?.get())?
                    .send(frame.result.or(frame.error)?);
                None
            }
        }
    }

    fn count(&mut self, event: &Params) {
        let next = self.next_seq.entry(event.session_id.into()).or_default();
        if event.seq < *next {
            return;
        }
        self.counts.events += 1;
        self.counts.gaps += usize::from(event.seq > *next);
        *next = event.seq + 1;
        if let (Some(delays), Some(args)) = (&mut self.counts.delays, &event.args) {
            delays.push(
                UNIX_EPOCH
                    .elapsed()
                    .unwrap()
                    .saturating_sub(Duration::from_nanos(args.ns)),
            );
        }
        if event.is_final {
            let progress = self
                .turns
                .remove(event.turn_id)
                .expect("a turn that was sent");
            progress
                .send_modify(|progress| progress.end = Some((Instant::now(), event.status.into())));
        } else if event.kind == "message" {
            self.turns[event.turn_id].send_if_modified(|progress| {
                let is_first = progress.first_text.is_none();
                progress.first_text.get_or_insert_with(Instant::now);
                is_first
            });
        }
    }
}
