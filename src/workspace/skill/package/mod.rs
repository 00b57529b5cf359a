//! A skill's files, held in memory until all of them have passed their checks.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::io::{self, Read};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use flate2::read::GzDecoder;
use ring::digest::{Context, SHA256};
use tar::EntryType;

use super::{MAX_NAME_BYTES, failed, io_failure};
use crate::config::policy::{self, Policy};
use crate::protocol::front_matter::{FrontMatter, SKILL_FILE};
use crate::protocol::{Code, Error, Result, fit};

pub const MAX_BYTES: u64 = 100 << 20;
const MAX_FILES: usize = 10_000;
/// Directories and skipped entries count too.
const MAX_ENTRIES: usize = 5 * MAX_FILES;
const MAX_PATH_BYTES: usize = 1024;
/// What a tar stream may spend on headers, padding and long names.
const MAX_TAR_OVERHEAD: u64 = 64 << 20;

#[derive(Debug, PartialEq)]
pub enum Node {
    Directory,
    File { bytes: Vec<u8>, executable: bool },
}

/// A skill's files. Every path is relative, and has no `.` or `..`.
#[derive(Debug, Default)]
pub struct Package {
    nodes: BTreeMap<PathBuf, Node>,
    entries: usize,
    files: usize,
    bytes: u64,
}

impl Package {
    /// Gives the package, and the hash of each path and its text, in the order given.
    pub fn inline(files: Vec<(String, String)>) -> Result<(Self, String)> {
        let (mut package, mut hash) = (Self::default(), Context::new(&SHA256));
        for (path, text) in files {
            hash.update(path.as_bytes());
            hash.update(text.as_bytes());
            let path = package.admit(Path::new(&path))?;
            package.add_file(path, text.len() as u64, false, text.as_bytes())?;
        }
        Ok((package.finish()?, hex::encode(hash.finish())))
    }

    pub fn unpack(tar_gz: &[u8]) -> Result<Self> {
        let corrupt = |error: io::Error| {
            let why = error.to_string();
            failed(format!(
                "the archive is not a valid tar.gz: {}",
                fit::prefix(&why, 300)
            ))
        };
        let mut package = Self::default();
        let mut archive =
            tar::Archive::new(GzDecoder::new(tar_gz).take(MAX_BYTES + MAX_TAR_OVERHEAD));
        for entry in archive.entries().map_err(corrupt)? {
            let entry = entry.map_err(corrupt)?;
            let path = package.admit(&entry.path().map_err(corrupt)?)?;
            match entry.header().entry_type() {
                EntryType::XGlobalHeader => {}
                _ if path.iter().any(is_macos_litter) => {}
                EntryType::Directory => package.add_directory(path),
                EntryType::Regular | EntryType::Continuous | EntryType::GNUSparse => {
                    let executable = entry.header().mode().map_err(corrupt)? & 0o111 != 0;
                    package.add_file(path, entry.size(), executable, entry)?;
                }
                _ => return Err(not_plain(&path)),
            }
        }
        // gzip's checksum comes last.
        let mut rest = archive.into_inner();
        io::copy(&mut rest, &mut io::sink()).map_err(corrupt)?;
        if rest.limit() == 0 {
            return Err(too_large());
        }
        package.unwrapped().finish()
    }

    /// Gives the package, and the hash of each file's name and contents, in the order of their paths. Blocks.
    pub fn copy(source: &Path, policy: &Policy) -> Result<(Self, String)> {
        if !source.exists() {
            return Err(Code::SkillNotFound.because(format!("there is no {}", source.display())));
        }
        let (mut package, mut ahead) = (Self::default(), vec![PathBuf::new()]);
        while let Some(directory) = ahead.pop() {
            let unreadable = |error| io_failure(&source.join(&directory), &error);
            for entry in source.join(&directory).read_dir().map_err(unreadable)? {
                let entry = entry.map_err(unreadable)?;
                let path = package.admit(&directory.join(entry.file_name()))?;
                let metadata = entry.metadata().map_err(unreadable)?;
                if entry.file_name() == ".git" || is_macos_litter(&entry.file_name()) {
                    continue;
                } else if metadata.is_dir() {
                    ahead.push(path.clone());
                    package.add_directory(path);
                } else if metadata.is_file() {
                    // The server could read the file once it is inside a project.
                    policy.check_contents(&entry.path())?;
                    let file = std::fs::File::open(entry.path()).map_err(unreadable)?;
                    let executable = metadata.permissions().mode() & 0o111 != 0;
                    package.add_file(path, metadata.len(), executable, file)?;
                } else {
                    return Err(not_plain(&path));
                }
            }
        }
        let mut hash = Context::new(&SHA256);
        for (path, node) in &package.nodes {
            if let Node::File { bytes, .. } = node {
                hash.update(path.file_name().unwrap_or_default().as_encoded_bytes());
                hash.update(bytes);
            }
        }
        Ok((package.finish()?, hex::encode(hash.finish())))
    }

    pub fn nodes(&self) -> impl Iterator<Item = (&PathBuf, &Node)> {
        self.nodes.iter()
    }

    /// Refuses what the policy does not allow, and gives the front matter.
    pub fn check(&self, policy: &Policy) -> Result<FrontMatter> {
        let about = match self.nodes.get(Path::new(SKILL_FILE)) {
            Some(Node::File { bytes, .. }) => FrontMatter::parse(bytes).map_err(failed)?,
            _ => FrontMatter::default(),
        };
        for (path, node) in &self.nodes {
            policy.check_relative_write(path)?;
            if let Node::File { bytes, .. } = node {
                policy.check_text(path, bytes)?;
            }
        }
        Ok(about)
    }

    fn admit(&mut self, path: &Path) -> Result<PathBuf> {
        self.entries += 1;
        if self.entries > MAX_ENTRIES {
            return Err(too_large());
        }
        let bytes = path.as_os_str().as_encoded_bytes();
        if bytes.len() > MAX_PATH_BYTES || path.iter().any(|name| name.len() > MAX_NAME_BYTES) {
            return Err(failed(format!(
                "a path is too long: over {MAX_PATH_BYTES} bytes, or {MAX_NAME_BYTES} in one name"
            )));
        }
        if bytes.contains(&0) {
            return Err(failed("a path holds NUL"));
        }
        policy::confine(path)
            .ok_or_else(|| failed(format!("{} leaves the skill's directory", path.display())))
    }

    fn add_directory(&mut self, path: PathBuf) {
        if path != Path::new("") {
            self.nodes.entry(path).or_insert(Node::Directory);
        }
    }

    /// The limits are checked before anything is read. As with `tar`, the last of two namesakes wins.
    fn add_file(
        &mut self,
        path: PathBuf,
        size: u64,
        executable: bool,
        from: impl Read,
    ) -> Result<()> {
        self.files += 1;
        self.bytes = self.bytes.saturating_add(size);
        if self.files > MAX_FILES || self.bytes > MAX_BYTES {
            return Err(too_large());
        }
        let mut bytes = Vec::new();
        from.take(size)
            .read_to_end(&mut bytes)
            .map_err(|error| io_failure(&path, &error))?;
        if path == Path::new("") || bytes.len() as u64 != size {
            return Err(failed(format!(
                "the file {path:?} has no name, or is cut short"
            )));
        }
        self.nodes.insert(path, Node::File { bytes, executable });
        Ok(())
    }

    /// Strips the only top directory if the skill is in there.
    fn unwrapped(mut self) -> Self {
        let first = self.nodes.keys().next().and_then(|path| path.iter().next());
        let top = PathBuf::from(first.unwrap_or_default());
        if self.manifest_in(&top).is_some() && self.nodes.keys().all(|path| path.starts_with(&top))
        {
            let below = self.nodes.into_iter().filter(|(path, _)| *path != top);
            let stripped = below.map(|(path, node)| (path.iter().skip(1).collect(), node));
            self.nodes = stripped.collect();
        }
        self
    }

    fn manifest_in(&self, directory: &Path) -> Option<PathBuf> {
        let mut paths = self
            .nodes
            .keys()
            .filter(|path| path.parent() == Some(directory));
        paths
            .find(|path| path.file_name().is_some_and(is_manifest))
            .cloned()
    }

    fn finish(mut self) -> Result<Self> {
        if self.files == 0 {
            return Err(failed("the skill has no files"));
        }
        // Sorted, a path is followed by those below it.
        for ((path, node), next) in self.nodes.iter().zip(self.nodes.keys().skip(1)) {
            if *node != Node::Directory && next.starts_with(path) {
                return Err(failed(format!(
                    "{} is both a file and a directory",
                    path.display()
                )));
            }
        }
        // Agents look for the manifest under this very spelling.
        if let Some(spelled) = self.manifest_in(Path::new(""))
            && let Some(node) = self.nodes.remove(&spelled)
        {
            let is_file = node != Node::Directory;
            self.nodes
                .insert(if is_file { SKILL_FILE.into() } else { spelled }, node);
        }
        Ok(self)
    }
}

fn is_manifest(name: &OsStr) -> bool {
    name.eq_ignore_ascii_case(SKILL_FILE)
}

fn is_macos_litter(name: &OsStr) -> bool {
    name.as_encoded_bytes().starts_with(b"._") || name == "__MACOSX" || name == ".DS_Store"
}

fn not_plain(path: &Path) -> Error {
    failed(format!(
        "{} is a link or a device, not a plain file",
        path.display()
    ))
}

pub fn too_large() -> Error {
    failed(format!(
        "a skill may have at most {MAX_FILES} files and {} MiB",
        MAX_BYTES >> 20
    ))
}

#[cfg(test)]
mod tests;
