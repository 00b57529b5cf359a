//! What an answer to `hook.fired` counts for. No I/O.
//!
//! An SDK answers with no `action` while it has no decider, and it has none for a moment on every
//! new connection. So such an answer approves only for a server that shows that it never decides.

use serde_json::Value;

use crate::store::Decider;

/// When a hook is first offered.
#[derive(Clone, Copy, Debug)]
pub enum FirstOffer {
    OnOpenLink,
    /// As a connection opens, when any server may lack its decider.
    AtWelcome,
    /// By an earlier daemon, so a decider may be thinking about it.
    BeforeRestart,
}

/// Follows the answers to one hook.
pub struct Answers {
    /// Answers with no action.
    blanks: u32,
    first_offer: FirstOffer,
}

impl Answers {
    pub fn new(first_offer: FirstOffer) -> Self {
        Self {
            blanks: 0,
            first_offer,
        }
    }

    /// Whether `answer`, given to the hook's `offers`th offer, settles the hook.
    pub fn settles(
        &mut self,
        answer: &Value,
        offers: u32,
        require_verdict: Option<bool>,
        decider: &mut Decider,
    ) -> bool {
        let is_blank = answer.is_null() || answer.is_object() && answer["action"].is_null();
        if !is_blank {
            decider.gave_verdict = true;
            return true;
        }
        self.blanks += 1;
        // An offer that got no answer may be with a decider who is still thinking.
        decider.is_absent |= self.blanks == offers
            && match self.first_offer {
                FirstOffer::OnOpenLink => true,
                FirstOffer::AtWelcome => offers > 1,
                FirstOffer::BeforeRestart => false,
            };
        !require_verdict.unwrap_or(decider.gave_verdict || !decider.is_absent)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use serde_json::json;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn no_blank_answer_settles_a_hook_that_a_decider_may_have_seen(
            unanswered in 0..3u32,
            gave_verdict: bool,
            first in 0..3usize,
        ) {
            let mut decider = Decider { gave_verdict, is_absent: false };
            let mut answers = Answers::new([FirstOffer::OnOpenLink, FirstOffer::AtWelcome, FirstOffer::BeforeRestart][first]);
            let settled_by = (1..10).find(|nth| {
                answers.settles(&json!({"applied": true}), unanswered + nth, None, &mut decider)
            });
            let has_no_decider = unanswered == 0 && !gave_verdict;
            prop_assert_eq!(settled_by, [Some(1), Some(2), None][first].filter(|_| has_no_decider));
        }
    }
}
