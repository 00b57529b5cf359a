//! Turns ACP's patchwork of updates into one `ToolCall` and one `ToolResult` for each call.

use std::collections::VecDeque;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::profile::Profile;
use super::wire::ToolCall;
use crate::agent::adapters::patch;
use crate::agent::{Effect, Event, FileChange, FileEdit, ToolRequest};
use crate::sys::rpc;

/// Past this, the oldest call counts as failed.
const MAX_OPEN_CALLS: usize = 256;
/// A late update of one of these is not taken for a new call.
const REMEMBERED_ENDED_CALLS: usize = 32;

#[derive(Serialize, Deserialize)]
struct Open {
    id: String,
    name: String,
    /// The `ToolCall` so far. As text, its depth cannot make the stored state too deep to parse.
    json: String,
    announced: bool,
    refused: bool,
}

impl Open {
    fn call(&self) -> ToolCall {
        serde_json::from_str(&self.json).unwrap_or_default()
    }

    fn announce(&mut self) -> Option<Event> {
        (!std::mem::replace(&mut self.announced, true)).then(|| Event::ToolCall {
            id: self.id.clone(),
            name: self.name.clone(),
            args: arguments(&self.call()),
        })
    }
}

/// The calls of one turn.
#[derive(Default, Serialize, Deserialize)]
pub struct Tools {
    open: Vec<Open>,
    ended: VecDeque<String>,
}

impl Tools {
    pub fn any_open(&self) -> bool {
        !self.open.is_empty()
    }

    pub fn update(&mut self, profile: &dyn Profile, update: ToolCall, events: &mut Vec<Event>) {
        if self.ended.contains(&update.tool_call_id) {
            return;
        }
        let is_new = self.position(&update.tool_call_id).is_none();
        let (at, call) = self.merge(profile, update, events);
        match call.status.as_deref() {
            Some("completed") => self.close(at, true, output(&call), events),
            Some("failed") => self.close(at, false, output(&call), events),
            // The model may still be writing the arguments.
            Some("pending") if is_new => {}
            _ => events.extend(self.open[at].announce()),
        }
    }

    /// Describes a call that needs permission, and announces it if that is still due.
    pub fn ask(
        &mut self,
        profile: &dyn Profile,
        asked: ToolCall,
        events: &mut Vec<Event>,
    ) -> ToolRequest {
        let (at, call) = if profile.quirks().asks_under_other_ids {
            let same_kind = |open: &Open| open.call().kind == asked.kind;
            (self.open.iter().rposition(same_kind), asked)
        } else {
            let (at, call) = self.merge(profile, asked, events);
            (Some(at), call)
        };
        let mut open = at.map(|at| &mut self.open[at]);
        events.extend(open.as_mut().and_then(|open| open.announce()));
        let args = arguments(&call);
        let effect = match call.kind.as_deref().unwrap_or_default() {
            "execute" => command(&call).map_or(Effect::Other, Effect::Command),
            "edit" | "delete" | "move" => Effect::FileWrite(path(&call)),
            "fetch" => Effect::Network(args["url"].as_str().map(String::from)),
            "read" | "search" => Effect::Read(path(&call)),
            _ => Effect::Other,
        };
        ToolRequest {
            tool: (open.as_ref()).map_or_else(|| name(profile, &call), |it| it.name.clone()),
            call_id: open.map(|open| open.id.clone()),
            effect,
            args,
            edits: edits(&call).unwrap_or_default(),
        }
    }

    pub fn refuse(&mut self, id: &str) {
        if let Some(at) = self.position(id) {
            self.open[at].refused = true;
        }
    }

    /// Ends the calls whose end the agent did not report.
    pub fn close_all(&mut self, went_well: bool, events: &mut Vec<Event>) {
        while let Some(open) = self.open.first() {
            self.close(0, went_well && !open.refused, Value::Null, events);
        }
    }

    fn close(&mut self, at: usize, ok: bool, output: Value, events: &mut Vec<Event>) {
        let mut open = self.open.remove(at);
        events.extend(open.announce());
        let id = open.id;
        self.ended.push_front(id.clone());
        self.ended.truncate(REMEMBERED_ENDED_CALLS);
        events.push(Event::ToolResult { id, ok, output });
    }

    fn position(&self, id: &str) -> Option<usize> {
        self.open.iter().position(|open| open.id == id)
    }

    fn merge(
        &mut self,
        profile: &dyn Profile,
        update: ToolCall,
        events: &mut Vec<Event>,
    ) -> (usize, ToolCall) {
        if let Some(at) = self.position(&update.tool_call_id) {
            let call = self.open[at].call().updated(update);
            self.open[at].json = rpc::to_json(&call);
            return (at, call);
        }
        if self.open.len() >= MAX_OPEN_CALLS {
            self.close(0, false, Value::Null, events);
        }
        self.open.push(Open {
            id: update.tool_call_id.clone(),
            name: name(profile, &update),
            json: rpc::to_json(&update),
            announced: false,
            refused: false,
        });
        (self.open.len() - 1, update)
    }
}

fn name(profile: &dyn Profile, call: &ToolCall) -> String {
    let name = call.name.as_deref().or(profile.tool_name(call));
    let name = name.or(call.kind.as_deref()).or(call.title.as_deref());
    name.unwrap_or("tool").trim().into()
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

/// None unless the call says how each of its files changes.
fn edits(call: &ToolCall) -> Option<Vec<FileEdit>> {
    let is_described = |place: &Value| diffs(call).any(|diff| diff["path"] == place["path"]);
    if call.kind.as_deref() != Some("edit") || !call.locations.iter().flatten().all(is_described) {
        return None;
    }
    let mut edits = Vec::new();
    for diff in diffs(call) {
        let (path, new) = (diff["path"].as_str()?.into(), diff["newText"].as_str()?);
        // Hermes gives a patch of several files as the new text of one.
        if call
            .raw_input
            .as_ref()
            .is_some_and(|it| it["arguments"]["mode"] == "patch")
        {
            return new
                .trim_start()
                .starts_with(patch::BEGIN)
                .then(|| patch::edits(new));
        }
        let change = match diff["oldText"].as_str().unwrap_or_default() {
            "" => FileChange::Write(new.into()),
            old => FileChange::Replace {
                old: old.into(),
                new: new.into(),
                everywhere: false,
            },
        };
        edits.push(FileEdit { path, change });
    }
    Some(edits)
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

    use super::super::kind::Kind;
    use super::*;

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn each_call_is_announced_once_and_then_ends_once(
            steps in prop::collection::vec((0..3u8, 0..5usize), 0..20),
        ) {
            let statuses = ["pending", "in_progress", "completed", "failed"];
            let mut tools = Tools::default();
            let mut events = Vec::new();
            for (id, status) in &steps {
                tools.update(Kind::Generic.profile(), ToolCall {
                    tool_call_id: id.to_string(),
                    status: statuses.get(*status).copied().map(String::from),
                    ..ToolCall::default()
                }, &mut events);
            }
            tools.close_all(true, &mut events);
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
