//! The run that the session sees as its open turn.

use crate::agent::{Event, TurnOutcome};
use crate::protocol::stream::Usage;

#[derive(Default)]
pub struct Run {
    pub id: String,
    /// The text as the Gateway last gave it.
    text: String,
    /// How much of that came before the last tool call, and so stands whatever follows.
    settled: usize,
    in_message: bool,
    pub remark: Option<String>,
    pub open_tools: Vec<String>,
    pub usage: Option<Usage>,
    /// The output tokens that `usage` will show once it has caught up.
    pub produced: u64,
    /// The size of the last model call.
    pub context_used: Option<u64>,
    pub outcome: Option<TurnOutcome>,
}

impl Run {
    pub fn new(id: String) -> Self {
        Self {
            id,
            ..Self::default()
        }
    }

    /// The Gateway gives the whole text each time. It may rewrite it, and it drops what was
    /// said before a tool call, which our stream keeps.
    pub fn text(&mut self, whole: String) -> Vec<Event> {
        let mut events = Vec::new();
        if whole.is_empty() || self.text.trim_end() == whole {
            return events;
        }
        let mut known = self.text.len();
        if !whole.starts_with(&self.text) {
            events.extend(std::mem::take(&mut self.in_message).then_some(Event::Retract));
            if !whole.starts_with(&self.text[..self.settled]) {
                self.settled = 0;
            }
            known = self.settled;
        }
        let mut new = &whole[known..];
        if !self.in_message {
            // The session puts its own blank line between messages.
            new = new.trim_start_matches('\n');
            self.in_message = !new.is_empty();
            events.extend(self.in_message.then_some(Event::MessageStart));
        }
        events.extend((!new.is_empty()).then(|| Event::Text(new.into())));
        self.text = whole;
        events
    }

    /// Gives the event back, after whatever must come before it.
    pub fn show(&mut self, event: Event) -> Vec<Event> {
        let mut events = Vec::new();
        match &event {
            Event::ToolCall { id, .. } => {
                events = self.rest_of_remark();
                (self.settled, self.in_message) = (self.text.len(), false);
                self.open_tools.push(id.clone());
            }
            Event::ToolResult { id, .. } => self.open_tools.retain(|open| open != id),
            _ => {}
        }
        events.push(event);
        events
    }

    fn rest_of_remark(&mut self) -> Vec<Event> {
        let Some(remark) = self.remark.take().filter(|remark| !remark.is_empty()) else {
            return Vec::new();
        };
        if !self.in_message {
            return vec![Event::MessageStart, Event::Text(remark)];
        }
        let shown: Vec<_> = self.text[self.settled..].split_whitespace().collect();
        let rest = remark.strip_prefix(&shown.join(" "));
        let rest = rest.filter(|rest| !rest.is_empty());
        rest.map(|rest| Event::Text(rest.into()))
            .into_iter()
            .collect()
    }

    pub fn count(&mut self, call: Usage) {
        let size = call.input_tokens.saturating_add(call.output_tokens);
        if size == 0 {
            return;
        }
        self.context_used = Some(size);
        self.usage = Some(self.usage.map_or(call, |sum| sum + call));
    }

    pub fn is_counted(&self) -> bool {
        self.usage.map_or(0, |usage| usage.output_tokens) >= self.produced
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The messages that the session ends up with. `None` stands for a tool call.
    fn messages(steps: &[Option<&str>]) -> Vec<String> {
        let (mut run, mut messages) = (Run::default(), Vec::<String>::new());
        for step in steps {
            let Some(whole) = step else {
                run.show(Event::ToolCall {
                    id: String::new(),
                    name: String::new(),
                    args: serde_json::Value::Null,
                });
                continue;
            };
            for event in run.text((*whole).into()) {
                match event {
                    Event::MessageStart => messages.push(String::new()),
                    Event::Text(text) => messages.last_mut().unwrap().push_str(&text),
                    _ => drop(messages.pop()),
                }
            }
        }
        messages
    }

    #[test]
    fn text_before_a_tool_call_stands_and_rewritten_text_does_not() {
        let expected = ["Looking.", "Voilà."];
        for steps in [
            [Some("Looking."), None, Some("Voi"), Some("Voilà.")],
            [Some("Looking."), None, Some("Oops"), Some("Voilà.")],
            [
                Some("Look"),
                Some("Looking."),
                None,
                Some("Looking.\n\nVoilà."),
            ],
            [
                Some("Looking."),
                None,
                Some("Looking.\n\né"),
                Some("Looking.\n\nVoilà."),
            ],
        ] {
            assert_eq!(messages(&steps), expected, "{steps:?}");
        }
    }
}
