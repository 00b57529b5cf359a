//! A client of the local API, as a script or a browser would use it.

use reqwest::{RequestBuilder, Response};

use crate::support::prelude::*;
use crate::support::rig::http_client;
use crate::support::schema::check_http;

/// A long stream repeats shapes that have been checked already.
const CHECKED_EVENTS: usize = 200;

/// A running daemon with no server, and a client for it.
pub async fn serving() -> (Rig, Api) {
    let mut rig = Rig::new();
    rig.start().await;
    let api = Api::of(&rig).await;
    (rig, api)
}

/// A plan whose steps make the fake agent do these things.
pub fn plan<const N: usize>(steps: [Vec<Step>; N]) -> Value {
    let step = |(index, steps): (usize, Vec<Step>)| json!({"index": index, "description": prompt(steps), "requiresApproval": true});
    json!({"goal": "Test", "reasoning": "Because", "steps": Vec::from_iter(steps.into_iter().enumerate().map(step))})
}

/// A planner's reply.
pub fn proposing(plan: &Value) -> Step {
    say(&format!("Here is the plan.\n```json\n{plan}\n```"))
}

/// One member of each item of a list.
pub fn each(list: &Value, member: &str) -> Value {
    list.as_array()
        .unwrap()
        .iter()
        .map(|item| item[member].clone())
        .collect()
}

#[derive(Clone)]
pub struct Api {
    pub url: String,
    pub token: String,
    http: reqwest::Client,
}

impl Api {
    pub fn at(url: &str, token: &str) -> Self {
        Self {
            url: url.into(),
            token: token.into(),
            http: http_client(),
        }
    }

    /// Waits until the daemon listens.
    pub async fn of(rig: &Rig) -> Self {
        let api = Self::at(&format!("http://{}", rig.http_address), HTTP_TOKEN);
        api.ready().await;
        api
    }

    pub async fn ready(&self) {
        eventually("the local API", async || {
            self.anonymous("GET", "/api/health").send().await.ok()
        })
        .await;
    }

    pub fn anonymous(&self, verb: &str, path: &str) -> RequestBuilder {
        self.http
            .request(verb.parse().unwrap(), format!("{}{path}", self.url))
    }

    pub fn request(&self, verb: &str, path: &str) -> RequestBuilder {
        self.anonymous(verb, path).bearer_auth(&self.token)
    }

    pub async fn get(&self, path: &str) -> Value {
        answer(self.request("GET", path), 200).await
    }

    /// `Value::Null` sends no body.
    pub async fn post(&self, path: &str, body: Value) -> Value {
        self.expect(200, "POST", path, body).await
    }

    pub async fn expect(&self, status: u16, verb: &str, path: &str, body: Value) -> Value {
        let request = self.request(verb, path);
        answer(
            if body.is_null() {
                request
            } else {
                request.json(&body)
            },
            status,
        )
        .await
    }

    /// Expects an error whose message holds `needle`.
    pub async fn refused(&self, status: u16, path: &str, body: Value, needle: &str) {
        let message = text(&self.expect(status, "POST", path, body).await["error"]);
        assert!(message.contains(needle), "{message:?} lacks {needle:?}");
    }

    /// Repeats a `GET` until its answer fits.
    pub async fn get_when(&self, path: &str, fits: impl Fn(&Value) -> bool) -> Value {
        eventually(path, async || Some(self.get(path).await).filter(&fits)).await
    }

    pub async fn ticket(&self, area: &str) -> String {
        text(
            &self
                .post(&format!("/api/{area}/stream-ticket"), Value::Null)
                .await["ticket"],
        )
    }

    /// Opens a stream as a browser does, with a ticket.
    pub async fn open(&self, area: &str, query: &str) -> Stream {
        let path = format!(
            "/api/{area}/stream?ticket={}&{query}",
            self.ticket(area).await
        );
        Stream::open(self.anonymous("GET", &path)).await
    }

    pub async fn chat(&self, steps: impl Into<Vec<Step>>) -> Value {
        self.chat_with(steps, json!({})).await
    }

    pub async fn chat_with(&self, steps: impl Into<Vec<Step>>, mut body: Value) -> Value {
        body["messages"] = json!([{"role": "user", "content": prompt(steps)}]);
        self.post("/api/ai/chat", body).await
    }

    pub async fn follow(&self, chat: &Value) -> Stream {
        self.open("ai", &format!("streamId={}", text(&chat["streamId"])))
            .await
    }

    pub async fn run(&self, body: Value) -> Run {
        let id = text(&self.post("/api/agent/run", body).await["runId"]);
        Run {
            path: format!("/api/agent/{id}"),
            id,
            api: self.clone(),
        }
    }

    /// A run of a ready plan.
    pub async fn run_plan(&self, plan: Value, config: Value) -> Run {
        self.run(json!({"goal": "Test", "workflow": plan, "config": config}))
            .await
    }

    pub async fn notified(&self, title: &str) -> Value {
        let find = |list: &Value| {
            list.as_array()
                .unwrap()
                .iter()
                .find(|item| item["title"] == title)
                .cloned()
        };
        eventually(title, async || find(&self.get("/api/notifications").await)).await
    }
}

/// The body of a response with this status. It must have the described shape.
pub async fn answer(request: RequestBuilder, status: u16) -> Value {
    let (http, request) = request.build_split();
    let request = request.unwrap();
    let verb = request.method().clone();
    let response = in_time("a response", http.execute(request)).await.unwrap();
    let (actual, url) = (response.status(), response.url().clone());
    let body = response.text().await.unwrap();
    assert_eq!(actual, status, "{url} gave {body:.400}");
    let body = if body.is_empty() {
        Value::Null
    } else {
        serde_json::from_str(&body).unwrap()
    };
    if status != 204 {
        check_http(verb.as_str(), url.path(), status, &body).unwrap();
    }
    if status >= 400 {
        assert!(
            body["success"] == false && body["error"].is_string(),
            "{body}"
        );
    }
    body
}

pub struct Run {
    pub id: String,
    pub path: String,
    api: Api,
}

impl Run {
    pub async fn stream(&self) -> Stream {
        self.api.open("agent", &format!("runId={}", self.id)).await
    }

    pub async fn report(&self) -> Value {
        self.api.get(&self.path).await
    }

    pub async fn reaches(&self, status: &str) -> Value {
        self.api
            .get_when(&self.path, |run| run["status"] == status)
            .await
    }

    pub async fn approve(&self, plan: Value) -> Value {
        self.api.post(&format!("{}/approve", self.path), plan).await
    }

    pub async fn cancel(&self) -> Value {
        self.api
            .post(&format!("{}/cancel", self.path), Value::Null)
            .await
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Event {
    pub name: String,
    pub id: Option<i64>,
    pub data: Value,
}

pub struct Stream {
    response: Response,
    unread: Vec<u8>,
    pub seen: Vec<Event>,
}

impl Stream {
    pub async fn open(request: RequestBuilder) -> Self {
        let response = in_time("a stream", request.send()).await.unwrap();
        assert_eq!(response.status(), 200);
        assert_eq!(response.headers()["content-type"], "text/event-stream");
        let mut stream = Self {
            response,
            unread: Vec::new(),
            seen: Vec::new(),
        };
        assert_eq!(stream.frame().await.unwrap(), ": connected");
        stream
    }

    /// The next event or comment, as text. A stream that is cut short fails the test.
    pub async fn frame(&mut self) -> Option<String> {
        loop {
            if let Some(end) = memchr::memmem::find(&self.unread, b"\n\n") {
                let frame = String::from_utf8(self.unread[..end].to_vec()).unwrap();
                self.unread.drain(..end + 2);
                return Some(frame);
            }
            self.unread
                .extend(in_time("a frame", self.response.chunk()).await.unwrap()?);
        }
    }

    pub async fn next(&mut self) -> Option<Event> {
        // One deadline for them all, or heartbeats would keep a failed test waiting for ever.
        let skip_comments = async {
            loop {
                let frame = self.frame().await?;
                if !frame.starts_with(':') {
                    return Some(frame);
                }
            }
        };
        let frame = in_time("an event", skip_comments).await?;
        let field = |name: &str| {
            let mut values = frame.lines().filter_map(|line| line.strip_prefix(name));
            values
                .next()
                .inspect(|_| assert_eq!(values.next(), None, "two {name} lines"))
        };
        let event = Event {
            name: field("event: ").unwrap().into(),
            id: field("id: ").map(|id| id.parse().unwrap()),
            data: serde_json::from_str(field("data: ").unwrap()).unwrap(),
        };
        if self.seen.len() < CHECKED_EVENTS {
            let described = json!({"event": event.name, "data": event.data});
            check_http("GET", self.response.url().path(), 200, &described).unwrap();
        }
        self.seen.push(event.clone());
        Some(event)
    }

    /// Reads up to the next event that fits, and gives its data.
    pub async fn until_where(&mut self, fits: impl Fn(&Event) -> bool) -> Value {
        while let Some(event) = self.next().await {
            if fits(&event) {
                return event.data;
            }
        }
        panic!("the stream ended early, with {:?}", self.seen.last());
    }

    pub async fn until(&mut self, name: &str) -> Value {
        self.until_where(|event| event.name == name).await
    }

    pub async fn approval(&mut self) -> Value {
        self.until_where(|event| event.data["phase"] == "approval_required")
            .await
    }

    /// Reads to the end, which must be an event of this name, and gives its data.
    pub async fn ends_with(&mut self, name: &str) -> Value {
        while self.next().await.is_some() {}
        let last = self.seen.last().expect("the stream had no event");
        assert_eq!(last.name, name, "{}", last.data);
        last.data.clone()
    }

    /// The names so far, with a run of equal ones counted once.
    pub fn outline(&self) -> String {
        let mut names: Vec<_> = self.seen.iter().map(|event| event.name.as_str()).collect();
        names.dedup();
        names.join(" ")
    }

    pub fn all(&self, name: &str) -> Vec<Value> {
        self.seen
            .iter()
            .filter(|event| event.name == name)
            .map(|event| event.data.clone())
            .collect()
    }

    /// The `text` of these events so far, joined.
    pub fn joined(&self, name: &str) -> String {
        self.all(name)
            .iter()
            .map(|data| text(&data["text"]))
            .collect()
    }
}
