//! `/api/render`: Markdown and diffs as trees of elements, which the console builds node by node.
//! A tree is not HTML, so no text in it can become markup.

mod diff;
mod markdown;

use axum::Json;
use serde::{Deserialize, Serialize};
use serde_json::value::{RawValue, to_raw_value};
use tokio::sync::Semaphore;

use super::error::Reply;
use super::extract::Body;
use crate::protocol::Error;

const MAX_SOURCES: usize = 1000;
const MAX_REQUEST_BYTES: usize = 4 << 20;
/// A longer text is given back as it is. Dense markup makes a tree many times its size.
const MAX_MARKDOWN_BYTES: usize = 256 << 10;

/// Rendering can wait, so it never takes more than this many threads from the agents.
static THREADS: Semaphore = Semaphore::const_new(2);

#[derive(Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Request {
    sources: Vec<Source>,
}

#[derive(Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
struct Source {
    kind: Kind,
    text: String,
    /// What the `text` of an edit replaces.
    #[serde(default)]
    old: String,
}

#[derive(Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
enum Kind {
    Markdown,
    Diff,
    Edit,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Rendered {
    trees: Vec<Vec<Node>>,
}

#[derive(Debug, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(untagged)]
enum Node {
    Text(String),
    Element(Element),
}

#[derive(Debug, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
struct Element {
    tag: &'static str,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    attributes: Vec<(&'static str, String)>,
    children: Vec<Node>,
}

impl Element {
    fn new(tag: &'static str) -> Self {
        Self {
            tag,
            attributes: Vec::new(),
            children: Vec::new(),
        }
    }

    fn with(mut self, name: &'static str, value: impl ToString) -> Self {
        self.attributes.push((name, value.to_string()));
        self
    }

    fn holding(mut self, text: &str) -> Self {
        self.write(text);
        self
    }

    fn write(&mut self, text: &str) {
        match self.children.last_mut() {
            Some(Node::Text(last)) => last.push_str(text),
            _ => self.children.push(Node::Text(text.into())),
        }
    }

    fn add(&mut self, child: Self) {
        self.children.push(Node::Element(child));
    }
}

pub async fn render(Body(Request { sources }): Body<Request>) -> Reply<Box<RawValue>> {
    let bytes: usize = sources.iter().map(|it| it.text.len() + it.old.len()).sum();
    if sources.len() > MAX_SOURCES || bytes > MAX_REQUEST_BYTES {
        let mebibytes = MAX_REQUEST_BYTES >> 20;
        let why = format!("sources: at most {MAX_SOURCES}, and {mebibytes} MiB in all");
        return Err(Error::invalid(why).into());
    }
    let _thread = THREADS.acquire().await;
    let work = move || {
        let trees = sources.iter().map(tree).collect();
        to_raw_value(&Rendered { trees })
    };
    let rendered = tokio::task::spawn_blocking(work).await;
    Ok(Json(rendered.map_err(Error::from)?.map_err(Error::from)?))
}

fn tree(Source { kind, text, old }: &Source) -> Vec<Node> {
    match kind {
        Kind::Markdown if text.len() <= MAX_MARKDOWN_BYTES => markdown::render(text),
        Kind::Markdown => {
            let plain = Element::new("p").with("class", "plain").holding(text);
            vec![Node::Element(plain)]
        }
        Kind::Diff => diff::render(text),
        Kind::Edit => diff::render_edit(old, text),
    }
}
