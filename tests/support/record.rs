//! What a tenant has received, checked against the rules of the stream as it arrives.

use std::collections::HashMap;

use serde_json::Value;

use super::session::text;

/// A request or notification from the device.
#[derive(Clone, Debug)]
pub struct Request {
    pub method: String,
    /// Null in a notification.
    pub id: Value,
    pub params: Value,
}

#[derive(Default)]
pub struct Record {
    /// Everything but `stream.event`, in order.
    pub requests: Vec<Request>,
    /// Replies that match no call, such as those to malformed frames.
    pub stray_replies: Vec<Value>,
    /// Each session's events, in the order of their seqs.
    pub events: HashMap<String, Vec<Value>>,
    /// Terminal events, by session and turn.
    pub ends: HashMap<(String, String), Value>,
    /// The count of `stream.event` frames, repeats included.
    pub deliveries: usize,
    /// That count when a turn ended or a stray reply came, by its id.
    pub deliveries_before: HashMap<String, usize>,
    pub pings: usize,
    pub closes: usize,
    pub largest_frame: usize,
    pub violations: Vec<String>,
    /// The device was restored from a backup, so its seqs skip ahead.
    pub allows_gaps: bool,
}

impl Record {
    pub fn add_event(&mut self, event: Value) {
        self.deliveries += 1;
        if let Err(violation) = self.check_and_keep(event) {
            self.violations.push(violation);
        }
    }

    fn check_and_keep(&mut self, event: Value) -> Result<(), String> {
        let (session, turn) = (text(&event["sessionId"]), text(&event["turnId"]));
        let seq = event["seq"].as_u64().ok_or("an event has no seq")? as usize;
        let events = self.events.entry(session.clone()).or_default();
        match events
            .binary_search_by_key(&event["seq"].as_u64(), |known| known["seq"].as_u64())
            .ok()
            .map(|at| &events[at])
        {
            Some(earlier) if *earlier == event => return Ok(()),
            Some(earlier) => {
                return Err(format!("seq {seq} was used twice: {earlier} and {event}"));
            }
            None if seq != events.len() && !self.allows_gaps => {
                return Err(format!("{session}: seq {seq} came before {}", events.len()));
            }
            None => events.push(event.clone()),
        }
        let key = (session, turn);
        if self.ends.contains_key(&key) {
            return Err(format!("an event followed the end of its turn: {event}"));
        }
        if event["final"] == true {
            let has_status = event["status"].is_string();
            self.deliveries_before
                .insert(key.1.clone(), self.deliveries);
            self.ends.insert(key, event);
            if !has_status {
                return Err(format!("the terminal event at seq {seq} has no status"));
            }
        }
        Ok(())
    }

    /// The reply that accepts a send must come before the turn's first event.
    pub fn check_accepted(&mut self, reply: &Value) {
        let newest = reply["sessionId"]
            .as_str()
            .and_then(|session| self.events.get(session)?.last());
        if newest.is_some_and(|event| event["turnId"] == reply["turnId"]) {
            self.violations
                .push(format!("an event overtook the reply {reply}"));
        }
    }
}
