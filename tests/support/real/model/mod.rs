//! A model server that says what the test tells it to, in four providers' formats.
//!
//! A test hands over a list of replies and gets a [`Script`], which prints as a unique cue to
//! put in a prompt:
//!
//! ```ignore
//! let script = model.script([agent.shell("ls"), Reply::say("Done.")]);
//! session.send(&format!("List the files. {script}"));
//! ```
//!
//! Each request takes the next reply of the newest script whose cue it contains, so the server
//! never has to understand a conversation. A request that finds no reply, or that offers no
//! tools (a CLI's own call for a title or a summary), is answered with [`UNSCRIPTED`].

mod anthropic;
mod chat;
mod gemini;
mod reply;
mod responses;
mod script;

use std::convert::Infallible;
use std::sync::Arc;

use axum::body::Body;
use axum::extract::{DefaultBodyLimit, Path, State};
use axum::http::header::CONTENT_TYPE;
use axum::response::{AppendHeaders, IntoResponse, Response};
use axum::routing::{get, post};
use axum::{Json, Router};
use futures_util::{StreamExt, stream};
use serde_json::{Value, json};
use tokio::net::TcpListener;
use tokio_util::task::AbortOnDropHandle;

use crate::support::session::merged;
pub use reply::{Gate, Reply};
use script::Stage;
pub use script::{Request, Script};

pub const UNSCRIPTED: &str = "Nothing more to report.";
/// Every reply claims this usage.
pub const INPUT_TOKENS: u64 = 900;
pub const OUTPUT_TOKENS: u64 = 40;

pub struct ModelServer {
    url: String,
    stage: Arc<Stage>,
    _task: AbortOnDropHandle<()>,
}

impl ModelServer {
    pub async fn start() -> Self {
        let stage = Arc::new(Stage::default());
        let models = json!({"object": "list", "data": [{"id": "alpha"}, {"id": "beta"}]});
        let token_count = json!({"input_tokens": INPUT_TOKENS});
        let routes = Router::new()
            .route("/v1/models", get(Json(models)))
            .route("/v1/messages/count_tokens", post(Json(token_count)))
            .route("/v1/messages", post(named_in_body::<anthropic::Messages>))
            .route("/v1/responses", post(named_in_body::<responses::Responses>))
            .route("/v1/chat/completions", post(named_in_body::<chat::Chat>))
            .route("/v1beta/models/{call}", post(named_in_path))
            .layer(DefaultBodyLimit::disable())
            .with_state(stage.clone());
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let task = tokio::spawn(async { axum::serve(listener, routes).await.unwrap() });
        Self {
            url,
            stage,
            _task: AbortOnDropHandle::new(task),
        }
    }

    pub fn url(&self) -> &str {
        &self.url
    }

    pub fn script(&self, replies: impl IntoIterator<Item = Reply>) -> Script {
        self.stage.add(replies.into_iter().collect())
    }

    /// Every request so far, scripted or not.
    pub fn requests(&self) -> Vec<Request> {
        self.stage.requests()
    }
}

/// One provider's way to write a reply.
trait Format {
    /// Server-sent events, split at the point where a held reply waits.
    fn events(reply: &Reply, model: &str) -> (Vec<String>, Vec<String>);

    /// The body for a request that does not stream. Only the CLIs' own side calls make those.
    fn whole(text: &str, model: &str) -> Value;
}

async fn named_in_body<F: Format>(
    State(stage): State<Arc<Stage>>,
    Json(body): Json<Value>,
) -> Response {
    let model = body["model"].as_str().unwrap_or_default().to_owned();
    let streaming = body["stream"] == true;
    answer::<F>(stage.take(&model, body), &model, streaming)
}

async fn named_in_path(
    State(stage): State<Arc<Stage>>,
    Path(call): Path<String>,
    Json(body): Json<Value>,
) -> Response {
    let (model, action) = call.split_once(':').unwrap();
    if action == "countTokens" {
        return Json(json!({"totalTokens": INPUT_TOKENS})).into_response();
    }
    let streaming = action == "streamGenerateContent";
    answer::<gemini::Gemini>(stage.take(model, body), model, streaming)
}

fn answer<F: Format>(reply: Reply, model: &str, streaming: bool) -> Response {
    let headers = AppendHeaders(reply.headers.clone());
    if let Some(status) = reply.status {
        let error = json!({"type": "invalid_request_error", "code": status.as_u16(), "message": reply.text});
        let body = json!({"type": "error", "error": merged(error, reply.error)});
        return (status, headers, Json(body)).into_response();
    }
    if !streaming {
        return Json(F::whole(&reply.text, model)).into_response();
    }
    let (mut before, mut after) = F::events(&reply, model);
    if reply.is_delayed {
        after.splice(..0, before.drain(..));
    }
    let rest = stream::once(async move {
        if let Some(gate) = reply.gate {
            gate.opened().await;
        }
        stream::iter(after)
    });
    let events = stream::iter(before).chain(rest.flatten());
    let body = Body::from_stream(events.map(Ok::<_, Infallible>));
    ([(CONTENT_TYPE, "text/event-stream")], headers, body).into_response()
}

fn data_event(data: Value) -> String {
    format!("data: {data}\n\n")
}

/// An event whose name is repeated as the `type` of its data.
fn typed_event(name: &str, mut data: Value) -> String {
    data["type"] = json!(name);
    format!("event: {name}\n{}", data_event(data))
}

fn fresh_id(prefix: &str) -> String {
    format!("{prefix}_{}", uuid::Uuid::new_v4().simple())
}
