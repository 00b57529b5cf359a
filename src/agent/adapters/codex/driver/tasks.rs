//! Commands that go on after their turn, and how they are stopped.

use serde_json::{Value, json};

use super::{CodexDriver, Out, Pending, text};
use crate::agent::Event;
use crate::agent::adapters::MAX_TASKS;
use crate::protocol::owner::BackgroundTask;

impl CodexDriver {
    /// Reports what has changed of the work that outlives a turn.
    pub(super) fn report_background(&mut self, out: &mut Out) {
        let has_work = !self.running.is_empty() || !self.sub_agents.is_empty();
        if std::mem::replace(&mut self.has_background_work, has_work) != has_work {
            out.emit(Event::Background(has_work));
        }
        let left = self.running.iter().filter(|(_, call)| !call.in_turn);
        let tasks = left.take(MAX_TASKS).filter_map(|(id, call)| {
            let (task_id, description) = (id.clone(), call.command.clone()?);
            Some(BackgroundTask {
                task_id,
                description,
            })
        });
        let tasks: Vec<_> = tasks.collect();
        if self.tasks != tasks {
            self.tasks.clone_from(&tasks);
            out.emit(Event::Tasks(tasks));
        }
    }

    /// Only this list gives the id by which a command is stopped.
    pub(super) fn list_commands(&mut self, then: Pending, out: &mut Out) {
        let params = json!({"threadId": self.thread.id});
        self.call("thread/backgroundTerminals/list", params, then, out);
    }

    /// Stops the command of one item, or else those of the turn. Those of earlier turns, such as
    /// a server, may stay.
    pub(super) fn stop_commands(&mut self, listed: &Value, only: Option<String>, out: &mut Out) {
        for command in listed["data"].as_array().into_iter().flatten() {
            let item = text(&command["itemId"]);
            let is_of_turn = self.running.get(&item).is_some_and(|call| call.in_turn);
            if only.as_ref().map_or(is_of_turn, |only| *only == item) {
                let params = json!({"threadId": self.thread.id, "processId": command["processId"]});
                let method = "thread/backgroundTerminals/terminate";
                self.call(method, params, Pending::StopCommand, out);
            }
        }
    }
}
