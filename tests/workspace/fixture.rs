//! A daemon with one git project, and short ways to act on it from both sides.

use std::fs;
use std::path::{Path, PathBuf};

use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncWrite, AsyncWriteExt, BufReader};
use tokio::net::TcpListener;
use toml::Table;

use crate::support::prelude::*;

pub const INVALID: &str = "errInvalidParams";
pub const DENIED: &str = "errPolicyDenied";
pub const HAS_CHANGES: &str = "errWorktreeHasChanges";
pub const INTERNAL: &str = "errInternal";

pub const SKILL: &str =
    "---\nname: tea\ndescription: Brews tea\nversion: 1.2.0\n---\nBoil water.\n";

pub struct Repo {
    pub rig: Rig,
    pub tenant: Tenant,
    pub id: String,
    pub path: PathBuf,
}

impl Repo {
    /// The project `demo`, with no commit, for a server with these settings.
    pub async fn empty(server_keys: Table) -> Self {
        let (rig, tenant) = Rig::with_server(server_keys).await;
        Self::on(rig, tenant).await
    }

    pub async fn on(rig: Rig, tenant: Tenant) -> Self {
        let project = tenant.project("demo").await;
        Self {
            rig,
            tenant,
            id: text(&project["projectId"]),
            path: text(&project["path"]).into(),
        }
    }

    /// With `a.txt` committed on `main`.
    pub async fn with(server_keys: Table) -> Self {
        let repo = Self::empty(server_keys).await;
        repo.commit("a.txt", "one\n");
        repo
    }

    pub async fn strict() -> Self {
        Self::with(Table::new()).await
    }

    pub async fn trusted() -> Self {
        Self::with(toml! { trust_local = true }).await
    }

    /// Also serves the tenant `other`, which shares the workspace root.
    pub async fn shared() -> (Self, Tenant) {
        let mut rig = Rig::new();
        let (tenant, other) = (rig.add_tenant("work").await, rig.add_tenant("other").await);
        rig.configure_server("work", toml! { trust_local = true });
        rig.start().await;
        let repo = Self::on(rig, tenant).await;
        repo.commit("a.txt", "one\n");
        (repo, other)
    }

    /// Starts the daemon again, with more settings for the server.
    pub async fn reconfigure(&mut self, server_keys: Table) {
        self.rig.configure_server("work", server_keys);
        self.rig.restart().await;
    }

    /// With `projectId` filled in.
    pub async fn call(&self, method: &str, params: Value) -> Value {
        self.tenant.call(method, self.own(params)).await
    }

    /// Gives the error's message.
    pub async fn refused(&self, code: &str, method: &str, params: Value) -> String {
        self.tenant
            .refused(code, method, self.own(params))
            .await
            .message
    }

    fn own(&self, params: Value) -> Value {
        with(json!({"projectId": self.id}), params)
    }

    pub async fn session(&self, params: Value) -> Session {
        self.tenant
            .session_with(with(json!({"project": self.id}), params))
            .await
    }

    /// A worktree on a new branch: `{worktreeId}`, and its directory.
    pub async fn worktree(&self, branch: &str) -> (Value, PathBuf) {
        let params = json!({"baseBranch": "main", "newBranch": branch});
        let made = &self.call("project.worktree.create", params).await["worktree"];
        (
            json!({"worktreeId": made["worktreeId"]}),
            text(&made["path"]).into(),
        )
    }

    /// Installs the project skill `tea`, unless `params` say otherwise.
    pub async fn install(&self, params: Value) -> Value {
        self.call("skill.install", tea(params)).await["skill"].take()
    }

    /// Runs git as the owner would, and gives what it printed.
    pub fn git(&self, args: &[&str]) -> String {
        let mut git = self.rig.program("git").into_std();
        let output = git.current_dir(&self.path).args(args).output().unwrap();
        assert!(output.status.success(), "git {args:?}: {output:?}");
        String::from_utf8(output.stdout).unwrap().trim_end().into()
    }

    /// Runs git in `dir`, with arguments that hold no space.
    pub fn git_in(&self, dir: &Path, args: &str) -> String {
        let first = [
            "-c",
            "protocol.file.allow=always",
            "-C",
            dir.to_str().unwrap(),
        ];
        self.git(&first.into_iter().chain(args.split(' ')).collect::<Vec<_>>())
    }

    pub fn run(&self, args: &str) -> String {
        self.git_in(&self.path, args)
    }

    pub fn write(&self, path: &str, contents: impl AsRef<[u8]>) {
        put(&self.path.join(path), contents);
    }

    pub fn read(&self, path: &str) -> String {
        fs::read_to_string(self.path.join(path)).unwrap()
    }

    /// Commits one file, with its name as the subject, and gives the sha.
    pub fn commit(&self, path: &str, contents: &str) -> String {
        self.write(path, contents);
        self.git(&["add", "--", path]);
        self.git(&["commit", "-m", path]);
        self.git(&["rev-parse", "HEAD"])
    }
}

pub fn with(mut params: Value, more: Value) -> Value {
    let more = more.as_object().unwrap().clone();
    params.as_object_mut().unwrap().extend(more);
    params
}

pub fn message() -> Value {
    json!({"message": "m"})
}

pub fn inline(files: Value) -> Value {
    json!({"source": {"kind": "inline", "files": files}})
}

/// The params of `skill.install` or `skill.uninstall` for the project skill `tea`.
pub fn tea(more: Value) -> Value {
    let target = json!({"agent": AGENT, "name": "tea", "scope": "project"});
    with(with(target, inline(json!({"SKILL.md": SKILL}))), more)
}

pub fn put(path: &Path, contents: impl AsRef<[u8]>) {
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(path, contents).unwrap();
}

pub fn put_script(path: &Path, body: &str) {
    put(path, format!("#!/bin/sh\n{body}\n"));
    fs::set_permissions(path, std::os::unix::fs::PermissionsExt::from_mode(0o755)).unwrap();
}

/// The names in a directory, sorted.
pub fn names(directory: &Path) -> Vec<String> {
    let entries = directory.read_dir().unwrap();
    let mut names: Vec<_> = entries
        .map(|entry| entry.unwrap().file_name().into_string().unwrap())
        .collect();
    names.sort();
    names
}

/// One text field of each item of a list.
pub fn each(list: &Value, field: &str) -> Vec<String> {
    list.as_array()
        .unwrap()
        .iter()
        .map(|item| text(&item[field]))
        .collect()
}

/// A web server on loopback, whose `answer` turns a path into a status with headers, and a body.
pub async fn serve(
    tls: Option<tokio_rustls::TlsAcceptor>,
    answer: impl Fn(&str) -> (String, Vec<u8>) + Send + Sync + 'static,
) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let scheme = if tls.is_some() { "https" } else { "http" };
    let url = format!("{scheme}://{}", listener.local_addr().unwrap());
    tokio::spawn(async move {
        while let Ok((socket, _)) = listener.accept().await {
            let _ = match &tls {
                Some(tls) => async { respond(tls.accept(socket).await?, &answer).await }.await,
                None => respond(socket, &answer).await,
            };
        }
    });
    url
}

async fn respond(
    socket: impl AsyncRead + AsyncWrite + Unpin,
    answer: &impl Fn(&str) -> (String, Vec<u8>),
) -> std::io::Result<()> {
    let (mut socket, mut request) = (BufReader::new(socket), String::new());
    while socket.read_line(&mut request).await? > "\r\n".len() {}
    let (head, body) = answer(request.split(' ').nth(1).unwrap_or_default());
    let head = format!("HTTP/1.1 {head}\r\nconnection: close\r\n\r\n");
    socket
        .write_all(&[head.into_bytes(), body].concat())
        .await?;
    socket.shutdown().await
}
