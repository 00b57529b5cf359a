//! Commands that work on the data directory itself: `backup`, and `server`'s `rename`, `rebind`
//! and `forget`.

use std::path::Path;

use super::config_file::{ConfigFile, find_server};
use super::{Failure, Result, setup};
use crate::cli::terminal::{self, say, tilde};
use crate::config::Config;
use crate::protocol::{Error, TenantName};
use crate::store;
use crate::workspace::Sandbox;

pub fn backup(config: &Config, to: &Path) -> Result<()> {
    if to
        .read_dir()
        .is_ok_and(|mut entries| entries.next().is_some())
    {
        return Err(Failure::file("back up to", to, "it is not empty"));
    }
    if store::inspect(&config.data_dir)?.is_none() {
        return Err(Failure::file(
            "back up",
            &config.data_dir,
            "it holds no database yet",
        ));
    }
    store::backup(&config.data_dir, to)?;
    Ok(say(format!(
        "Copied the database and its key to {}.",
        tilde(to)
    ))?)
}

pub fn rename(path: Option<&Path>, name: &str, new_name: &str) -> Result<()> {
    let mut file = ConfigFile::open(path)?;
    let config = file.config()?;
    let (index, server) = find_server(&config, name)?;
    file.rename_server(index, new_name)?;
    require_stopped(&config)?;
    // The file is saved inside the transaction, so that a failure leaves the data as it was.
    store::amend(&config.data_dir, |tx| {
        tx.rename_tenant(&server.name, &new_name.into())?;
        file.save().map_err(Error::internal)
    })?;
    // Without their stored conversations, confined agents are retold from the transcripts.
    let [old, new] = [&*server.name, new_name].map(|it| Sandbox::store_of(&config.data_dir, it));
    let _ = std::fs::rename(old, new);
    Ok(say(format!("{} is now {new_name}.", server.name))?)
}

pub async fn rebind(config: &Config, name: &str) -> Result<()> {
    let (_, server) = find_server(config, name)?;
    let (name, host) = (&server.name, server.host());
    store::amend(&config.data_dir, |tx| tx.rebind(name, &host))?;
    say(format!(
        "The sessions and undelivered events of {name} now belong to {host}."
    ))?;
    setup::apply(config).await
}

pub async fn forget(config: &Config, name: &str, confirmed: bool) -> Result<()> {
    let name =
        find_server(config, name).map_or(TenantName::from(name), |(_, server)| server.name.clone());
    if name.is_local() {
        return Err(Failure::because(
            "`local` is the device's owner, and no server",
        ));
    }
    require_stopped(config)?;
    let question =
        format!("Erase the sessions, undelivered events, schedules and variables of {name}?");
    if !confirmed && !terminal::confirm(&question).await? {
        return Err(Failure::because(
            "nothing was erased; --yes erases without asking",
        ));
    }
    require_stopped(config)?;
    let conversations = Sandbox::store_of(&config.data_dir, &name);
    if conversations.exists() {
        let erased = std::fs::remove_dir_all(&conversations);
        erased.map_err(|error| Failure::file("erase", &conversations, error))?;
    }
    if !store::amend(&config.data_dir, |tx| tx.forget(&name))? {
        return Err(Failure::because(format!(
            "nothing is stored under the name {name}"
        )));
    }
    Ok(say(format!(
        "Erased the data of {name}. Its projects' files are untouched."
    ))?)
}

/// A daemon holds a tenant's sessions, workflows and timers in memory too, under its name.
fn require_stopped(config: &Config) -> Result<()> {
    if store::is_locked(&config.data_dir) {
        return Err(Failure::because(
            "the daemon is running: stop it first, with `phonond service stop` or Ctrl-C",
        ));
    }
    Ok(())
}
