//! Tells servers how two scans differ.

use std::sync::Arc;

use tokio::sync::broadcast;

use super::Agent;
use crate::protocol::discovery::{AgentDescriptor, Change, ChangedNotification};
use crate::protocol::{AgentId, Time};

pub(super) fn announce(
    changes: &broadcast::Sender<ChangedNotification>,
    before: &[Arc<Agent>],
    after: &[Arc<Agent>],
) {
    let find = |scan: &[Arc<Agent>], id: &AgentId| {
        scan.iter()
            .map(|agent| &agent.descriptor)
            .find(|agent| agent.agent_id == *id)
            .cloned()
    };
    let mut ids: Vec<_> = before
        .iter()
        .chain(after)
        .map(|agent| &agent.descriptor.agent_id)
        .collect();
    ids.sort();
    ids.dedup();
    for id in ids {
        let snapshot = find(after, id);
        let kind = match (find(before, id), &snapshot) {
            (None, _) => Change::AgentAdded,
            (_, None) => Change::AgentRemoved,
            (Some(old), Some(new)) => {
                let models_changed = old.models != new.models;
                if (AgentDescriptor {
                    models: new.models.clone(),
                    scanned_at: new.scanned_at,
                    ..old
                }) != *new
                {
                    Change::AgentUpdated
                } else if models_changed {
                    Change::ModelsChanged
                } else {
                    continue;
                }
            }
        };
        let _ = changes.send(ChangedNotification {
            kind,
            agent_id: id.clone(),
            snapshot,
            at: Time::now(),
        });
    }
}
