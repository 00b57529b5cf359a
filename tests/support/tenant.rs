//! A tenant server on loopback that records what the device sends and misbehaves on demand.

use std::collections::HashMap;
use std::net::SocketAddr;
use std::sync::{Arc, LazyLock};

use futures_util::{SinkExt, StreamExt};
use parking_lot::Mutex;
use serde_json::{Value, json};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::{mpsc, oneshot, watch};
use tokio::task::JoinSet;
use tokio_tungstenite::tungstenite::Message;

use super::record::{Record, Request};
use super::schema::WIRE;
use super::wait::{in_time, until, until_some};

/// The published Python SDK closes the link on a larger message.
const MAX_FRAME_BYTES: usize = 1 << 20;

/// Floods and long lists repeat shapes that have been checked against the schema already.
const CHECKED_SEQS: u64 = 100;
const CHECKED_FRAME_BYTES: usize = 64 << 10;

/// What a handler does with a request from the device.
pub enum Answer {
    Result(Value),
    Error(Value),
    /// Leaves it open, for [`Tenant::answer`].
    Silence,
}

#[derive(Debug, Default)]
pub struct RpcError {
    /// 0 when the link was lost before any reply.
    pub code: i64,
    pub app_code: String,
    pub message: String,
    pub data: Value,
}

type Handler = Arc<dyn Fn(&Value) -> Answer + Send + Sync>;

struct Call {
    method: String,
    reply: oneshot::Sender<Value>,
    is_first_send: bool,
}

#[derive(Clone)]
struct Link {
    frames: mpsc::UnboundedSender<Message>,
    reading: watch::Sender<bool>,
}

#[derive(Default)]
struct State {
    record: Record,
    handlers: HashMap<String, Handler>,
    /// The newest connection that said hello.
    link: Option<Link>,
    connections: JoinSet<()>,
    dials: usize,
    calls: HashMap<u64, Call>,
    last_id: u64,
    down: bool,
    withholds_acks: bool,
    reports_acked_seqs: bool,
}

/// By default it behaves like the published SDKs: it acks each event, and its welcome has no
/// `ackedSeqs`. Requests without a handler get no answer.
#[derive(Clone)]
pub struct Tenant {
    pub name: String,
    pub address: SocketAddr,
    state: Arc<Mutex<State>>,
}

impl Tenant {
    /// `name` is also the welcome's `tenantId`. Most tests want `Rig::add_tenant`.
    pub async fn listen(name: &str) -> Self {
        // Compiled now, while no link waits for it.
        LazyLock::force(&WIRE);
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let tenant = Self {
            name: name.into(),
            address: listener.local_addr().unwrap(),
            state: Arc::default(),
        };
        let acceptor = tenant.clone();
        tokio::spawn(async move {
            while let Ok((socket, _)) = listener.accept().await {
                let mut state = acceptor.state.lock();
                state.dials += 1;
                if !state.down {
                    state.connections.spawn(acceptor.clone().serve(socket));
                }
            }
        });
        tenant
    }

    pub fn url(&self) -> String {
        format!("ws://{}", self.address)
    }

    // Calling the device

    /// Calls a method that must succeed.
    pub async fn call(&self, method: &str, params: Value) -> Value {
        let reply = self.try_call(method, params).await;
        reply.unwrap_or_else(|error| panic!("{method} failed: {error:?}"))
    }

    /// Calls a method that must fail with this `appCode`.
    pub async fn refused(&self, app_code: &str, method: &str, params: Value) -> RpcError {
        match self.try_call(method, params).await {
            Err(error) if error.app_code == app_code && error.code != -32601 => error,
            other => panic!("{method} should fail with {app_code}, but gave {other:?}"),
        }
    }

    pub async fn try_call(&self, method: &str, params: Value) -> Result<Value, RpcError> {
        let (reply, replied) = oneshot::channel();
        {
            let mut state = self.state.lock();
            state.last_id += 1;
            let (id, is_first_send) = (
                state.last_id,
                method == "session.send" && params["clientRequestId"].is_null(),
            );
            if let Some(link) = &state.link {
                link.send(json!({"id": id, "method": method, "params": params}));
                state.calls.insert(
                    id,
                    Call {
                        method: method.into(),
                        reply,
                        is_first_send,
                    },
                );
            } else {
                drop(reply);
            }
        }
        let Ok(mut reply) = in_time(&format!("the reply to {method}"), replied).await else {
            return Err(RpcError {
                message: "the link is down".into(),
                ..RpcError::default()
            });
        };
        let Some(error) = reply.get("error") else {
            return Ok(reply["result"].take());
        };
        Err(RpcError {
            code: error["code"].as_i64().unwrap(),
            app_code: error["data"]["appCode"].as_str().unwrap_or_default().into(),
            message: error["message"].as_str().unwrap().into(),
            data: error["data"].clone(),
        })
    }

    pub fn notify(&self, method: &str, params: Value) {
        self.link()
            .send(json!({"method": method, "params": params}));
    }

    /// Sends a frame as it is, valid or not.
    pub fn send_frame(&self, frame: impl Into<Message>) {
        let _ = self.link().frames.send(frame.into());
    }

    // Hearing from the device

    /// Handles a request or notification. A handler for `connect.hello` replaces the welcome.
    pub fn on(&self, method: &str, handler: impl Fn(&Value) -> Answer + Send + Sync + 'static) {
        self.state
            .lock()
            .handlers
            .insert(method.into(), Arc::new(handler));
    }

    /// Answers a request that was left open.
    pub fn answer(&self, request: &Request, result: Value) {
        self.link()
            .send(json!({"id": request.id, "result": result}));
    }

    /// The params of each request or notification so far with this method.
    pub fn received(&self, method: &str) -> Vec<Value> {
        self.read(|record| {
            let matching = record
                .requests
                .iter()
                .filter(|request| request.method == method);
            matching.map(|request| request.params.clone()).collect()
        })
    }

    /// Waits for the request or notification with this method and index, counted from 0.
    pub async fn nth(&self, method: &str, index: usize) -> Request {
        let find = |record: &Record| {
            record
                .requests
                .iter()
                .filter(|request| request.method == method)
                .nth(index)
                .cloned()
        };
        until_some(&format!("{method} number {index}"), || self.read(find)).await
    }

    /// Waits for the first request or notification with this method whose params fit.
    pub async fn first_where(&self, method: &str, fits: impl Fn(&Value) -> bool) -> Request {
        let find = |record: &Record| {
            record
                .requests
                .iter()
                .find(|request| request.method == method && fits(&request.params))
                .cloned()
        };
        until_some(&format!("a fitting {method}"), || self.read(find)).await
    }

    pub fn read<T>(&self, look: impl FnOnce(&Record) -> T) -> T {
        look(&self.state.lock().record)
    }

    /// For a device that is restored from a backup: its turns may end again, and its seqs skip.
    pub fn expect_restore(&self) {
        let record = &mut self.state.lock().record;
        record.ends.clear();
        record.allows_gaps = true;
    }

    // The link and its faults

    pub fn is_connected(&self) -> bool {
        self.state.lock().link.is_some()
    }

    pub async fn connected(&self) {
        until(&format!("the device to connect to {}", self.name), || {
            self.is_connected()
        })
        .await;
    }

    /// How many TCP connections the device has opened.
    pub fn dials(&self) -> usize {
        self.state.lock().dials
    }

    /// Drops every connection with no closing handshake.
    pub fn cut(&self) {
        let mut state = self.state.lock();
        state.connections = JoinSet::new();
        state.link = None;
        state.calls.clear();
    }

    /// Cuts the link and waits for the next.
    pub async fn reconnect(&self) {
        self.cut();
        self.connected().await;
    }

    /// Cuts the link and hangs up on each dial, until [`Self::come_up`].
    pub fn go_down(&self) {
        self.state.lock().down = true;
        self.cut();
    }

    pub async fn come_up(&self) {
        self.state.lock().down = false;
        self.connected().await;
    }

    /// Whether the present connection is read. One that is not stays open, and answers no ping.
    pub fn set_reading(&self, reading: bool) {
        self.link().reading.send_replace(reading);
    }

    pub fn set_acking(&self, acking: bool) {
        self.state.lock().withholds_acks = !acking;
    }

    /// Makes each welcome list what has arrived, in `ackedSeqs`.
    pub fn report_acked_seqs(&self) {
        self.state.lock().reports_acked_seqs = true;
    }

    pub fn welcome(&self) -> Value {
        let mut welcome = json!({"protocolVersion": "0.1.0", "tenantId": self.name, "features": [], "at": jiff::Timestamp::now()});
        let state = self.state.lock();
        if state.reports_acked_seqs {
            let seen = state.record.events.iter().filter_map(|(session, events)| {
                Some(json!({"sessionId": session, "lastSeq": events.last()?["seq"]}))
            });
            welcome["ackedSeqs"] = seen.collect();
        }
        welcome
    }

    fn link(&self) -> Link {
        self.state
            .lock()
            .link
            .clone()
            .expect("the device is not connected")
    }

    async fn serve(self, socket: TcpStream) {
        let _ = socket.set_nodelay(true);
        let Ok(socket) = tokio_tungstenite::accept_async(socket).await else {
            return;
        };
        let (mut sink, mut stream) = socket.split();
        let (frames, mut outgoing) = mpsc::unbounded_channel();
        let (reading, mut is_reading) = watch::channel(true);
        let link = Link { frames, reading };
        let write = async {
            while let Some(frame) = outgoing.recv().await
                && sink.send(frame).await.is_ok()
            {}
            // What has arrived is still read after a write fails.
            std::future::pending().await
        };
        let read = async {
            loop {
                let paused = !*is_reading.borrow_and_update();
                tokio::select! {
                    biased;
                    _ = is_reading.changed() => {}
                    frame = stream.next(), if !paused => match frame {
                        Some(Ok(Message::Text(text))) => self.receive(&link, &text),
                        Some(Ok(Message::Ping(_))) => self.state.lock().record.pings += 1,
                        Some(Ok(Message::Close(_))) => self.state.lock().record.closes += 1,
                        Some(Ok(_)) => {}
                        Some(Err(_)) | None => return,
                    }
                }
            }
        };
        tokio::select! { () = write => {}, () = read => {} }
        let mut state = self.state.lock();
        if state
            .link
            .take_if(|newest| newest.frames.same_channel(&link.frames))
            .is_some()
        {
            state.calls.clear();
        }
    }

    fn receive(&self, link: &Link, frame: &str) {
        let mut message: Value = serde_json::from_str(frame).unwrap_or_default();
        let mut state = self.state.lock();
        state.record.largest_frame = state.record.largest_frame.max(frame.len());
        if frame.len() > MAX_FRAME_BYTES || message["jsonrpc"] != "2.0" {
            let violation = format!("a bad frame of {} bytes: {frame:.200}", frame.len());
            return state.record.violations.push(violation);
        }
        if frame.len() <= CHECKED_FRAME_BYTES
            && let Err(violation) = state.check_schema(&message)
        {
            state.record.violations.push(violation);
        }
        let Some(method) = message["method"].as_str().map(str::to_owned) else {
            return state.take_reply(message);
        };
        let params = message["params"].take();
        if method == "stream.event" {
            if !state.withholds_acks {
                let ack = json!({"sessionId": params["sessionId"], "lastSeq": params["seq"]});
                link.send(json!({"method": "stream.ack", "params": ack}));
            }
            return state.record.add_event(params);
        }
        let (id, is_hello) = (message["id"].take(), method == "connect.hello");
        let handler = state.handlers.get(&method).cloned();
        state.record.requests.push(Request {
            method,
            id: id.clone(),
            params: params.clone(),
        });
        if is_hello {
            state.link = Some(link.clone());
            state.calls.clear();
        }
        // A handler may use the tenant.
        drop(state);
        let answer = match handler {
            Some(handler) => handler(&params),
            None if is_hello => Answer::Result(self.welcome()),
            None => Answer::Silence,
        };
        match answer {
            Answer::Result(result) if !id.is_null() => {
                link.send(json!({"id": id, "result": result}))
            }
            Answer::Error(error) if !id.is_null() => link.send(json!({"id": id, "error": error})),
            _ => {}
        }
    }
}

impl State {
    fn check_schema(&self, message: &Value) -> Result<(), String> {
        let params = &message["params"];
        let call = message["id"].as_u64().and_then(|id| self.calls.get(&id));
        match (message["method"].as_str(), message.get("error"), call) {
            (Some(_), ..)
                if params["seq"].as_u64() > Some(CHECKED_SEQS) && params["final"] != true =>
            {
                Ok(())
            }
            (Some(method), ..) => WIRE.check(&format!("{method} params"), params),
            (None, Some(error), _) => WIRE.check("error", error),
            (None, None, Some(call)) => {
                WIRE.check(&format!("{} result", call.method), &message["result"])
            }
            (None, None, None) => Ok(()),
        }
    }

    fn take_reply(&mut self, reply: Value) {
        let Some(call) = reply["id"].as_u64().and_then(|id| self.calls.remove(&id)) else {
            let id = reply["id"].as_str().unwrap_or_default().into();
            self.record
                .deliveries_before
                .insert(id, self.record.deliveries);
            return self.record.stray_replies.push(reply);
        };
        if call.is_first_send {
            self.record.check_accepted(&reply["result"]);
        }
        let _ = call.reply.send(reply);
    }
}

impl Link {
    fn send(&self, mut message: Value) {
        message["jsonrpc"] = "2.0".into();
        // A frame for a lost connection is lost with it.
        let _ = self.frames.send(message.to_string().into());
    }
}
