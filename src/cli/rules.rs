//! `rules`: the owner's "always" answers.

use clap::{Args, Subcommand};

use super::names::{self, Named};
use super::{Api, Format, Result};
use crate::cli::terminal::{Table, one_line, relative, say, tilde};
use crate::protocol::rule::{self, Grant, Rule};

#[derive(Args)]
pub struct Rules {
    #[command(subcommand)]
    action: Option<Action>,
    #[command(flatten)]
    format: Format,
}

#[derive(Subcommand)]
enum Action {
    /// Have such calls asked about again
    #[command(alias = "remove")]
    Revoke {
        /// The start of its id, or of what it allows
        rule: String,
    },
}

impl Named for Rule {
    const NOUN: &str = "rule";
    const LISTED_BY: &str = "rules";

    fn id(&self) -> &str {
        &self.rule_id
    }

    fn names(&self) -> Vec<String> {
        vec![describe(&self.grant).replace('`', "")]
    }
}

impl Rules {
    pub async fn execute(self, api: &Api) -> Result<()> {
        let all = api.get(&["rules"], &[]).await?;
        let Some(Action::Revoke { rule }) = &self.action else {
            return self.format.show(all, list);
        };
        let rule::Rules { rules } = serde_json::from_value(all)?;
        let rule = names::pick(rule, rules)?;
        let revoked = api.delete(&["rules", &rule.rule_id]).await?;
        let (grant, project) = (describe(&rule.grant), tilde(&rule.project_dir));
        let done = one_line(&format!("Revoked: {grant} in {project}."));
        self.format
            .show(revoked, |_: serde::de::IgnoredAny| say(done))
    }
}

fn list(rule::Rules { rules }: rule::Rules) -> std::io::Result<()> {
    let mut table = Table::new(["RULE", "TENANT", "PROJECT", "SESSION", "MADE", "ALLOWS"]);
    for rule in &rules {
        table.row([
            &rule.rule_id,
            &rule.tenant,
            &tilde(&rule.project_dir),
            rule.session_id.as_deref().unwrap_or("any"),
            &relative(rule.created_at),
            &describe(&rule.grant),
        ]);
    }
    table.print("No rules. Answering \"always\" to an approval makes one.")
}

pub fn describe(grant: &Grant) -> String {
    match grant {
        Grant::Command { pattern } => format!("`{pattern}`"),
        Grant::Edits => "all edits".into(),
    }
}
