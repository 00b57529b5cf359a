//! Puts a tool call to the person at the keyboard.

use std::io;

use crate::cli::rules;
use crate::cli::terminal::{self, Keyboard, Stream, describe_call, one_line, remark};
use crate::protocol::owner::{Approval, Decision};
use crate::protocol::rule::Always;

pub async fn put(keyboard: &mut Keyboard, approval: &Approval) -> io::Result<Decision> {
    terminal::diff(Stream::Err, approval.diff.as_deref().unwrap_or_default())?;
    let offers_always = !approval.grants.is_empty();
    let choices = if offers_always {
        let grants: Vec<_> = approval.grants.iter().map(rules::describe).collect();
        let grants = one_line(&grants.join(" and "));
        remark(format!("  \"always\" allows {grants} in this project"))?;
        "[y]es, [a]lways, always in this [s]ession, [N]o, or no and a reason:"
    } else {
        "[y]es, [N]o, or no and a reason:"
    };
    let question = format!("Allow {}?\n", describe_call(&approval.payload));
    loop {
        let line = keyboard.ask(&question, choices).await?;
        match read(&line.unwrap_or_default()) {
            Some(decision) if offers_always || decision.always.is_none() => return Ok(decision),
            _ => remark("That is none of the choices. A reason follows `no`, as in: no, use make")?,
        }
    }
}

/// Only a bare word approves: "yes, but not the tests" is not a yes.
fn read(line: &str) -> Option<Decision> {
    let ends_word = |c: char| c.is_whitespace() || ",:;.".contains(c);
    let (word, rest) = line.split_once(ends_word).unwrap_or((line, ""));
    let reason = Some(rest.trim_start_matches(ends_word)).filter(|rest| !rest.is_empty());
    let (approved, always) = match (&*word.to_lowercase(), reason) {
        ("y" | "yes", None) => (true, None),
        ("a" | "always", None) => (true, Some(Always::Project)),
        ("s" | "session", None) => (true, Some(Always::Session)),
        ("", None) | ("n" | "no", _) => (false, None),
        _ => return None,
    };
    Some(Decision {
        approved,
        always,
        reason: reason.map(Into::into),
    })
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn nothing_with_a_second_word_approves(line in "(y|Yes|a|always|s|n|NO|)[ ,:.]{1,2}[a-zé]{1,8}") {
            prop_assert!(read(&line).is_none_or(|decision| !decision.approved));
        }

        #[test]
        fn a_reason_is_passed_on_as_typed(no in "(n|No)[ ,:.]{1,2}", reason in "[A-zé][A-z ,.]{0,20}") {
            prop_assert_eq!(read(&format!("{no}{reason}")).unwrap().reason, Some(reason));
        }
    }
}
