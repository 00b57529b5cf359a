//! `import`: takes over the settings and projects of agent-phonon. What is already here stays, so
//! it can be run again.

mod adapters;
mod source;

use std::path::{Path, PathBuf};

use clap::Args;
use serde_json::Value;
use toml_edit::{Table, value};
use url::Url;

use super::config_file::ConfigFile;
use super::{Failure, Result, setup};
use crate::cli::terminal::{plural, say, tilde};
use crate::config::policy::{self, Policy};
use crate::config::{Config, public_url};
use crate::protocol::{Code, Time};
use crate::store::{self, OldProject, Predecessor, ProjectRow};
use source::Fields;

#[derive(Args)]
pub struct Import {
    /// agent-phonon's config [default: ~/.agent-phonon/config.json]
    #[arg(env = "PHONON_CONFIG", hide_env = true)]
    file: Option<PathBuf>,
    /// Only say what would be imported
    #[arg(long)]
    dry_run: bool,
}

#[derive(Default)]
struct Report {
    imported: Vec<String>,
    left_out: Vec<String>,
}

impl Report {
    fn note(&mut self, what: String, outcome: Result<()>) {
        match outcome {
            Ok(()) => self.imported.push(what),
            Err(why) => self.left_out.push(format!("{what}: {why}")),
        }
    }
}

impl Import {
    pub async fn execute(self, path: Option<&Path>) -> Result<()> {
        let home = etcetera::home_dir().map_err(Failure::because)?;
        let source = self.file.unwrap_or(home.join(".agent-phonon/config.json"));
        let mut old = Fields::read(&source)?;
        let mut file = ConfigFile::open(path)?;
        let mut report = Report::default();

        let database = old
            .text("dbPath")?
            .map_or(home.join(".agent-phonon/phonon.db"), |path| {
                Path::new(&path)
                    .strip_prefix("~")
                    .map_or(PathBuf::from(&path), |rest| home.join(rest))
            });
        import_settings(&mut old, &mut file, &mut report)?;
        for server in old.list("servers")? {
            import_server(server, &mut file, &mut report)?;
        }
        for adapter in old.list("adapters")? {
            adapters::import(adapter, &mut file, &mut report)?;
        }
        report.left_out.extend(old.unread());
        let config = file.config()?;
        if !self.dry_run {
            file.save()?;
        }
        import_database(&database, &config, self.dry_run, &mut report)?;

        let verb = if self.dry_run {
            "Would import"
        } else {
            "Imported"
        };
        let imported = format!("{verb} into {}:", tilde(&file.path));
        for (heading, lines) in [
            (&*imported, report.imported),
            ("Left out:", report.left_out),
        ] {
            say(heading)?;
            let nothing = lines.is_empty().then(|| "nothing".to_owned());
            for line in lines.into_iter().chain(nothing) {
                say(format!("  {line}"))?;
            }
        }
        if self.dry_run {
            return Ok(());
        }
        say(
            "\nStop agent-phonon before you start phonond: a server expects one link from a device.",
        )?;
        setup::apply(&config).await
    }
}

fn import_settings(old: &mut Fields, file: &mut ConfigFile, report: &mut Report) -> Result<()> {
    // agent-phonon's default, by which the servers know this device.
    let device_id = old
        .text("deviceId")?
        .unwrap_or(format!("dev-{}", Config::default().device_id));
    let present = file.table()?;
    for (key, wanted) in [
        ("device_id", Some(device_id)),
        ("workspace_root", old.text("workspaceRoot")?),
    ] {
        let Some(wanted) = wanted else { continue };
        let outcome = match present.get(key) {
            Some(set) if set.as_str() == Some(&wanted) => continue,
            Some(set) => Err(Failure::because(format!(
                "the config already sets it to {set}"
            ))),
            None => file.set(key, &wanted),
        };
        report.note(format!("{key} = {wanted:?}"), outcome);
    }
    if let Some(level) = old.text("logLevel")? {
        let outcome = match present.get("log") {
            Some(_) => Err(Failure::because("the config already has a [log] table")),
            None => file.add_table("log", &Table::from_iter([("level", &level)])),
        };
        report.note(format!("log level {level}"), outcome);
    }
    for (key, why) in [
        ("hookBridge", "approvals need no bridge"),
        (
            "obs",
            "status and metrics are on the local API, under [http]",
        ),
    ] {
        report
            .left_out
            .extend(old.take(key).map(|_| format!("{key}: {why}")));
    }
    Ok(())
}

fn import_server(mut old: Fields, file: &mut ConfigFile, report: &mut Report) -> Result<()> {
    let written = old.text("url")?.unwrap_or_default();
    // agent-phonon also takes http:// and https://.
    let written = written
        .strip_prefix("http")
        .map_or(written.clone(), |rest| format!("ws{rest}"));
    let Ok(url) = Url::parse(&written) else {
        report
            .left_out
            .push(format!("{}: its url is missing or not valid", old.place));
        return Ok(());
    };
    let shown = public_url(&url);
    let config = file.config()?;
    if let Some(known) = config.servers.iter().find(|server| server.url == url) {
        report.left_out.push(format!(
            "server {shown}: it is already here, as {}",
            known.name
        ));
        return Ok(());
    }
    let name = free_name(&config, &url);
    let mut entry = Table::from_iter([("name", &name), ("url", &written)]);
    if let Some(key) = old.text("deviceKey")? {
        entry["device_key"] = value(key);
    }
    if old.take("trustLocal") == Some(Value::Bool(true)) {
        entry["trust_local"] = value(true);
    }
    report.note(
        format!("server {shown} as {name}"),
        file.push("servers", entry),
    );
    report.left_out.extend(old.unread());
    Ok(())
}

/// agent-phonon's servers have no names, so each gets that of its host.
fn free_name(config: &Config, url: &Url) -> String {
    let host = url.host_str().unwrap_or_default();
    let is_taken = |name: &str| {
        config
            .servers
            .iter()
            .any(|server| server.name.eq_ignore_ascii_case(name))
    };
    let numbered = (2..).map(|number| format!("{host}-{number}"));
    let mut names = std::iter::once(host.to_owned()).chain(numbered);
    names.find(|name| !is_taken(name)).unwrap_or_default()
}

fn import_database(
    database: &Path,
    config: &Config,
    dry_run: bool,
    report: &mut Report,
) -> Result<()> {
    let old = match Predecessor::read(database) {
        Ok(old) => old,
        Err(error) => {
            let why = if database.exists() {
                error.message
            } else {
                "it does not exist".into()
            };
            report
                .left_out
                .push(format!("the projects in {}: {why}", tilde(database)));
            return Ok(());
        }
    };
    let mut rows = Vec::new();
    for project in old.projects {
        let what = format!("project {} at {}", project.name, tilde(&project.path));
        match project_row(project) {
            Ok(row) => rows.push((what, row)),
            Err(why) => report.note(what, Err(why)),
        }
    }
    let servers = config
        .servers
        .iter()
        .map(|server| Policy::for_server(config, server));
    let owner = config.servers.is_empty().then(|| Policy::for_owner(config));
    let policies: Vec<_> = servers.chain(owner).collect();
    for (what, row) in &mut rows {
        if policies
            .iter()
            .all(|policy| policy.check_project_path(&row.path).is_err())
        {
            what.push_str(" (hidden until a policy's `allowed_project_roots` covers it)");
        }
    }
    if dry_run {
        report
            .imported
            .extend(rows.into_iter().map(|(what, _)| what));
    } else if !rows.is_empty() {
        store::amend(&config.data_dir, |tx| {
            rows.into_iter().try_for_each(|(what, row)| {
                match tx.add_project(&row) {
                    Ok(()) => report.imported.push(what),
                    Err(error) if error.code == Code::ProjectExists => {
                        report.left_out.push(format!("{what}: it is already here"));
                    }
                    Err(error) => return Err(error),
                }
                Ok(())
            })
        })?;
    }
    for (noun, count) in old.left_behind {
        report.left_out.push(format!(
            "{}: only projects are carried over",
            plural(count, noun)
        ));
    }
    Ok(())
}

/// The project keeps its id, which servers have stored.
fn project_row(project: OldProject) -> Result<ProjectRow> {
    if !project.path.is_dir() {
        return Err(Failure::because("its directory is gone"));
    }
    let created_at = project.created_at.parse::<jiff::Timestamp>();
    Ok(ProjectRow {
        id: project.id,
        name: project.name,
        path: policy::resolve(&project.path)?,
        git: project.git,
        created_at: created_at.map_or_else(|_| Time::now(), Time::from),
    })
}
