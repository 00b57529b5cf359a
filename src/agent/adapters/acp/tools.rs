//! Turns ACP's patchwork of updates into one `ToolCall` and one `ToolResult` for each call.

use std::collections::HashSet;

use serde_json::{Map, Value};

use super::Profile;
use super::wire::ToolCall;
use crate::agent::{Effect, Event, ToolRequest};

struct Open {
    name: String,
    call: ToolCall,
    announced: bool,
    refused: bool,
}

impl Open {
    fn announce(&mut self) -> Option<Event> {
        (!std::mem::replace(&mut self.announced, true)).then(|| Event::ToolCall {
            id: self.call.tool_call_id.clone(),
            name: self.name.clone(),
            args: arguments(&self.call),
        })
    }

    fn close(mut self, ok: bool, output: Value) -> impl Iterator<Item = Event> {
        let announcement = self.announce();
        let id = self.call.tool_call_id;
        announcement
            .into_iter()
            .chain([Event::ToolResult { id, ok, output }])
    }
}

/// The calls of one turn.
pub struct Tools {
    profile: Profile,
    open: Vec<Open>,
    closed: HashSet<String>,
}

impl Tools {
    pub fn new(profile: Profile) -> Self {
        Self {
            profile,
            open: Vec::new(),
            closed: HashSet::new(),
        }
    }

    pub fn any_open(&self) -> bool {
        !self.open.is_empty()
    }

    pub fn update(&mut self, update: ToolCall) -> Vec<Event> {
        if self.closed.contains(&update.tool_call_id) {
            return Vec::new();
        }
        let is_news = self.position(&update.tool_call_id).is_none();
        let at = self.merge(update);
        let ok = match self.open[at].call.status.as_deref() {
            Some("completed") => true,
            Some("failed") => false,
            // The model may still be writing the arguments.
            Some("pending") if is_news => return Vec::new(),
            _ => return self.open[at].announce().into_iter().collect(),
        };
        let open = self.open.remove(at);
        self.closed.insert(open.call.tool_call_id.clone());
        let output = output(&open.call);
        open.close(ok, output).collect()
    }

    /// The request for a call that needs permission, and its announcement if that is still due.
    pub fn ask(&mut self, asked: ToolCall) -> (Option<Event>, ToolRequest) {
        let (at, call) = if self.profile == Profile::Hermes {
            // Its requests have ids of their own, and follow the call that they are about.
            let same_kind = |open: &Open| open.call.kind == asked.kind;
            (self.open.iter().rposition(same_kind), asked)
        } else {
            let at = self.merge(asked);
            (Some(at), self.open[at].call.clone())
        };
        let mut open = at.map(|at| &mut self.open[at]);
        let announcement = open.as_mut().and_then(|open| open.announce());
        let args = arguments(&call);
        let named = |key: &str| args[key].as_str().map(String::from);
        let effect = match call.kind.as_deref().unwrap_or_default() {
            "execute" => command(&call).map_or(Effect::Other, Effect::Command),
            "edit" | "delete" | "move" => Effect::FileWrite(path(&call)),
            "fetch" => Effect::Network(named("url")),
            "read" | "search" => Effect::Read(path(&call)),
            _ => Effect::Other,
        };
        let request = ToolRequest {
            tool: (open.as_ref())
                .map_or_else(|| self.profile.tool_name(&call), |it| it.name.clone()),
            call_id: open.map(|open| open.call.tool_call_id.clone()),
            effect,
            args,
        };
        (announcement, request)
    }

    pub fn refuse(&mut self, id: &str) {
        if let Some(at) = self.position(id) {
            self.open[at].refused = true;
        }
    }

    /// Ends the calls whose end the agent did not report.
    pub fn close_all(&mut self, went_well: bool) -> Vec<Event> {
        let ids = self.open.iter().map(|open| open.call.tool_call_id.clone());
        self.closed.extend(ids);
        let close = |open: Open| {
            let ok = went_well && !open.refused;
            open.close(ok, Value::Null)
        };
        self.open.drain(..).flat_map(close).collect()
    }

    fn position(&self, id: &str) -> Option<usize> {
        self.open.iter().position(|it| it.call.tool_call_id == id)
    }

    fn merge(&mut self, update: ToolCall) -> usize {
        if let Some(at) = self.position(&update.tool_call_id) {
            let call = &mut self.open[at].call;
            *call = std::mem::take(call).updated(update);
            return at;
        }
        self.open.push(Open {
            name: self.profile.tool_name(&update),
            call: update,
            announced: false,
            refused: false,
        });
        self.open.len() - 1
    }
}

/// The call's own arguments, or else what its description gives away.
fn arguments(call: &ToolCall) -> Value {
    if let Some(given) = &call.raw_input {
        return given.clone();
    }
    let title = call.title.as_deref().unwrap_or_default();
    let (key, subject) = match call.kind.as_deref() {
        Some("execute") => ("command", command(call)),
        Some("fetch") => {
            let mut words = title.split([' ', '\n', '"']);
            let url = words.find(|word| word.starts_with("http") && word.contains("://"));
            ("url", url.map(String::from))
        }
        _ => ("path", path(call)),
    };
    let mut args = Map::new();
    args.extend(subject.map(|subject| (key.into(), subject.into())));
    if key != "command" {
        args.insert("title".into(), title.into());
    }
    let diffs: Vec<_> = diffs(call).cloned().collect();
    args.extend((!diffs.is_empty()).then(|| ("changes".into(), diffs.into())));
    args.into()
}

fn command(call: &ToolCall) -> Option<String> {
    match call.raw_input.as_ref().map(|input| &input["command"]) {
        Some(Value::String(command)) => Some(command.clone()),
        Some(words @ Value::Array(_)) => Some(words.to_string()),
        // Hermes shortens its title, and shows the command after a shell prompt. Gemini's
        // title is the command.
        _ => (texts(call).find_map(|text| text.strip_prefix("$ ")))
            .or(call.title.as_deref())
            .map(String::from),
    }
}

fn path(call: &ToolCall) -> Option<String> {
    let mut places = call.locations.iter().flatten().chain(diffs(call));
    places.find_map(|place| place["path"].as_str().map(String::from))
}

fn diffs(call: &ToolCall) -> impl Iterator<Item = &Value> {
    let content = call.content.iter().flatten();
    content.filter(|item| item["type"] == "diff")
}

fn texts(call: &ToolCall) -> impl Iterator<Item = &str> {
    let content = call.content.iter().flatten();
    content.filter_map(|item| item["content"]["text"].as_str())
}

fn output(call: &ToolCall) -> Value {
    let texts: Vec<_> = texts(call).collect();
    if texts.is_empty() {
        let content = || call.content.clone().map(Value::from);
        call.raw_output.clone().or_else(content).unwrap_or_default()
    } else {
        texts.join("\n").into()
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn each_call_is_announced_once_and_then_ends_once(
            steps in prop::collection::vec((0..3u8, 0..5usize), 0..20),
        ) {
            let statuses = ["pending", "in_progress", "completed", "failed"];
            let mut tools = Tools::new(Profile::Generic);
            let mut events = Vec::new();
            for (id, status) in &steps {
                events.extend(tools.update(ToolCall {
                    tool_call_id: id.to_string(),
                    status: statuses.get(*status).copied().map(String::from),
                    ..ToolCall::default()
                }));
            }
            events.extend(tools.close_all(true));
            for (wanted, _) in steps {
                let story: Vec<_> = events.iter().filter_map(|event| match event {
                    Event::ToolCall { id, .. } if *id == wanted.to_string() => Some("call"),
                    Event::ToolResult { id, .. } if *id == wanted.to_string() => Some("result"),
                    _ => None,
                }).collect();
                prop_assert_eq!(story, ["call", "result"]);
            }
        }
    }
}
