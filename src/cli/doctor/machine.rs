//! The checks of this machine: files, the database, git, the sandbox, the service and the port.

use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use rustix::fs::{Access, access};

use super::Finding;
use crate::cli::sandbox::own_launcher;
use crate::cli::service::{self, Kind};
use crate::cli::terminal::{bytes, tilde};
use crate::config::Config;
use crate::config::policy::Policy;
use crate::protocol::Result;
use crate::store::{self, Inspection};
use crate::sys::sandbox;

pub fn permissions(config: &Config) -> Vec<Finding> {
    let keys = config
        .servers
        .iter()
        .filter_map(|server| server.device_key_file.as_deref());
    let private = [&*config.path, &config.data_dir].into_iter().chain(keys);
    let roots = config
        .servers
        .iter()
        .filter_map(|server| server.workspace_root.as_deref());
    let written = [&*config.data_dir, &config.workspace_root]
        .into_iter()
        .chain(roots);
    let mut findings: Vec<_> = private.filter_map(exposure).collect();
    findings.extend(written.filter_map(obstacle));
    if findings.is_empty() {
        let detail = "secrets are private, and the directories are writable";
        findings.push(Finding::ok("permissions", detail));
    }
    findings
}

fn exposure(path: &Path) -> Option<Finding> {
    let mode = path.metadata().ok()?.permissions().mode();
    let detail = format!("other users can get at {}", tilde(path));
    let quoted = path.display().to_string().replace('\'', r"'\''");
    let fix = format!("chmod go-rwx '{quoted}'");
    (mode & 0o077 != 0).then(|| Finding::failure("permissions", detail, fix))
}

/// Why `directory` could not be made, or written in.
fn obstacle(directory: &Path) -> Option<Finding> {
    let nearest = directory.ancestors().find(|path| path.exists())?;
    let why = match access(nearest, Access::WRITE_OK) {
        _ if !nearest.is_dir() => "not a directory",
        Ok(()) => return None,
        Err(_) => "not writable",
    };
    let fix = format!(
        "mend that, or name another path for {} in the config",
        tilde(directory)
    );
    Some(Finding::failure(
        "permissions",
        format!("{} is {why}", tilde(nearest)),
        fix,
    ))
}

pub fn database(config: &Config, inspection: &Result<Option<Inspection>>) -> Finding {
    if let Err(full) = store::check_room(&config.data_dir) {
        return Finding::failure("database", full, "accepted work goes on once there is room");
    }
    match inspection {
        Ok(None) => Finding::ok("database", "none yet; the first start makes it"),
        Ok(Some(Inspection { file, .. })) => {
            let size = bytes(file.metadata().map_or(0, |file| file.len()));
            Finding::ok("database", format!("{} is sound, {size}", tilde(file)))
        }
        Err(error) => {
            let fix = "stop the daemon, and put a copy from `phonond backup` in the data directory's place";
            Finding::failure("database", error, fix)
        }
    }
}

pub fn git() -> Finding {
    match which::which_global("git") {
        Ok(path) => Finding::ok("git", tilde(&path)),
        Err(_) => Finding::warning("git", "not on PATH, and projects use it", "install git"),
    }
}

/// A sandbox that cannot be set up is a failure only if a tenant is to be confined.
pub async fn sandbox(config: &Config) -> Finding {
    let servers = config.servers.iter();
    let policies = servers.map(|server| (&*server.name, Policy::for_server(config, server)));
    let policies = policies.chain([("local", Policy::for_owner(config))]);
    let (confined, open): (Vec<_>, Vec<_>) = policies.partition(|(_, it)| it.is_sandboxed());
    let checked = sandbox::check(own_launcher(config).own_scope()).await;
    for (name, policy) in &confined {
        let mut writable = policy.sandbox_writable.iter();
        let too_wide = writable.find_map(|path| policy.check_confinable(path).err());
        if let Some(error) = too_wide.filter(|_| checked.is_ok()) {
            let fix = format!("name a narrower directory in the `sandbox_writable` of {name}");
            return Finding::warning("sandbox", error, fix);
        }
    }
    let names = |tenants: &[(&str, Policy)]| {
        let names: Vec<_> = tenants.iter().map(|(name, _)| *name).collect();
        names.join(", ")
    };
    match (checked, confined.is_empty()) {
        (Ok(()), false) => Finding::ok("sandbox", format!("confines {}", names(&confined))),
        (Ok(()), true) => Finding::ok("sandbox", format!("works, and is off for {}", names(&open))),
        (Err(error), true) => Finding::ok("sandbox", format!("not in use ({error})")),
        (Err(error), false) => {
            let detail = format!(
                "the work of {} is refused: {}",
                names(&confined),
                error.cause
            );
            Finding::failure("sandbox", detail, error.cure)
        }
    }
}

pub fn service(config: &Config) -> Vec<Finding> {
    let manager = Kind::default().manager();
    if !manager.is_installed() {
        let fix = "run `phonond service install` to keep the daemon running";
        return vec![Finding::warning("service", "not installed", fix)];
    }
    let mut findings = vec![match manager.state() {
        Ok(state) if state.running => Finding::ok("service", "running"),
        Ok(state) => {
            let fix = format!(
                "see `{}`, then run `phonond service install` again",
                manager.log_command()
            );
            Finding::warning("service", format!("not running ({})", state.state), fix)
        }
        Err(error) => Finding::warning("service", error, "run this in a login session of your own"),
    }];
    let caveats = (manager.caveat().into_iter()).chain(service::variables_left_behind(config));
    findings.extend(caveats.map(|(what, fix)| Finding::warning("service", what, fix)));
    findings
}

pub fn stopped_daemon(config: &Config) -> Finding {
    let address = config.http.listen;
    match config
        .http
        .enabled
        .then(|| std::net::TcpListener::bind(address))
    {
        Some(Err(error)) => {
            let detail = format!("not running, and it could not listen on {address}: {error}");
            let fix = "stop what uses the port (agent-phonon does), or change `[http] listen`";
            Finding::failure("daemon", detail, fix)
        }
        _ => Finding::warning(
            "daemon",
            "not running",
            "run `phonond`, or start the service",
        ),
    }
}
