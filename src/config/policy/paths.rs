//! Where projects may live, and whose contents never leave the device. All of it blocks.

use std::ffi::{OsStr, OsString};
use std::io;
use std::path::{Component, Path, PathBuf};
use std::sync::OnceLock;

use globset::{Glob, GlobBuilder, GlobSet};
use rustix::io::Errno;

use super::{Policy, denied};
use crate::protocol::{Code, Error, Result};

const DEFAULT_DENY_PATTERNS: [&str; 8] = [
    "**/.ssh/**",
    "**/.aws/**",
    "**/.env",
    "**/.git/config",
    "**/.git/hooks/**",
    "**/id_rsa*",
    "**/*.pem",
    "**/openclaw.json",
];

const MAX_PATH_BYTES: usize = 4096;
const MAX_SYMLINK_HOPS: usize = 40;

/// Where an absolute path leads once its symlinks are followed. Unlike `canonicalize`, it also
/// answers for what does not exist yet, and for a dangling link.
pub fn resolve(path: &Path) -> Result<PathBuf> {
    if path.as_os_str().len() > MAX_PATH_BYTES {
        return Err(Error::invalid(format!(
            "a path is longer than {MAX_PATH_BYTES} bytes"
        )));
    }
    if path.as_os_str().as_encoded_bytes().contains(&0) {
        return Err(Error::invalid("a path holds a NUL character"));
    }
    path.canonicalize()
        .or_else(|_| resolve_missing(path))
        .map_err(|error| Error::invalid(format!("{}: {error}", path.display())))
}

fn resolve_missing(path: &Path) -> io::Result<PathBuf> {
    let mut ahead: Vec<OsString> = path.iter().rev().map(OsStr::to_owned).collect();
    let mut real = PathBuf::new();
    let mut hops = 0;
    while let Some(step) = ahead.pop() {
        if step == ".." {
            real.pop();
        } else if step != "." {
            real.push(step);
            let Ok(target) = real.read_link() else {
                continue;
            };
            hops += 1;
            if hops > MAX_SYMLINK_HOPS {
                return Err(Errno::LOOP.into());
            }
            real.pop();
            ahead.extend(target.iter().rev().map(OsStr::to_owned));
        }
    }
    Ok(real)
}

/// A relative path without its `.` and `..`, or None if it is absolute or climbs out of where it
/// starts. The disk is not consulted.
pub fn confine(path: &Path) -> Option<PathBuf> {
    let mut plain = PathBuf::new();
    for step in path.components() {
        match step {
            Component::Normal(name) => plain.push(name),
            Component::CurDir => {}
            Component::ParentDir if plain.pop() => {}
            _ => return None,
        }
    }
    Some(plain)
}

/// Expands a leading `~`.
pub fn from_home(path: &Path) -> PathBuf {
    match (path.strip_prefix("~"), etcetera::home_dir()) {
        (Ok(rest), Ok(home)) => home.join(rest),
        _ => path.to_owned(),
    }
}

fn resolve_all(paths: &[PathBuf]) -> impl Iterator<Item = PathBuf> {
    paths.iter().filter_map(|path| resolve(path).ok())
}

/// Compiles a deny pattern. Letter case is ignored, as macOS ignores it. A pattern with no anchor matches at any depth.
pub(super) fn glob(pattern: &str) -> Result<Glob, globset::Error> {
    let mut pattern = match pattern.trim() {
        anchored if anchored.starts_with('/') || anchored.starts_with("**/") => anchored.to_owned(),
        other => match other.strip_prefix("~/") {
            Some(rest) => {
                let home = etcetera::home_dir().unwrap_or_default();
                format!("{}/{rest}", globset::escape(&home.to_string_lossy()))
            }
            None => format!("**/{other}"),
        },
    };
    if pattern.ends_with('/') {
        pattern.push_str("**");
    }
    GlobBuilder::new(&pattern)
        .literal_separator(true)
        .case_insensitive(true)
        .build()
}

/// The deny patterns. They are compiled at first use, to keep that out of start-up.
#[derive(Clone, Debug)]
pub(super) struct DenyList {
    patterns: Vec<String>,
    compiled: OnceLock<Result<GlobSet, globset::Error>>,
}

impl DenyList {
    pub fn new(written: Option<Vec<String>>) -> Self {
        Self {
            patterns: written.unwrap_or_else(|| DEFAULT_DENY_PATTERNS.map(String::from).into()),
            compiled: OnceLock::new(),
        }
    }

    fn matches(&self, path: &Path) -> bool {
        let compiled = self.compiled.get_or_init(|| {
            let globs: Result<Vec<_>, _> = self.patterns.iter().map(|text| glob(text)).collect();
            GlobSet::new(globs?)
        });
        compiled.as_ref().map_or(true, |set| set.is_match(path))
    }
}

impl Policy {
    /// The allowed roots, with symlinks resolved.
    pub fn real_roots(&self) -> Vec<PathBuf> {
        resolve_all(&self.project_roots).collect()
    }

    /// Resolves the absolute path of a project or worktree, which must lie within the roots.
    pub fn check_project_path(&self, path: &Path) -> Result<PathBuf> {
        let real = resolve(path)?;
        let roots = self.real_roots();
        if !roots.iter().any(|root| real.starts_with(root)) {
            let what = format!("a project at {}", path.display());
            return Err(denied(what, "allowed_project_roots"));
        }
        self.check_not_own(&real)?;
        let is_root = resolve_all(&self.device.roots)
            .chain(roots)
            .any(|root| root == real);
        if is_root && !resolve_all(&self.whole_roots).any(|root| real.starts_with(root)) {
            let what = format!("the root {} itself to be a project", path.display());
            return Err(denied(what, "allowed_project_roots"));
        }
        Ok(real)
    }

    /// Whether a tenant may read or write the file at this absolute path, which is judged both as
    /// given and with its symlinks resolved.
    pub fn check_contents(&self, path: &Path) -> Result<()> {
        let real = resolve(path)?;
        let name = path.file_name().unwrap_or_default().display();
        self.check_not_own(&real)?;
        if self.deny_list.matches(path) || self.deny_list.matches(&real) {
            return Err(denied(
                format!("the contents of {name}"),
                "deny_path_patterns",
            ));
        }
        Ok(())
    }

    /// Judges by its names alone a real path below a directory that is to be deleted.
    pub fn check_entry(&self, real: &Path, relative: &Path) -> Result<()> {
        if self.deny_list.matches(real) {
            let what = format!("deleting {}", relative.display());
            return Err(denied(what, "deny_path_patterns"));
        }
        self.check_relative_write(relative)
    }

    /// Refuses to delete a directory that holds a root, the home or the daemon's own files.
    pub fn check_deletable(&self, real: &Path) -> Result<()> {
        let home = vec![from_home(Path::new("~"))];
        let mut kept = [
            &self.device.own,
            &self.device.roots,
            &self.project_roots,
            &home,
        ]
        .into_iter()
        .flat_map(|paths| resolve_all(paths));
        if kept.any(|path| path.starts_with(real)) {
            return Err(Code::PolicyDenied.because(format!(
                "{} holds a project root, the home or the daemon's own files, which no policy lets a tenant delete",
                real.display()
            )));
        }
        Ok(())
    }

    pub(super) fn check_not_own(&self, real: &Path) -> Result<()> {
        if !self.is_own(real) {
            return Ok(());
        }
        Err(Code::PolicyDenied.because(format!(
            "{} belongs to the daemon's own config or data, which no policy opens",
            real.file_name().unwrap_or_default().display()
        )))
    }

    /// A root that lies inside the data directory, as the owner's `scratch` does, is not the daemon's.
    fn is_own(&self, real: &Path) -> bool {
        resolve_all(&self.device.own).any(|own| {
            let carved_out =
                |root: PathBuf| root != own && root.starts_with(&own) && real.starts_with(root);
            real.starts_with(&own) && !resolve_all(&self.project_roots).any(carved_out)
        })
    }
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::symlink;

    use super::super::tests::policy;
    use super::*;

    #[test]
    fn a_project_lies_strictly_below_a_root_wherever_its_links_lead() {
        let device = tempfile::tempdir().unwrap();
        let device = device.path().canonicalize().unwrap();
        let root = device.join("projects");
        std::fs::create_dir(&root).unwrap();
        symlink(device.join("missing"), root.join("out")).unwrap();
        symlink("gone/../loop", root.join("loop")).unwrap();
        let policy = policy(&device, "");
        let check = |path| {
            policy
                .check_project_path(&root.join(path))
                .map_err(|error| error.code)
        };
        assert_eq!(check("a/../b/c"), Ok(root.join("b/c")));
        for path in [".", "a/..", "../projects-2/a", "out", "new/../out/a"] {
            assert_eq!(check(path), Err(Code::PolicyDenied), "{path}");
        }
        assert_eq!(check("loop"), Err(Code::InvalidParams));
    }

    #[test]
    fn patterns_replace_the_defaults_but_never_open_the_daemons_files() {
        let denies = |settings, path| {
            let device = Path::new("/device");
            policy(device, settings)
                .check_contents(&device.join(path))
                .is_err()
        };
        for path in [
            "projects/a/.ENV",
            "projects/a/b/key.pem",
            ".ssh/a/b",
            "data/db",
        ] {
            assert!(denies("", path), "{path}");
        }
        assert!(!denies("", "projects/a/.env.example"));
        assert!(!denies("", "projects/id_rsa_notes/readme"));
        let own = "policy = { deny_path_patterns = ['*.db', 'secrets/'] }";
        for path in [
            "projects/a.db",
            "projects/secrets/a/b",
            "config.toml",
            "key",
        ] {
            assert!(denies(own, path), "{path}");
        }
        assert!(!denies(own, "projects/a/.env"));
    }
}
