//! One connection's position in one log. Live delivery and replay are both this cursor moving on.

use crate::protocol::Seq;
use crate::store::Delivery;

/// Each position is the first seq that it does not cover.
#[derive(Debug)]
pub struct Cursor {
    stored: Delivery,
    /// The end of the log.
    end: Seq,
    /// Written to this connection.
    next: Seq,
    /// Provably read on this connection.
    read: Seq,
    max_deliveries: usize,
}

impl Cursor {
    /// Also gives the number of events that have now been read too often to be sent again.
    pub fn open(mut stored: Delivery, end: Seq, max_deliveries: usize) -> (Self, Seq) {
        let acked = stored.settled;
        if let Some(&read_enough) = max_deliveries
            .checked_sub(1)
            .and_then(|nth| stored.reads.get(nth))
        {
            stored.settled = acked.max(read_enough);
        }
        let next = stored.settled;
        (
            Self {
                stored,
                end,
                next,
                read: 0,
                max_deliveries,
            },
            next - acked,
        )
    }

    pub fn next(&self) -> Seq {
        self.next
    }

    pub fn end(&self) -> Seq {
        self.end
    }

    pub fn has_more(&self) -> bool {
        self.next < self.end
    }

    pub fn is_settled(&self) -> bool {
        self.stored.settled >= self.end
    }

    /// Whether a pong would tell us something new.
    pub fn awaits_proof(&self) -> bool {
        self.next > self.read.max(self.stored.settled)
    }

    pub fn was_sent(&self, seq: Seq) -> bool {
        seq < self.stored.sent
    }

    pub fn grow(&mut self, end: Seq) {
        self.end = self.end.max(end);
    }

    pub fn wrote(&mut self, seq: Seq) {
        self.grow(seq + 1);
        self.next = self.next.max(seq + 1);
        self.assume_sent(seq);
    }

    /// Counts as sent an event that the daemon may have sent just before a crash.
    pub fn assume_sent(&mut self, seq: Seq) {
        self.stored.sent = self.stored.sent.max(seq.saturating_add(1).min(self.end));
    }

    /// An ack is cumulative, and never covers more than has been sent.
    pub fn ack(&mut self, last: Seq) {
        let stored = &mut self.stored;
        stored.settled = stored.settled.max(last.saturating_add(1).min(stored.sent));
        stored.reached = stored.reached.max(stored.settled);
        self.next = self.next.max(stored.settled);
    }

    pub fn prove_read(&mut self, upto: Seq) {
        self.read = self.read.max(upto);
        self.stored.reached = self.stored.reached.max(upto);
    }

    pub fn delivery(&self) -> Delivery {
        let mut delivery = self.stored.clone();
        delivery.reads.push(self.read);
        delivery.reads.retain(|&read| read > delivery.settled);
        delivery.reads.sort_unstable_by(|a, b| b.cmp(a));
        delivery.reads.truncate(self.max_deliveries);
        delivery
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[derive(Clone, Debug)]
    enum Step {
        Append,
        Write,
        ServerReads,
        Ack(Seq),
        Pong,
        Save,
        Cut,
        Crash,
    }

    fn step() -> impl Strategy<Value = Step> {
        prop_oneof![
            3 => Just(Step::Append),
            6 => Just(Step::Write),
            5 => Just(Step::ServerReads),
            1 => (0..4 as Seq).prop_map(Step::Ack),
            2 => Just(Step::Pong),
            1 => Just(Step::Save),
            2 => Just(Step::Cut),
            1 => Just(Step::Crash),
        ]
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        /// The server counts how often it has read each event.
        #[test]
        fn an_event_is_replayed_until_it_is_acked_or_was_read_often_enough(
            steps in prop::collection::vec(step(), 0..200),
            max_deliveries in 0usize..4,
        ) {
            let (mut disk, mut end) = (Delivery::default(), 0);
            let mut cursor = Cursor::open(disk.clone(), end, max_deliveries).0;
            let mut wire = std::collections::VecDeque::new();
            let (mut reads, mut acked) = (Vec::<usize>::new(), 0);
            for step in steps {
                match step {
                    Step::Append => {
                        end += 1;
                        cursor.grow(end);
                    }
                    Step::Write if cursor.has_more() => {
                        wire.push_back(cursor.next());
                        cursor.wrote(cursor.next());
                    }
                    Step::Write => {}
                    Step::ServerReads => if let Some(seq) = wire.pop_front() {
                        prop_assert!(seq as usize <= reads.len(), "a gap before {seq}");
                        reads.resize(reads.len().max(seq as usize + 1), 0);
                        reads[seq as usize] += 1;
                    },
                    Step::Ack(behind) => {
                        let last = reads.len() as Seq - 1 - behind;
                        acked = acked.max(last + 1);
                        cursor.ack(last);
                    }
                    Step::Pong if wire.is_empty() && cursor.awaits_proof() => cursor.prove_read(cursor.next()),
                    Step::Pong => {}
                    Step::Save => disk = cursor.delivery(),
                    Step::Cut | Step::Crash => {
                        if matches!(step, Step::Cut) {
                            disk = cursor.delivery();
                        }
                        wire.clear();
                        cursor = Cursor::open(disk.clone(), end, max_deliveries).0;
                    }
                }
                let now = cursor.delivery();
                prop_assert!(now.settled <= now.reached && now.reached <= now.sent && now.sent <= end);
                prop_assert!(now.reached as usize <= reads.len());
                for seq in acked..now.settled {
                    prop_assert!(max_deliveries > 0 && reads[seq as usize] >= max_deliveries);
                }
            }
        }

        #[test]
        fn no_ack_covers_what_was_not_sent(end in 0..20 as Seq, written in 0..20 as Seq, last: Seq) {
            let mut cursor = Cursor::open(Delivery::default(), end, 5).0;
            (0..written.min(end)).for_each(|seq| cursor.wrote(seq));
            cursor.ack(last);
            prop_assert_eq!(cursor.next(), written.min(end));
            prop_assert!(cursor.delivery().settled <= cursor.next());
        }
    }
}
