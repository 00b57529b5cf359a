//! Work that lives only in the CLI's process, and would be lost if that were evicted.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use crate::agent::adapters::{MAX_TASKS, title};
use crate::protocol::owner::BackgroundTask;
use crate::protocol::stream::Source;

/// Reads the list of a `background_tasks_changed` message.
pub fn tasks(listed: &serde_json::Value) -> Vec<BackgroundTask> {
    let listed = listed.as_array().into_iter().flatten().take(MAX_TASKS);
    let tasks = listed.filter_map(|task| {
        Some(BackgroundTask {
            task_id: title(task["task_id"].as_str()?),
            description: title(task["description"].as_str().unwrap_or_default()),
        })
    });
    tasks.collect()
}

#[derive(Default, Serialize, Deserialize)]
pub struct Background {
    tasks: BTreeSet<String>,
    /// A task has ended, and the CLI will start a turn to tell the model.
    has_news: bool,
    jobs: BTreeMap<String, Job>,
    /// There is one wake-up at most: a new one replaces it.
    has_wakeup: bool,
    /// Calls that change a timer and have no result yet.
    calls: BTreeMap<String, TimerTool>,
}

#[derive(Serialize, Deserialize)]
enum TimerTool {
    CreateJob,
    DeleteJob,
    Wakeup,
}

/// What the timer tools return. Times are Unix milliseconds.
#[derive(Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Job {
    id: String,
    recurring: bool,
    #[serde(alias = "scheduledFor")]
    next_fire_at: f64,
}

impl Background {
    pub fn has_work(&self) -> bool {
        self.has_news || self.has_wakeup || !self.tasks.is_empty() || !self.jobs.is_empty()
    }

    pub fn task_started(&mut self, task: String) {
        self.tasks.insert(task);
    }

    pub fn task_ended(&mut self, task: &str, was_stopped: bool) {
        self.has_news |= self.tasks.remove(task) && !was_stopped;
    }

    /// Each request to the model carries whatever news there is.
    pub fn model_asked(&mut self) {
        self.has_news = false;
    }

    pub fn tool_called(&mut self, call: &str, tool: &str) {
        let tool = match tool {
            "CronCreate" => TimerTool::CreateJob,
            "CronDelete" => TimerTool::DeleteJob,
            "ScheduleWakeup" => TimerTool::Wakeup,
            _ => return,
        };
        self.calls.insert(call.into(), tool);
    }

    /// A call that failed has only a message for its `details`.
    pub fn tool_returned(&mut self, call: &str, details: Option<&RawValue>) {
        let Some((tool, details)) = self.calls.remove(call).zip(details) else {
            return;
        };
        match (tool, serde_json::from_str::<Job>(details.get())) {
            (TimerTool::CreateJob, Ok(job)) => drop(self.jobs.insert(job.id.clone(), job)),
            (TimerTool::DeleteJob, Ok(job)) => drop(self.jobs.remove(&job.id)),
            (TimerTool::Wakeup, Ok(wakeup)) => self.has_wakeup = wakeup.next_fire_at > 0.0,
            (_, Err(_)) => {}
        }
    }

    /// The CLI does not say which job fired, so it is taken to be a single one that is due.
    pub fn timer_fired(&mut self, wakeup_source: &str, now_ms: f64) -> Source {
        if wakeup_source == "loop_wakeup" {
            self.has_wakeup = false;
            return Source::Scheduled;
        }
        let due = |job: &&Job| !job.recurring && job.next_fire_at <= now_ms;
        if let Some(id) = self.jobs.values().find(due).map(|job| job.id.clone()) {
            self.jobs.remove(&id);
        }
        Source::Cron
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn call(background: &mut Background, tool: &str, details: &str) -> bool {
        background.tool_called("call", tool);
        background.tool_returned("call", serde_json::from_str(details).ok());
        background.has_work()
    }

    #[test]
    fn a_job_is_work_until_its_last_run_or_its_deletion() {
        let work = &mut Background::default();
        assert!(!call(work, "CronCreate", r#""Error: bad schedule""#));
        assert!(call(work, "CronCreate", r#"{"id":"a","nextFireAt":9.5}"#));
        assert_eq!(work.timer_fired("schedule_wakeup", 10.0), Source::Cron);
        assert!(!work.has_work());

        call(work, "CronCreate", r#"{"id":"b","recurring":true}"#);
        work.timer_fired("schedule_wakeup", 10.0);
        assert!(work.has_work());
        assert!(!call(work, "CronDelete", r#"{"id":"b"}"#));
    }

    #[test]
    fn a_wakeup_is_work_until_it_fires_or_is_stopped() {
        let work = &mut Background::default();
        assert!(call(work, "ScheduleWakeup", r#"{"scheduledFor":20}"#));
        assert!(!call(work, "ScheduleWakeup", r#"{"scheduledFor":0}"#));
        call(work, "ScheduleWakeup", r#"{"scheduledFor":20}"#);
        assert_eq!(work.timer_fired("loop_wakeup", 20.0), Source::Scheduled);
        assert!(!work.has_work());
    }

    #[test]
    fn a_task_is_work_until_the_model_has_heard_how_it_ended() {
        let work = &mut Background::default();
        work.task_started("a".into());
        work.task_ended("a", false);
        assert!(work.has_work());
        work.model_asked();
        assert!(!work.has_work());
    }
}
