//! The real binary, with a config, a home and an environment of its own.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fs::{self, File};
use std::io::Write;
use std::net::SocketAddr;
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};
use std::process::{ExitStatus, Stdio};
use std::sync::Arc;

use rustix::process::Signal;
use rustls::crypto::CryptoProvider;
use tempfile::TempDir;
use tokio::io::AsyncWriteExt;
use tokio::net::{TcpSocket, TcpStream};
use tokio::process::{Child, Command};
use toml::{Table, Value, toml};

use super::claude::{AGENT, Claude};
use super::process;
use super::tenant::Tenant;
use super::wait::{eventually, in_time, until};

pub const HTTP_TOKEN: &str = "test-http-token-0123456789";
pub const DEVICE_KEY: &str = "test-device-key";
const GIT_CONFIG: &str =
    "[user]\nname = Test\nemail = test@example.com\n[init]\ndefaultBranch = main\n";

/// What a finished command printed.
#[derive(Debug)]
pub struct Output {
    pub status: ExitStatus,
    pub stdout: String,
    pub stderr: String,
}

pub struct Rig {
    /// Written to [`Self::config_file`] before a launch or a command, if it has changed.
    pub config: Table,
    /// The whole environment. `PATH` starts with `bin` under [`Self::root`].
    pub env: BTreeMap<String, OsString>,
    /// Cargo's build, unless `PHONOND` names another.
    pub binary: PathBuf,
    pub claude: Claude,
    pub root: PathBuf,
    pub home: PathBuf,
    pub workspace: PathBuf,
    pub data_dir: PathBuf,
    pub config_file: PathBuf,
    pub http_address: SocketAddr,
    tenants: Vec<Tenant>,
    daemon: Option<Child>,
    written: parking_lot::Mutex<Table>,
    _http_reservation: Option<TcpSocket>,
    _directory: TempDir,
}

impl Rig {
    /// A running daemon that has connected to one tenant, named `work`.
    pub async fn started() -> (Self, Tenant) {
        Self::with_server(Table::new()).await
    }

    /// As [`Self::started`], with more keys in the tenant's `[[servers]]` entry.
    pub async fn with_server(keys: Table) -> (Self, Tenant) {
        Self::with(Table::new(), keys).await
    }

    /// As [`Self::with_server`], with more keys at the top of the config too.
    pub async fn with(top_keys: Table, server_keys: Table) -> (Self, Tenant) {
        let mut rig = Self::new();
        let tenant = rig.add_tenant("work").await;
        rig.configure(top_keys);
        rig.configure_server("work", server_keys);
        rig.start().await;
        (rig, tenant)
    }

    /// A config with the fake agent and no server. Nothing runs yet.
    pub fn new() -> Self {
        let directory = TempDir::with_prefix("phonond-").unwrap();
        let root = directory.path().canonicalize().unwrap();
        let [home, workspace, bin, data_dir] =
            ["home", "projects", "bin", "data"].map(|name| root.join(name));
        for folder in [&home, &workspace, &bin] {
            fs::create_dir(folder).unwrap();
        }
        fs::write(home.join(".gitconfig"), GIT_CONFIG).unwrap();

        // On Linux a socket that is bound but not listening keeps its port for the daemon.
        let reservation = TcpSocket::new_v4().unwrap();
        reservation.set_reuseaddr(true).unwrap();
        reservation.bind(([127, 0, 0, 1], 0).into()).unwrap();
        let http_address = reservation.local_addr().unwrap();

        let [data, projects, claude] =
            [&data_dir, &workspace, Claude::program()].map(|path| path.to_str().unwrap());
        let listen = http_address.to_string();
        let config = toml! {
            device_id = "test-device"
            data_dir = data
            workspace_root = projects
            detect_agents = false

            [http]
            listen = listen
            token = HTTP_TOKEN

            [[agents]]
            id = AGENT
            kind = "claude-code"
            command = claude
        };
        let path = format!("{}:/usr/bin:/bin", bin.display());
        Self {
            config,
            env: [
                ("HOME".into(), home.clone().into()),
                ("PATH".into(), path.into()),
            ]
            .into(),
            binary: std::env::var_os("PHONOND")
                .map_or(env!("CARGO_BIN_EXE_phonond").into(), |path| {
                    std::path::absolute(path).unwrap()
                }),
            claude: Claude::at_home(&home),
            config_file: root.join("phonond.toml"),
            root,
            home,
            workspace,
            data_dir,
            http_address,
            tenants: Vec::new(),
            daemon: None,
            written: parking_lot::Mutex::default(),
            _http_reservation: cfg!(target_os = "linux").then_some(reservation),
            _directory: directory,
        }
    }

    // The config

    /// Starts a tenant and lists it under `[[servers]]`.
    pub async fn add_tenant(&mut self, name: &str) -> Tenant {
        let tenant = Tenant::listen(name).await;
        let url = tenant.url();
        self.configure_server(name, toml! { url = url device_key = DEVICE_KEY });
        self.tenants.push(tenant.clone());
        tenant
    }

    /// Merges keys into the config, table by table: `toml! { [http] token = "t" }`.
    pub fn configure(&mut self, keys: Table) {
        merge(&mut self.config, keys);
    }

    /// Merges keys into the `[[servers]]` entry with this name, which is added if it is missing.
    pub fn configure_server(&mut self, name: &str, keys: Table) {
        merge(self.entry("servers", "name", name), keys);
    }

    /// Merges keys into the `[[agents]]` entry with this id, which is added if it is missing.
    pub fn configure_agent(&mut self, id: &str, keys: Table) {
        merge(self.entry("agents", "id", id), keys);
    }

    /// Leaves the file alone while [`Self::config`] is unchanged, so that edits to it last.
    pub fn write_config(&self) {
        let mut written = self.written.lock();
        if *written != self.config {
            let mut file = File::options()
                .write(true)
                .create(true)
                .truncate(true)
                .mode(0o600)
                .open(&self.config_file)
                .unwrap();
            file.write_all(self.config.to_string().as_bytes()).unwrap();
            *written = self.config.clone();
        }
    }

    fn entry(&mut self, list: &str, key: &str, name: &str) -> &mut Table {
        let list = self
            .config
            .entry(list)
            .or_insert(Value::Array(Vec::new()))
            .as_array_mut()
            .unwrap();
        let at = list
            .iter()
            .position(|entry| entry[key].as_str() == Some(name))
            .unwrap_or_else(|| {
                list.push(Table::from_iter([(key.to_owned(), name.into())]).into());
                list.len() - 1
            });
        list[at].as_table_mut().unwrap()
    }

    // The daemon

    /// Launches the daemon, and waits for it to reach each tenant or, with none, to serve HTTP.
    pub async fn start(&mut self) {
        self.launch();
        let (tenants, address) = (self.tenants.clone(), self.http_address);
        let ready = async || {
            let exit = self.daemon.as_mut().unwrap().try_wait().unwrap();
            assert_eq!(exit, None, "the daemon exited at start-up");
            let is_ready = match tenants.as_slice() {
                [] => TcpStream::connect(address).await.is_ok(),
                tenants => tenants.iter().all(Tenant::is_connected),
            };
            is_ready.then_some(())
        };
        eventually("the daemon to start", ready).await;
    }

    /// Launches the daemon and waits for nothing.
    pub fn launch(&mut self) {
        self.launch_command(self.command(&[]));
    }

    /// Launches this command as the daemon, with its output going to [`Self::log`].
    pub fn launch_command(&mut self, mut command: Command) {
        assert!(self.daemon.is_none(), "the daemon is already running");
        let log = File::options()
            .create(true)
            .append(true)
            .open(self.root.join("daemon.log"))
            .unwrap();
        self.daemon = Some(
            command
                .stdout(log.try_clone().unwrap())
                .stderr(log)
                .spawn()
                .unwrap(),
        );
    }

    pub fn pid(&self) -> u32 {
        self.daemon
            .as_ref()
            .and_then(Child::id)
            .expect("the daemon is not running")
    }

    pub fn signal(&self, signal: Signal) {
        process::signal(self.pid(), signal);
    }

    /// Waits for the daemon to exit.
    pub async fn exited(&mut self) -> ExitStatus {
        let mut daemon = self.daemon.take().expect("the daemon is not running");
        in_time("the daemon to exit", daemon.wait()).await.unwrap()
    }

    /// Sends SIGKILL, and cuts the links, so that frames in flight are lost.
    pub async fn kill(&mut self) {
        self.signal(Signal::KILL);
        self.exited().await;
        self.tenants.iter().for_each(Tenant::cut);
    }

    /// Sends SIGTERM, and waits until the daemon has exited and the tenants have read its last words.
    pub async fn stop(&mut self) -> ExitStatus {
        self.signal(Signal::TERM);
        let status = self.exited().await;
        until("the links to close", || {
            !self.tenants.iter().any(Tenant::is_connected)
        })
        .await;
        status
    }

    /// [`Self::kill`], then [`Self::start`].
    pub async fn restart(&mut self) {
        self.kill().await;
        self.start().await;
    }

    /// Kills the daemon, and then its keepers and agents, as a power cut would.
    pub async fn cut_power(&mut self) {
        self.kill().await;
        until("every process to die", || {
            process::kill_all_inside(&self.root);
            process::all_inside(&self.root).is_empty()
        })
        .await;
    }

    /// [`Self::cut_power`], then [`Self::start`].
    pub async fn reboot(&mut self) {
        self.cut_power().await;
        self.start().await;
    }

    /// The keepers that hold this rig's agents.
    pub fn keepers(&self) -> Vec<u32> {
        process::all_inside(&self.data_dir.join("keepers"))
    }

    /// What every launch so far has printed.
    pub fn log(&self) -> String {
        String::from_utf8_lossy(&fs::read(self.root.join("daemon.log")).unwrap_or_default()).into()
    }

    pub async fn logged(&self, needle: &str) {
        until(&format!("{needle:?} in the log"), || {
            self.log().contains(needle)
        })
        .await;
    }

    /// The most memory that the daemon has ever held. Only Linux tells.
    pub fn peak_memory_bytes(&self) -> Option<u64> {
        process::status_field(self.pid(), "VmHWM").map(|kib| kib * 1024)
    }

    /// The size of the files at the top of the data directory.
    pub fn data_bytes(&self) -> u64 {
        let files = fs::read_dir(&self.data_dir).unwrap();
        files
            .filter_map(|file| Some(file.ok()?.metadata().ok()?.len()))
            .sum()
    }

    // Commands and HTTP

    /// Any program, in the rig's directory and environment.
    pub fn program(&self, path: impl AsRef<Path>) -> Command {
        let mut command = Command::new(path.as_ref());
        command
            .env_clear()
            .envs(&self.env)
            .current_dir(&self.root)
            .stdin(Stdio::null())
            .kill_on_drop(true);
        command
    }

    /// `phonond --config FILE args...`, not yet started.
    pub fn command(&self, args: &[&str]) -> Command {
        self.write_config();
        let mut command = self.program(&self.binary);
        command.arg("--config").arg(&self.config_file).args(args);
        command
    }

    /// Runs `phonond --config FILE args...` to its end.
    pub async fn cli(&self, args: &[&str]) -> Output {
        Output::of(self.command(args), "").await
    }

    /// A request to the local API that carries the token, once the daemon listens.
    pub async fn http(&self, method: &str, path: &str) -> reqwest::RequestBuilder {
        eventually("the local API", async || {
            TcpStream::connect(self.http_address).await.ok()
        })
        .await;
        let url = format!("http://{}{path}", self.http_address);
        http_client()
            .request(method.parse().unwrap(), url)
            .bearer_auth(HTTP_TOKEN)
    }

    /// One series of `/metrics`, named with its labels.
    pub async fn metric(&self, series: &str) -> Option<f64> {
        let response = self.http("GET", "/metrics").await.send().await.unwrap();
        let metrics = response.text().await.unwrap();
        metrics
            .lines()
            .find_map(|line| line.strip_prefix(series)?.trim().parse().ok())
    }
}

impl Output {
    /// Runs a command to its end, with `input` on its standard input.
    pub async fn of(mut command: Command, input: &str) -> Self {
        let mut child = command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap();
        let mut stdin = child.stdin.take().unwrap();
        // The command is free to ignore its input.
        let feed = async move { _ = stdin.write_all(input.as_bytes()).await };
        let ((), output) = tokio::join!(
            feed,
            in_time("the command to exit", child.wait_with_output())
        );
        let output = output.unwrap();
        let [stdout, stderr] =
            [output.stdout, output.stderr].map(|bytes| String::from_utf8_lossy(&bytes).into());
        Self {
            status: output.status,
            stdout,
            stderr,
        }
    }
}

impl Drop for Rig {
    fn drop(&mut self) {
        drop(self.daemon.take());
        process::kill_all_inside(&self.root);
        if std::thread::panicking() {
            let log = self.log();
            let tail = log.lines().skip(log.lines().count().saturating_sub(60));
            eprintln!("The end of the daemon's log:");
            tail.for_each(|line| eprintln!("  {line:.400}"));
            return;
        }
        for tenant in &self.tenants {
            let first = tenant.read(|record| record.violations.first().cloned());
            assert_eq!(first, None, "the stream to {} broke its rules", tenant.name);
        }
    }
}

/// A client for loopback: no proxy, and no certificates to load.
pub fn http_client() -> reqwest::Client {
    install_tls_provider();
    reqwest::Client::builder()
        .no_proxy()
        .tls_certs_only([])
        .build()
        .unwrap()
}

#[expect(
    deprecated,
    reason = "ring is the provider that this crate is built with"
)]
pub fn install_tls_provider() -> Arc<CryptoProvider> {
    let _ = rustls::crypto::ring::default_provider().install_default();
    Arc::clone(CryptoProvider::get_default().unwrap())
}

fn merge(into: &mut Table, keys: Table) {
    for (key, value) in keys {
        match (into.get_mut(&key), value) {
            (Some(Value::Table(inner)), Value::Table(more)) => merge(inner, more),
            (_, value) => _ = into.insert(key, value),
        }
    }
}
