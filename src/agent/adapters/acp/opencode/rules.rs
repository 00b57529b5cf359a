//! Makes OpenCode ask, without undoing what its owner has forbidden.
//!
//! By default it asks nothing. The rules that we add come last and so win, even over a `deny`.
//! Each request is therefore checked against the owner's rules before anybody sees it.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::agent::Access;
use crate::agent::adapters::acp::profile::Limits;

const RISKY: [&str; 4] = ["bash", "edit", "webfetch", "websearch"];
pub const READING: [&str; 6] = ["glob", "grep", "list", "lsp", "read", "skill"];
/// These only touch the conversation.
const BOOKKEEPING: [&str; 2] = ["question", "todowrite"];

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Action {
    Allow,
    Ask,
    Deny,
}

#[derive(Deserialize)]
pub struct Rule {
    permission: String,
    pattern: String,
    action: Action,
}

/// Our rules. Each key ends in an extra `*`, so that it is added to the owner's rule for that
/// permission instead of replacing it. The catch-all sorts first, and so yields to the others.
pub fn ours(limits: &Limits) -> BTreeMap<String, Action> {
    let mut added = Vec::new();
    match &limits.tools {
        Some(tools) => {
            added.push(("*".into(), Action::Deny));
            added.extend(tools.iter().map(|tool| (permission_of(tool), Action::Ask)));
        }
        None if limits.access == Access::AskRisky => {
            added.extend(RISKY.map(|name| (name.into(), Action::Ask)));
        }
        None => added.push(("*".into(), Action::Ask)),
    }
    if limits.access == Access::ReadOnly {
        added.extend(["bash", "edit", "task"].map(|name| (name.into(), Action::Deny)));
    }
    let keyed = added.into_iter();
    keyed.map(|(name, action)| (name + "*", action)).collect()
}

fn permission_of(tool: &str) -> String {
    match tool.to_lowercase().as_str() {
        "apply_patch" | "write" => "edit".into(),
        other => other.into(),
    }
}

pub struct OwnerRules {
    access: Access,
    owners: Vec<Rule>,
}

impl OwnerRules {
    /// Takes the rules in force, in their order.
    pub fn new(limits: &Limits, mut in_force: Vec<Rule>) -> Self {
        let ours = ours(limits);
        in_force.retain(|rule| !ours.contains_key(&rule.permission));
        Self {
            access: limits.access,
            owners: in_force,
        }
    }

    /// What to do with a request, which has a pattern for each command or path in it.
    pub fn decide(&self, permission: &str, patterns: &[String]) -> Action {
        let owners_action = |subject: &String| {
            let applies = |rule: &&Rule| {
                matches(&rule.permission, permission) && matches(&rule.pattern, subject)
            };
            let last = self.owners.iter().rfind(applies);
            last.map_or(Action::Ask, |rule| rule.action)
        };
        let actions: Vec<_> = patterns.iter().map(owners_action).collect();
        let is_harmless = READING.contains(&permission) || BOOKKEEPING.contains(&permission);
        if actions.contains(&Action::Deny) {
            Action::Deny
        } else if is_harmless && self.access != Access::AskAll && !actions.contains(&Action::Ask) {
            Action::Allow
        } else {
            Action::Ask
        }
    }
}

/// OpenCode's wildcards: `*`, `?`, and a final ` *` that also matches nothing.
fn matches(pattern: &str, subject: &str) -> bool {
    if (pattern.strip_suffix(" *")).is_some_and(|bare| matches(bare, subject)) {
        return true;
    }
    let pattern: Vec<_> = pattern.chars().collect();
    // `reached[n]`: the first n characters of the pattern match what has been read.
    let mut reached = vec![false; pattern.len() + 1];
    reached[0] = true;
    for (at, wanted) in pattern.iter().enumerate() {
        reached[at + 1] = reached[at] && *wanted == '*';
    }
    for found in subject.chars() {
        let mut before = std::mem::take(&mut reached[0]);
        for (at, wanted) in pattern.iter().enumerate() {
            let now = match wanted {
                '*' => reached[at] || reached[at + 1],
                _ => before && (*wanted == '?' || *wanted == found),
            };
            before = std::mem::replace(&mut reached[at + 1], now);
        }
    }
    reached[pattern.len()]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_owners_last_matching_rule_decides_and_ours_do_not_count() {
        let in_force = [
            ("*", "*", Action::Allow),
            ("read", "*.env", Action::Ask),
            ("bash", "git *", Action::Deny),
            ("bash", "git st?tus *", Action::Allow),
            ("bash*", "*", Action::Ask),
        ];
        let in_force = in_force.map(|(permission, pattern, action)| Rule {
            permission: permission.into(),
            pattern: pattern.into(),
            action,
        });
        let limits = Limits {
            access: Access::AskRisky,
            tools: None,
            attachments: None,
        };
        let rules = OwnerRules::new(&limits, in_force.into());
        for (permission, patterns, expected) in [
            ("bash", &["git"][..], Action::Deny),
            ("bash", &["ls", "git push\n--force"], Action::Deny),
            ("bash", &["git status"], Action::Ask),
            ("bash", &["gitk"], Action::Ask),
            ("read", &["a/b.env"], Action::Ask),
            ("read", &["a/b.envy"], Action::Allow),
        ] {
            let patterns: Vec<_> = patterns.iter().copied().map(String::from).collect();
            assert_eq!(
                rules.decide(permission, &patterns),
                expected,
                "{patterns:?}"
            );
        }
    }
}
