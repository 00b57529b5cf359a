//! `file.*`

mod tree;

use std::io;
use std::num::NonZeroUsize;

use base64::prelude::{BASE64_STANDARD, Engine};

pub(super) use tree::Tree;

use crate::config::policy::{Permission, Policy};
use crate::protocol::file::{
    DeleteParams, DeleteResponse, Encoding, ListParams, ListResponse, MkdirParams, MkdirResponse,
    ReadParams, ReadResponse, StatParams, StatResponse, WriteParams, WriteResponse, decode_base64,
};
use crate::protocol::{Error, Result, WorktreeId, fit, params};
use crate::workspace::disk::{blocking, failure, fitted_text};
use crate::workspace::{Caller, Workspace};

impl Workspace {
    /// Runs `work` off the runtime, with the bytes that a reply has room for beside `path`.
    async fn in_tree<T: Send + 'static>(
        &self,
        caller: &Caller,
        (project, worktree): (&str, Option<&WorktreeId>),
        path: String,
        work: impl FnOnce(&Tree, &Policy, String, usize) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        if path.is_empty() || path.starts_with('/') {
            return Err(Error::invalid(
                "path must be relative to the project, and not empty",
            ));
        }
        let workdir = self.workdir(caller, project, worktree).await?;
        let policy = caller.policy();
        let budget = caller.payload_bytes.saturating_sub(fit::json_len(&path));
        blocking(move || work(&Tree::open(workdir.dir)?, &policy, path, budget)).await
    }

    pub async fn read_file(&self, caller: &Caller, params: ReadParams) -> Result<ReadResponse> {
        let at = (params.project_id.as_str(), params.worktree_id.as_ref());
        let (encoding, asked) = (
            params.encoding,
            params.max_bytes.map_or(usize::MAX, NonZeroUsize::get),
        );
        self.in_tree(
            caller,
            at,
            params.path,
            move |tree, policy, path, budget| {
                let real = tree.resolve(&path)?;
                policy.check_contents(&tree.absolute(&path))?;
                let room = match encoding {
                    Encoding::Utf8 => budget,
                    Encoding::Base64 => budget / 4 * 3,
                };
                let read = tree.read(&real, asked.min(room));
                let (bytes, size_bytes) = read.map_err(|error| failure(&path, &error))?;
                let cut = (bytes.len() as u64) < size_bytes;
                let (data, truncated) = match encoding {
                    Encoding::Utf8 => fitted_text(&bytes, cut, budget),
                    Encoding::Base64 => (BASE64_STANDARD.encode(bytes), cut),
                };
                Ok(ReadResponse {
                    path,
                    encoding,
                    data,
                    size_bytes,
                    truncated,
                })
            },
        )
        .await
    }

    pub async fn write_file(&self, caller: &Caller, params: WriteParams) -> Result<WriteResponse> {
        let at = (params.project_id.as_str(), params.worktree_id.as_ref());
        let (encoding, data) = (params.encoding, params.data);
        let (overwrite, create_dirs) = (params.overwrite, params.create_dirs);
        self.in_tree(caller, at, params.path, move |tree, policy, path, _| {
            let real = tree.resolve(&path)?;
            policy.check_contents(&tree.absolute(&path))?;
            policy.check_write(&tree.absolute(&path))?;
            if path.ends_with('/') {
                return Err(failure(&path, &io::ErrorKind::IsADirectory.into()));
            }
            let bytes = match encoding {
                Encoding::Utf8 => data.into_bytes(),
                Encoding::Base64 => decode_base64(data)
                    .map_err(|error| Error::invalid(format!("data is not base64: {error}")))?,
            };
            policy.check_text(&real, &bytes)?;
            if let Some(parent) = real.parent().filter(|_| create_dirs.unwrap_or(true)) {
                tree.make_directory(parent, true)
                    .map_err(|error| failure(&path, &error))?;
            }
            let written = tree.write(&real, &bytes, overwrite.unwrap_or(true));
            written.map_err(|error| failure(&path, &error))?;
            Ok(WriteResponse {
                path,
                size_bytes: bytes.len(),
                written: true,
            })
        })
        .await
    }

    pub async fn delete_file(
        &self,
        caller: &Caller,
        params: DeleteParams,
    ) -> Result<DeleteResponse> {
        (caller.policy).require(Permission::DeleteFiles, "deleting files")?;
        let at = (params.project_id.as_str(), params.worktree_id.as_ref());
        let recursive = params.recursive;
        self.in_tree(caller, at, params.path, move |tree, policy, path, _| {
            let real = tree.resolve_parent(&path)?;
            if real.file_name().is_none() {
                return Err(Error::invalid(
                    "path is the project itself, which project.remove deletes",
                ));
            }
            policy.check_contents(&tree.absolute(&path))?;
            policy.check_write(&tree.absolute(&path))?;
            tree.delete(policy, &real, recursive)?;
            Ok(DeleteResponse {
                path,
                deleted: true,
            })
        })
        .await
    }

    pub async fn list_files(&self, caller: &Caller, params: ListParams) -> Result<ListResponse> {
        let limit = params::limit(params.limit, 500, 10_000)? as usize;
        let at = (params.project_id.as_str(), params.worktree_id.as_ref());
        let (path, recursive) = (params.path.unwrap_or_else(|| ".".into()), params.recursive);
        self.in_tree(caller, at, path, move |tree, _, path, budget| {
            let listed = tree.list(&tree.resolve(&path)?, recursive, limit);
            let (mut entries, left_out) = listed.map_err(|error| failure(&path, &error))?;
            let truncated = fit::keep_fitting(&mut entries, budget) || left_out;
            Ok(ListResponse {
                path,
                entries,
                truncated,
            })
        })
        .await
    }

    pub async fn stat_file(&self, caller: &Caller, params: StatParams) -> Result<StatResponse> {
        let at = (params.project_id.as_str(), params.worktree_id.as_ref());
        self.in_tree(caller, at, params.path, |tree, _, path, _| {
            let stat = tree.entry(&tree.resolve_parent(&path)?);
            let mut stat = stat.map_err(|error| failure(&path, &error))?;
            stat.path = path;
            Ok(StatResponse { stat })
        })
        .await
    }

    pub async fn make_directory(
        &self,
        caller: &Caller,
        params: MkdirParams,
    ) -> Result<MkdirResponse> {
        let at = (params.project_id.as_str(), params.worktree_id.as_ref());
        let recursive = params.recursive.unwrap_or(true);
        self.in_tree(caller, at, params.path, move |tree, policy, path, _| {
            let real = tree.resolve(&path)?;
            policy.check_write(&tree.absolute(&path))?;
            tree.make_directory(&real, recursive)
                .map_err(|error| failure(&path, &error))?;
            Ok(MkdirResponse {
                path,
                created: true,
            })
        })
        .await
    }
}
