//! The turns that wait in a session, as a caller sees them.

use super::Session;
use super::actor::Message;
use crate::protocol::input::{DequeueResponse, QueueResponse};
use crate::protocol::{Result, TurnId, fit, params};

impl Session {
    /// A cursor is the last turn of a page. If that has left the queue, the list starts again.
    pub async fn queue(&self, cursor: Option<String>, limit: Option<u32>) -> Result<QueueResponse> {
        let (limit, log) = (params::limit(limit, 100, 500)? as usize, self.log);
        let after = cursor.map(TurnId::from);
        let ids = self
            .ask(|reply| Message::Queue(after, limit + 1, reply))
            .await?;
        let read = self.services().store.read(move |db| {
            let each = ids.into_iter().map(|id| db.queued_turn(log, id));
            each.filter_map(Result::transpose).collect()
        });
        let mut turns: Vec<_> = read.await?;
        let more = turns.len() > limit;
        turns.truncate(limit);
        let more = fit::keep_fitting(&mut turns, self.tenant.limits().payload_bytes()) || more;
        let next_cursor = turns
            .last()
            .filter(|_| more)
            .map(|last| last.turn_id.to_string());
        Ok(QueueResponse { turns, next_cursor })
    }

    pub async fn dequeue(&self, turn: TurnId) -> Result<DequeueResponse> {
        let removed = self.ask(|reply| Message::Dequeue(turn, reply)).await?;
        Ok(DequeueResponse { removed })
    }
}
