//! Judges a tool call by the policy's patterns and the owner's "always", before anyone is asked.

use std::path::{Path, PathBuf};
use std::time::Duration;

use super::{Session, Sessions, edits, prepare};
use crate::agent::{Effect, ToolRequest};
use crate::config::policy::commands::{CommandPattern, Script};
use crate::config::policy::{self, Approvals, Policy};
use crate::protocol::owner::Approval;
use crate::protocol::rule::{Always, Grant, Rule, RuleId, Rules};
use crate::protocol::{Code, Error, Result};
use crate::tenant::Activity;

pub enum Ruling {
    /// By these rules, as the audit trail names them. None if no rule was needed.
    Allow(Vec<String>),
    /// By this entry of `deny_commands`.
    Deny(String),
    Ask(Details),
}

/// What the owner sees of a call beside its arguments.
#[derive(Clone, Default, serde::Serialize, serde::Deserialize)]
pub struct Details {
    pub diff: Option<String>,
    /// What "always" would allow.
    pub grants: Vec<Grant>,
}

struct Directories {
    project: PathBuf,
    cwd: PathBuf,
}

impl Session {
    /// Gives the request back. Whatever cannot be looked up allows nothing.
    pub(super) async fn rule_on(
        &self,
        request: ToolRequest,
        is_approved: bool,
    ) -> (ToolRequest, Ruling) {
        let policy = self.tenant.policy();
        let allows_all = is_approved || policy.approvals == Approvals::Allow;
        if allows_all && policy.deny_commands.is_empty() {
            return (request, Ruling::Allow(Vec::new()));
        }
        let record = self.record.clone();
        let rules = self.services().store.read(move |db| db.rules_for(&record));
        let (rules, attachments) = (rules.await.unwrap_or_default(), self.attachments_dir());
        let directories = match request.effect {
            Effect::FileWrite(_) if !allows_all => self.directories().await.ok(),
            _ => None,
        };
        let copy = request.clone();
        let judge = move || match (&copy.effect, directories) {
            (Effect::Command(line), _) => rule_on_command(line, &policy, &rules, allows_all),
            (Effect::Read(Some(path)), _) if is_inside(Path::new(path), &attachments) => {
                Ruling::Allow(Vec::new())
            }
            (_, Some(directories)) => rule_on_edit(&copy, &directories, &policy, &rules),
            _ if allows_all => Ruling::Allow(Vec::new()),
            _ => Ruling::Ask(Details::default()),
        };
        let ruling = tokio::task::spawn_blocking(judge).await;
        let ruling = ruling.unwrap_or(Ruling::Ask(Details::default()));
        match &ruling {
            Ruling::Allow(rules) => rules.iter().for_each(|rule| self.audit_rule(rule, None)),
            Ruling::Deny(rule) => {
                self.audit_rule(rule, Some(Code::PolicyDenied.because(denial(rule))))
            }
            Ruling::Ask(_) => {}
        }
        (request, ruling)
    }

    /// The deny rule that a command line meets, for one that an approver has rewritten.
    pub(super) fn denying_rule(&self, line: &str) -> Option<String> {
        let policy = self.tenant.policy();
        Some(
            Script::parse(line)
                .denied_by(&policy.deny_commands)?
                .to_string(),
        )
    }

    async fn directories(&self) -> Result<Directories> {
        let project = self.workdir().await?.dir;
        let cwd = prepare::working_directory(&project, &self.record.options).await?;
        Ok(Directories { project, cwd })
    }

    fn audit_rule(&self, rule: &str, error: Option<Error>) {
        self.services().activities.report(&Activity::Request {
            tenant: self.tenant.name.clone(),
            method: if error.is_some() {
                "rule.deny"
            } else {
                "rule.allow"
            },
            subject: Some(format!("sessionId={} rule={rule}", self.id)),
            error,
            took: Duration::ZERO,
        });
    }
}

pub fn denial(rule: &str) -> String {
    format!("The device's owner does not allow this command: it matches `{rule}` in deny_commands.")
}

fn rule_on_command(line: &str, policy: &Policy, rules: &[Rule], allows_all: bool) -> Ruling {
    let script = Script::parse(line);
    if let Some(pattern) = script.denied_by(&policy.deny_commands) {
        return Ruling::Deny(pattern.to_string());
    }
    if allows_all {
        return Ruling::Allow(Vec::new());
    }
    let stored = rules.iter().filter_map(|rule| match &rule.grant {
        Grant::Command { pattern } => {
            let parsed = CommandPattern::try_from(pattern.clone()).ok()?;
            Some((parsed, format!("{} {pattern}", rule.rule_id)))
        }
        Grant::Edits => None,
    });
    let written = (policy.allow_commands.iter()).map(|it| (it.clone(), it.to_string()));
    let (patterns, names): (Vec<_>, Vec<_>) = written.chain(stored).unzip();
    if let Some(mut used) = script.allowed_by(&patterns) {
        used.sort_unstable();
        used.dedup();
        return Ruling::Allow(used.into_iter().map(|at| names[at].clone()).collect());
    }
    let grant = |pattern: CommandPattern| Grant::Command {
        pattern: pattern.to_string(),
    };
    Ruling::Ask(Details {
        diff: None,
        grants: script.patterns().into_iter().map(grant).collect(),
    })
}

/// "All edits" leaves out the files that hold secrets or name commands. Blocks.
fn rule_on_edit(
    request: &ToolRequest,
    at: &Directories,
    policy: &Policy,
    rules: &[Rule],
) -> Ruling {
    let named = match &request.effect {
        Effect::FileWrite(path) if request.edits.is_empty() => path.as_ref(),
        _ => None,
    };
    let paths = request.edits.iter().map(|edit| &edit.path).chain(named);
    let mut paths = paths.map(|path| (path, at.cwd.join(path))).peekable();
    let is_plain = |(given, path): (&String, PathBuf)| {
        let is_harmless = |path: &Path| {
            let inside = path.strip_prefix(&at.project);
            inside.is_ok_and(|inside| !policy::holds_commands(inside))
        };
        // Some agents expand a leading tilde.
        !given.starts_with('~')
            && policy::resolve(&path).is_ok_and(|real| is_harmless(&real))
            && (is_harmless(&path) || !path.starts_with(&at.project))
            && policy.check_contents(&path).is_ok()
    };
    let is_covered = paths.peek().is_some() && paths.all(is_plain);
    match rules
        .iter()
        .find(|rule| is_covered && rule.grant == Grant::Edits)
    {
        Some(rule) => Ruling::Allow(vec![format!("{} edits", rule.rule_id)]),
        None => Ruling::Ask(Details {
            diff: edits::diff(&request.edits, &at.cwd),
            grants: Vec::from_iter(is_covered.then_some(Grant::Edits)),
        }),
    }
}

/// Blocks.
fn is_inside(path: &Path, directory: &Path) -> bool {
    let real = (policy::resolve(path), policy::resolve(directory));
    path.is_absolute() && matches!(real, (Ok(path), Ok(directory)) if path.starts_with(&directory))
}

impl Sessions {
    pub async fn rules(&self) -> Result<Rules> {
        let rules = self.services.store.read(|db| db.rules()).await?;
        Ok(Rules { rules })
    }

    /// Says whether any of them was there.
    pub async fn revoke_rules(&self, ids: Vec<RuleId>) -> Result<bool> {
        let delete = self.services.store.write(move |tx| {
            ids.iter()
                .try_fold(false, |any, id| Ok(tx.delete_rule(id)? || any))
        });
        delete.await
    }

    /// Stores what a call's "always" allows, and gives the new rules' ids.
    pub(super) async fn grant(&self, call: &Approval, reach: Always) -> Result<Vec<RuleId>> {
        if call.grants.is_empty() {
            return Err(Error::invalid(
                "always: no rule can describe this call, so it can be approved only once",
            ));
        }
        let rule = |grant: &Grant| Rule {
            rule_id: RuleId::mint(),
            tenant: call.tenant.clone(),
            project_dir: call.project_dir.clone(),
            session_id: (reach == Always::Session).then(|| call.session_id.clone()),
            grant: grant.clone(),
            created_at: self.services.now(),
        };
        let rules: Vec<_> = call.grants.iter().map(rule).collect();
        let add = self.services.store.write(move |tx| {
            let add = |rule: Rule| tx.add_rule(&rule).map(|()| rule.rule_id);
            rules.into_iter().map(add).collect()
        });
        add.await
    }
}
