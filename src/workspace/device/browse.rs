//! `device.fs.*`: names, never contents, so that a person can pick a directory for a project.

use std::io;
use std::path::{Path, PathBuf};

use cap_std::fs::Dir;

use crate::config::policy::{self, Permission, Policy};
use crate::protocol::device::{Entry, ListParams, ListResponse, Root, RootsResponse};
use crate::protocol::{Code, Error, Result, fit, params};
use crate::workspace::Caller;
use crate::workspace::disk::{blocking, failure, kind_of, modified_at};

const WORKSPACE_ROOT: &str = "workspaceRoot";

/// Without `allow_device_fs_browse`, the project roots stand in for the home and `/`.
pub fn roots(policy: &Policy) -> RootsResponse {
    let mut roots = known_roots(policy);
    if !policy.allows(Permission::DeviceFsBrowse) {
        roots.truncate(1);
        let others = policy
            .project_roots
            .iter()
            .filter(|root| **root != policy.workspace_root);
        roots.extend(others.map(|path| Root {
            root: path.display().to_string(),
            path: path.clone(),
            label: "project root",
        }));
    }
    RootsResponse { roots }
}

fn known_roots(policy: &Policy) -> Vec<Root> {
    let roots = [
        (
            WORKSPACE_ROOT,
            Some(policy.workspace_root.clone()),
            "workspace root",
        ),
        ("home", etcetera::home_dir().ok(), "home directory"),
        ("/", Some("/".into()), "file system root"),
    ];
    let root = |(root, path, label): (&str, Option<PathBuf>, _)| {
        Some(Root {
            root: root.into(),
            path: path?,
            label,
        })
    };
    roots.into_iter().filter_map(root).collect()
}

pub async fn list(caller: &Caller, params: ListParams) -> Result<ListResponse> {
    let limit = params::limit(params.limit, 200, 1000)? as usize;
    let (root, path) = match params.absolute_path.filter(|path| !path.is_empty()) {
        Some(path) if !path.starts_with('/') => {
            return Err(Error::invalid("absolutePath must be absolute"));
        }
        Some(path) => ("/".to_owned(), Some(path.trim_matches('/').to_owned())),
        None => (
            params.root.unwrap_or_else(|| WORKSPACE_ROOT.into()),
            params.path,
        ),
    };
    let path = path
        .filter(|path| !path.is_empty())
        .unwrap_or_else(|| ".".into());
    let (policy, budget) = (caller.policy(), caller.payload_bytes);
    blocking(move || {
        let listing = Listing::open(&policy, &root, &path)?;
        let (entries, truncated) = match listing.entries(params.include_hidden, limit) {
            // The workspace root is made with the first project.
            Err(_)
                if listing.real == listing.root
                    && root == WORKSPACE_ROOT
                    && !listing.real.exists() =>
            {
                (Vec::new(), false)
            }
            entries => entries.map_err(|error| failure(&path, &error))?,
        };
        let mut response = ListResponse {
            root,
            root_path: listing.root.display().to_string(),
            path,
            real_path: listing.real.display().to_string(),
            entries: Vec::new(),
            truncated,
        };
        let room = budget.saturating_sub(fit::json_len(&response));
        response.entries = entries;
        response.truncated |= fit::keep_fitting(&mut response.entries, room);
        Ok(response)
    })
    .await
}

/// A directory that the tenant may list. All of it blocks.
struct Listing {
    root: PathBuf,
    relative: PathBuf,
    real: PathBuf,
    /// Nothing outside these may be shown.
    bounds: Vec<PathBuf>,
}

impl Listing {
    fn open(policy: &Policy, root: &str, path: &str) -> Result<Self> {
        let root = match known_roots(policy)
            .into_iter()
            .find(|known| known.root == root)
        {
            Some(known) => policy::resolve(&known.path)?,
            None if root.starts_with('/') => policy::resolve(Path::new(root))?,
            None => {
                return Err(Error::invalid(
                    "root must be one that device.fs.roots gives",
                ));
            }
        };
        let real = policy::resolve(&root.join(path))?;
        let Some(relative) = policy::confine(Path::new(path)).filter(|_| real.starts_with(&root))
        else {
            return Err(
                Code::PolicyDenied.because("path must be relative, and stay inside its root")
            );
        };
        let bounds = if policy.allows(Permission::DeviceFsBrowse) {
            vec!["/".into()]
        } else {
            policy.real_roots()
        };
        let listing = Self {
            root,
            relative,
            real,
            bounds,
        };
        if !listing.may_show(&listing.real) {
            policy.require(
                Permission::DeviceFsBrowse,
                "browsing outside the project roots",
            )?;
        }
        Ok(listing)
    }

    fn may_show(&self, real: &Path) -> bool {
        self.bounds.iter().any(|bound| real.starts_with(bound))
    }

    /// The first entries by name, and whether there are more.
    fn entries(&self, include_hidden: bool, limit: usize) -> io::Result<(Vec<Entry>, bool)> {
        let dir = Dir::open_ambient_dir(&self.real, cap_std::ambient_authority())?;
        let names = dir.entries()?.map(|entry| Ok(entry?.file_name()));
        let mut names = names.collect::<io::Result<Vec<_>>>()?;
        names.retain(|name| include_hidden || !name.as_encoded_bytes().starts_with(b"."));
        names.sort_unstable();
        let entries = names.iter().take(limit).filter_map(|name| {
            let (metadata, own_path) = (dir.symlink_metadata(name).ok()?, self.real.join(name));
            let target = own_path
                .canonicalize()
                .ok()
                .filter(|real| self.may_show(real));
            Some(Entry {
                name: name.display().to_string(),
                path: self.relative.join(name).display().to_string(),
                real_path: target.unwrap_or(own_path).display().to_string(),
                kind: kind_of(&metadata),
                size: metadata.is_file().then(|| metadata.len()),
                mtime_ms: modified_at(&metadata).map(|time| time.0),
            })
        });
        Ok((entries.collect(), names.len() > limit))
    }
}
