//! Starts processes for one data directory, and knows their keepers.

use std::collections::{BTreeMap, HashMap};
use std::ffi::OsString;
use std::io;
use std::os::fd::OwnedFd;
use std::os::unix::fs::DirBuilderExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::{Arc, Weak};
use std::time::Duration;

use futures_util::future::join_all;
use parking_lot::Mutex;
use tokio::io::AsyncReadExt;
use tokio::net::UnixStream;
use tokio::sync::mpsc;

use super::child::{Child, Position};
use super::keeper::protocol::{self, Report, Request, Start, Survival};
use super::keeper_client::{Directory, KeeperClient, Output, Phase};
use super::spec::{SpawnError, Spec};
use super::sweep::{self, MARK_VARIABLE};
use super::{inheritance, keeper};
use crate::sys::sandbox::{Confinement, Unavailable, View};
use crate::sys::socket;

/// A keeper, and its output while no `Child` reads that.
type Connected = (Arc<KeeperClient>, mpsc::Receiver<Output>);

#[derive(Clone)]
pub struct Launcher(Arc<Shared>);

struct Shared {
    instance: String,
    /// Holds a directory for each keeper, named `OWNER.RANDOM`.
    directory: PathBuf,
    settings: Mutex<Settings>,
    /// The keepers that can outlive the daemon, by owner.
    keepers: Mutex<HashMap<String, Vec<Weak<KeeperClient>>>>,
    /// Those that an earlier daemon started, until their owner claims them or gives them up.
    adopted: Mutex<HashMap<String, Vec<Connected>>>,
}

#[derive(Default)]
struct Settings {
    secrets: Vec<String>,
    variables: BTreeMap<OsString, OsString>,
    unattended: Duration,
}

impl Launcher {
    /// `instance` sets this data directory's processes apart from any other's.
    pub fn new(instance: &str, directory: PathBuf) -> Self {
        Self(Arc::new(Shared {
            instance: instance.into(),
            directory,
            settings: Mutex::default(),
            keepers: Mutex::default(),
            adopted: Mutex::default(),
        }))
    }

    /// `secrets` are variables to keep from every later child.
    pub fn configure(&self, secrets: Vec<String>, unattended: Duration) {
        let mut settings = self.0.settings.lock();
        settings.secrets.extend(secrets);
        settings.secrets.sort();
        settings.secrets.dedup();
        settings.variables = inheritance::variables(&settings.secrets);
        settings.unattended = unattended;
    }

    /// The inherited variables that can change what an agent does.
    pub fn variables(&self) -> Vec<(OsString, OsString)> {
        let all = self.0.settings.lock().variables.clone().into_iter();
        all.filter(|(name, _)| !inheritance::is_incidental(name))
            .collect()
    }

    /// For a process of `owner`, such as a session, that is to outlive the daemon.
    pub fn scope(&self, owner: &str) -> Scope {
        let name = format!("{owner}.{:08x}", fastrand::u32(..));
        self.named_scope(Some(owner.into()), &name, self.0.directory.join(&name))
    }

    /// For a command or probe that ends with the daemon.
    pub fn own_scope(&self) -> Scope {
        let name = format!("phonond-{}", uuid::Uuid::new_v4().simple());
        self.named_scope(None, &name, std::env::temp_dir().join(&name))
    }

    fn named_scope(&self, owner: Option<String>, name: &str, directory: PathBuf) -> Scope {
        Scope {
            launcher: self.clone(),
            owner,
            mark: format!("{}:{name}:", self.0.instance),
            directory: Arc::new(Directory(directory)),
            is_apart: false,
            sandbox: None,
        }
    }

    /// Connects to the keepers that earlier daemons left, and ends whatever else they left.
    pub async fn adopt(&self) {
        let mut spared = Vec::new();
        let mut entries = tokio::fs::read_dir(&self.0.directory).await.ok();
        while let Some(Ok(Some(entry))) = async { Some(entries.as_mut()?.next_entry().await) }.await
        {
            let name = entry.file_name().to_string_lossy().into_owned();
            let owner = name.rsplit_once('.').map_or(&*name, |(owner, _)| owner);
            let scope = self.named_scope(Some(owner.into()), &name, entry.path());
            if let Ok(keeper) = scope.reconnect().await {
                spared.push(scope.mark.clone());
                self.0
                    .adopted
                    .lock()
                    .entry(owner.into())
                    .or_default()
                    .push(keeper);
            }
        }
        sweep::sweep(format!("{}:", self.0.instance), spared).await;
    }

    /// The owners of adopted keepers. Each must `claim` or `end` its own.
    pub fn unclaimed(&self) -> Vec<String> {
        self.0.adopted.lock().keys().cloned().collect()
    }

    /// Gives the owner's adopted process that `position` names, if its keeper is there, and stops
    /// the owner's other adopted processes.
    pub async fn claim(&self, owner: &str, position: Option<Position>) -> Option<Child> {
        let adopted = self.0.adopted.lock().remove(owner)?;
        let mut claimed = None;
        for (client, outputs) in adopted {
            match position.clone().filter(|it| it.mark == client.mark) {
                Some(position) => claimed = Some(Child::new(client, outputs, position)),
                None => {
                    Child::new(client, outputs, Position::default())
                        .stop()
                        .await
                }
            }
        }
        claimed
    }

    /// Ends all that was ever started for `owner`.
    pub async fn end(&self, owner: &str) {
        self.0.adopted.lock().remove(owner);
        let keepers = self.0.keepers.lock().remove(owner);
        end(keepers.into_iter().flatten()).await;
    }

    /// Ends everything that any daemon of this data directory started.
    pub async fn end_all(&self) {
        self.0.adopted.lock().clear();
        let keepers = std::mem::take(&mut *self.0.keepers.lock());
        end(keepers.into_values().flatten()).await;
        sweep::sweep(format!("{}:", self.0.instance), Vec::new()).await;
    }
}

fn make_private(directory: PathBuf) -> io::Result<PathBuf> {
    let mut builder = std::fs::DirBuilder::new();
    builder.recursive(true).mode(0o700).create(&directory)?;
    Ok(directory)
}

async fn end(keepers: impl Iterator<Item = Weak<KeeperClient>>) {
    let each = keepers
        .filter_map(|keeper| keeper.upgrade())
        .map(async |keeper| {
            keeper.request(&Request::End);
            keeper.enforce(Phase::Gone).await;
        });
    join_all(each).await;
}

/// The place and the mark of one process and its descendants.
#[derive(Clone)]
pub struct Scope {
    launcher: Launcher,
    /// None if the process ends with the daemon.
    owner: Option<String>,
    pub(super) mark: String,
    directory: Arc<Directory>,
    /// The process's files lie below the keeper's, so that a sandbox can show them alone.
    is_apart: bool,
    sandbox: Option<Arc<Confinement>>,
}

impl Scope {
    /// A private directory for the process's files and sockets, removed with it. Blocks.
    pub fn directory(&self) -> io::Result<PathBuf> {
        make_private(match self.is_apart {
            true => self.directory.0.join("agent"),
            false => self.directory.0.clone(),
        })
    }

    pub fn apart_from_keeper(self) -> Self {
        Self {
            is_apart: true,
            ..self
        }
    }

    /// From now on, all that it starts is in a sandbox with this view.
    pub async fn confine(self, view: View) -> Result<Self, Unavailable> {
        let variables = self.launcher.0.settings.lock().variables.clone();
        let sandbox = tokio::task::spawn_blocking(|| Confinement::new(view, variables));
        Ok(Self {
            sandbox: Some(Arc::new(sandbox.await.map_err(io::Error::from)??)),
            ..self
        })
    }

    /// Makes this process the program, on the same terminal. Returns only if that fails.
    pub fn exec(&self, spec: &Spec) -> io::Error {
        match self.sandbox.as_ref().map(|it| it.command(spec, true)) {
            Some(Ok(mut command)) => command.exec(),
            Some(Err(error)) => error,
            None => io::ErrorKind::Unsupported.into(),
        }
    }

    /// Starts a program that is spoken to in lines. If it cannot start, its `Exit` says so.
    pub fn spawn(&self, spec: &Spec) -> Result<Child, SpawnError> {
        (self.start_keeper(spec, false)).map_err(|error| SpawnError::new(spec, error))
    }

    /// Prepares a program that starts with its one input, and whose output is plain text.
    pub fn spawn_one_shot(&self, spec: &Spec) -> Result<Child, SpawnError> {
        (self.start_keeper(spec, true)).map_err(|error| SpawnError::new(spec, error))
    }

    /// For a program that has no keeper.
    pub(super) fn command(&self, spec: &Spec) -> io::Result<Command> {
        let marked = spec.clone().envs([(MARK_VARIABLE, &self.mark)]);
        let mut command = marked.command_in(self.sandbox.as_ref())?;
        if self.sandbox.is_none() {
            return Ok(self.inherit(command));
        }
        inheritance::restore_open_files(&mut command);
        Ok(command)
    }

    /// The command with all that it inherits.
    fn inherit(&self, mut command: Command) -> Command {
        let own: Vec<_> = (command.get_envs())
            .filter_map(|(name, value)| Some((name.to_owned(), value?.to_owned())))
            .collect();
        let settings = self.launcher.0.settings.lock();
        command.env_clear().envs(&settings.variables).envs(own);
        command.env(MARK_VARIABLE, &self.mark);
        inheritance::restore_open_files(&mut command);
        command
    }

    fn start_keeper(&self, spec: &Spec, is_one_shot: bool) -> io::Result<Child> {
        let unattended = self.launcher.0.settings.lock().unattended;
        let own = |_| make_private(self.directory.0.clone());
        let directory = self.owner.as_ref().map(own).transpose()?;
        let start = Start {
            spec: spec.clone().envs([(MARK_VARIABLE, &self.mark)]),
            is_one_shot,
            sandbox: self.sandbox.clone(),
            survival: directory.map(|directory| Survival {
                directory,
                unattended,
            }),
        };
        let (ours, theirs) = std::os::unix::net::UnixStream::pair()?;
        ours.set_nonblocking(true)?;
        let stream = UnixStream::from_std(ours)?;
        let mut command = self.inherit(Command::new(Spec::own_program().program));
        command.arg0("phonond").arg(keeper::ARGUMENT);
        command
            .stdin(OwnedFd::from(theirs))
            .stdout(Stdio::null())
            .stderr(Stdio::null());
        // The client reaps it.
        command.spawn()?;
        let (client, outputs) = self.attach(stream);
        client.request(&Request::Start(start));
        let position = Position::at_start(self.mark.clone(), is_one_shot);
        Ok(Child::new(client, outputs, position))
    }

    /// A socket that answers proves that its keeper lives.
    async fn reconnect(&self) -> io::Result<Connected> {
        let directory: &Path = &self.directory.0;
        if let Ok(file) = tokio::fs::File::open(directory.join(protocol::LAST_FRAMES)).await {
            let mut bye = bytes::BytesMut::new();
            protocol::put_message(&mut bye, &Report::Bye);
            let (mark, directory) = (self.mark.clone(), Arc::clone(&self.directory));
            let frames = file.chain(io::Cursor::new(bye));
            return Ok(KeeperClient::open(
                mark,
                directory,
                frames,
                tokio::io::sink(),
            ));
        }
        let address = socket::Address::of(directory, protocol::SOCKET)?;
        Ok(self.attach(UnixStream::connect(address.path()).await?))
    }

    fn attach(&self, stream: UnixStream) -> Connected {
        let (reader, writer) = stream.into_split();
        let directory = Arc::clone(&self.directory);
        let (client, outputs) = KeeperClient::open(self.mark.clone(), directory, reader, writer);
        if let Some(owner) = self.owner.clone() {
            let mut keepers = self.launcher.0.keepers.lock();
            let own = keepers.entry(owner).or_default();
            own.retain(|keeper| keeper.strong_count() > 0);
            own.push(Arc::downgrade(&client));
        }
        (client, outputs)
    }
}
