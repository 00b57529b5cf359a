//! `doctor`: checks everything that the daemon depends on, and says how to mend what fails.

mod machine;
mod servers;

use std::io;
use std::path::Path;

use futures_util::future::join_all;
use serde::Serialize;
use tokio_util::sync::CancellationToken;

use super::sandbox::own_launcher;
use super::{Api, Failure, Format, Result};
use crate::agent::Agents;
use crate::cli::terminal::{self, Stream, Style, one_line, plural, tilde};
use crate::config::Config;
use crate::protocol::discovery::{AgentDescriptor, ListResponse};
use crate::protocol::owner::Status;
use crate::store;

const AS_SERVICE: &str = "if it works in this shell, give the service this shell's variables with `phonond service install`";

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
enum Grade {
    Ok,
    /// Not installed, and not needed.
    Absent,
    Warning,
    Failure,
}

#[derive(Serialize)]
struct Finding {
    subject: String,
    grade: Grade,
    detail: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    fix: Option<String>,
}

impl Finding {
    fn ok(subject: &str, detail: impl ToString) -> Self {
        Self {
            subject: subject.to_owned(),
            grade: Grade::Ok,
            detail: detail.to_string(),
            fix: None,
        }
    }

    fn warning(subject: &str, detail: impl ToString, fix: impl ToString) -> Self {
        Self {
            grade: Grade::Warning,
            fix: Some(fix.to_string()),
            ..Self::ok(subject, detail)
        }
    }

    fn failure(subject: &str, detail: impl ToString, fix: impl ToString) -> Self {
        Self {
            grade: Grade::Failure,
            ..Self::warning(subject, detail, fix)
        }
    }

    fn print(&self) -> io::Result<()> {
        let mark = match self.grade {
            Grade::Ok => (Style::Good, "ok    "),
            Grade::Absent => (Style::Dim, "none  "),
            Grade::Warning => (Style::Warn, "warn  "),
            Grade::Failure => (Style::Bad, "FAIL  "),
        };
        let line = one_line(&format!("{}: {}", self.subject, self.detail));
        Stream::Out.line(&[mark, (Style::Plain, &line)])?;
        self.fix.iter().try_for_each(|fix| {
            Stream::Out.line(&[(Style::Bold, "      fix: "), (Style::Plain, fix)])
        })
    }
}

/// Prints findings as they come, since agents and servers can be slow to answer.
struct Report {
    format: Format,
    findings: Vec<Finding>,
}

impl Report {
    fn add(&mut self, findings: impl IntoIterator<Item = Finding>) -> io::Result<()> {
        for finding in findings {
            if !self.format.json {
                finding.print()?;
            }
            self.findings.push(finding);
        }
        Ok(())
    }
}

pub async fn execute(file: Option<&Path>, format: Format) -> Result<()> {
    let mut report = Report {
        format,
        findings: Vec::new(),
    };
    match Config::load(file) {
        Ok(config) => examine(&config, &mut report).await?,
        Err(error) => {
            let fix = "mend the file, or write a new one with `phonond init`";
            report.add([Finding::failure("config", error, fix)])?;
        }
    }
    let findings = report.findings;
    let failures = findings
        .iter()
        .filter(|one| one.grade == Grade::Failure)
        .count();
    if format.json {
        terminal::json(&serde_json::json!({"ok": failures == 0, "findings": findings}))?;
    } else {
        terminal::say(format!("\n{}.", plural(failures, "failure")))?;
    }
    (failures == 0).then_some(()).ok_or(Failure::Status(1))
}

async fn examine(config: &Config, report: &mut Report) -> Result<()> {
    let absent = if config.path.exists() {
        ""
    } else {
        " does not exist, so the defaults apply"
    };
    report.add([Finding::ok(
        "config",
        format!("{}{absent}", tilde(&config.path)),
    )])?;
    report.add(machine::permissions(config))?;
    let inspection = store::inspect(&config.data_dir);
    report.add([machine::database(config, &inspection), machine::git()])?;
    report.add([machine::sandbox(config).await])?;
    report.add(machine::service(config))?;

    let daemon = running_daemon(config).await;
    report.add([match &daemon {
        Ok((_, status)) => Finding::ok(
            "daemon",
            format!("{} runs as pid {}", status.version, status.pid),
        ),
        Err(Failure::NotRunning) => machine::stopped_daemon(config),
        Err(error) if !config.http.enabled => Finding::warning(
            "daemon",
            error,
            "set `[http] enabled = true` for the daily commands",
        ),
        Err(error) => Finding::failure(
            "daemon",
            error,
            "mend `[http]` in the config, or restart the daemon",
        ),
    }])?;
    let (api, status) = daemon.ok().unzip();
    report.add(agents(config, api.as_ref()).await?)?;

    let bindings = inspection
        .ok()
        .flatten()
        .map(|found| found.tenants)
        .unwrap_or_default();
    let checks = config.servers.iter();
    let checks = checks.map(|server| servers::examine(config, server, &bindings, status.as_ref()));
    Ok(report.add(join_all(checks).await)?)
}

async fn running_daemon(config: &Config) -> Result<(Api, Status)> {
    let api = Api::find(config)?;
    let status = api.get(&["status"], &[]).await?;
    Ok((api, status))
}

/// A running daemon's view is the one that counts: its environment may differ from this shell's.
async fn agents(config: &Config, api: Option<&Api>) -> Result<Vec<Finding>> {
    let agents = match api {
        Some(api) => api.get::<ListResponse>(&["agents"], &[]).await?.agents,
        None => probe(config).await,
    };
    let is_configured = |agent: &AgentDescriptor| {
        config
            .agents
            .iter()
            .any(|entry| entry.kind.name() == agent.adapter)
    };
    let mut findings = Vec::new();
    for agent in &agents {
        let subject = format!("agent {}", agent.agent_id);
        let fix = match agent.version {
            Some(_) => format!("start it in a terminal, and log in or update it; {AS_SERVICE}"),
            None => format!("install it, or mend its [[agents]] entry; {AS_SERVICE}"),
        };
        findings.push(match (&agent.unavailable_reason, &agent.version) {
            (None, Some(version)) => Finding::ok(&subject, format!("{version}, ready")),
            (None, None) => Finding::ok(&subject, "ready"),
            (Some(why), _) if is_configured(agent) => Finding::failure(&subject, why, fix),
            (Some(why), Some(version)) => {
                Finding::warning(&subject, format!("{version}: {why}"), fix)
            }
            (Some(why), None) => Finding {
                grade: Grade::Absent,
                ..Finding::ok(&subject, why)
            },
        });
    }
    if !agents.iter().any(|agent| agent.available) {
        let fix = match agents.iter().find(|agent| agent.version.is_some()) {
            Some(installed) => format!("mend {}, as is said above", installed.agent_id),
            None => {
                "install Claude Code, Codex, Gemini CLI, OpenCode, Hermes or OpenClaw, and log in"
                    .into()
            }
        };
        findings.push(Finding::failure("agents", "none is ready", fix));
    }
    Ok(findings)
}

async fn probe(config: &Config) -> Vec<AgentDescriptor> {
    let launcher = own_launcher(config);
    let may_probe = CancellationToken::new();
    may_probe.cancel();
    let agents = Agents::new(launcher.clone(), may_probe);
    agents.configure(config);
    let found = agents.list().await;
    drop(agents);
    launcher.end_all().await;
    found.iter().map(|agent| agent.descriptor.clone()).collect()
}
