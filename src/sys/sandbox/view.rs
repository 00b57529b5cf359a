//! Which files a confined process sees. All of it blocks.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::io;
use std::path::{Path, PathBuf};

use crate::sys::exact;

const SYSTEM: [&str; 16] = [
    "/usr",
    "/bin",
    "/sbin",
    "/lib",
    "/lib32",
    "/lib64",
    "/etc",
    "/opt",
    "/nix/store",
    "/gnu/store",
    "/snap",
    "/home/linuxbrew/.linuxbrew",
    "/sys/devices/system",
    // These are often links into `/run` or `/var`.
    "/etc/resolv.conf",
    "/etc/localtime",
    "/etc/ssl/certs",
];

const MAX_SYMLINK_HOPS: usize = 40;

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Mount {
    /// With the real path of what is mounted.
    Read(PathBuf),
    Write(PathBuf),
    /// A read-only file that exists only inside.
    Text(String),
    Link(PathBuf),
    /// A directory that begins empty, and is gone with the sandbox.
    Empty,
}

/// Where one path lies below another, the deeper one decides.
#[derive(Clone, Debug, Default)]
pub struct View {
    pub(super) mounts: BTreeMap<PathBuf, Mount>,
    /// Patterns of the variables that are inherited beside the basic ones.
    pub(super) variables: Vec<&'static str>,
    /// Kept out of sight, whatever is shown around them.
    pub secrets: Vec<PathBuf>,
    /// Where a tenant may have made the links, beside the writable mounts.
    pub distrusted: Vec<PathBuf>,
}

impl View {
    /// The system's files, less the `private` directories that lie among them.
    pub fn of_system(private: &[PathBuf]) -> Self {
        let mut view = Self::default();
        SYSTEM.iter().for_each(|path| view.read(Path::new(path)));
        private.iter().for_each(|path| view.hide(path));
        for path in ["/tmp", "/var/tmp"] {
            view.mounts.insert(path.into(), Mount::Empty);
        }
        view
    }

    /// Shows a path that the owner chose, if it exists, with the links that lead there.
    pub fn read(&mut self, path: &Path) {
        if let Some(real) = self.follow(path).filter(|real| !self.shows(real)) {
            self.read_exactly(&real);
        }
    }

    /// As `read`, and it also holds inside a writable directory.
    pub fn protect(&mut self, path: &Path) {
        if let Some(real) = self.follow(path)
            && !matches!(self.mounts.get(&real), Some(Mount::Write(_)))
        {
            self.read_exactly(&real);
        }
    }

    pub fn write(&mut self, path: &Path) {
        if let Some(real) = self.follow(path) {
            self.write_exactly(&real);
        }
    }

    /// For a path that a tenant can change. It counts only if it is there, behind no link.
    pub fn read_exactly(&mut self, path: &Path) {
        if is_real(path) {
            self.mounts.insert(path.into(), Mount::Read(path.into()));
        }
    }

    /// The start fails unless the path is there, behind no link.
    pub fn write_exactly(&mut self, path: &Path) {
        self.mounts.insert(path.into(), Mount::Write(path.into()));
    }

    /// Puts `store` in the place of a directory of the owner's, and gives that place.
    pub fn replace(&mut self, directory: &Path, store: PathBuf) -> PathBuf {
        let place = self.place(directory);
        self.mounts.insert(place.clone(), Mount::Write(store));
        place
    }

    /// Shows the owner's `source` at `place`, which lies in a replaced directory.
    pub fn lend(&mut self, source: &Path, place: PathBuf) {
        if let Some((real, _)) = self.trace(source) {
            self.mounts.insert(place, Mount::Read(real));
        }
    }

    /// Lets entries be added to a read-only directory, which are gone with the sandbox.
    pub fn shadow(&mut self, real: &Path) -> io::Result<()> {
        if self.mounts.get(real) != Some(&Mount::Read(real.into())) {
            return Ok(());
        }
        self.mounts.insert(real.into(), Mount::Empty);
        for entry in exact::directory(real)?.entries()? {
            let path = real.join(entry?.file_name());
            match path.read_link() {
                Ok(target) => drop(self.mounts.insert(path, Mount::Link(target))),
                Err(_) => self.read_exactly(&path),
            }
        }
        Ok(())
    }

    /// The owner's own file stays, where that is shown.
    pub fn put(&mut self, place: PathBuf, text: String) {
        if !self.shows(&place) {
            self.mounts.entry(place).or_insert(Mount::Text(text));
        }
    }

    /// Gives the place of a directory that exists inside, though perhaps empty.
    pub fn provide(&mut self, directory: &Path) -> PathBuf {
        let place = self.place(directory);
        if !self.shows(&place) && place.parent().is_some() {
            self.mounts.entry(place.clone()).or_insert(Mount::Empty);
        }
        place
    }

    /// Each is a name, or the start of one with `*`.
    pub fn inherit(&mut self, variables: &[&'static str]) {
        self.variables.extend(variables);
    }

    pub fn is_writable(&self, real: &Path) -> bool {
        matches!(self.around(real), Some((at, Mount::Write(source))) if at == source)
    }

    /// Changes when a running process no longer has this view. A file that is replaced from
    /// outside loses the mount that was on it, so that counts too.
    pub fn stamp(&self) -> String {
        use std::os::unix::fs::MetadataExt;
        let each = self.mounts.iter().map(|(path, mount)| {
            let is_guard = path.parent().is_some_and(|above| self.is_writable(above));
            let file = is_guard.then(|| path.symlink_metadata().ok()).flatten();
            // The number of a deleted file is soon given to another.
            let identity = file.map(|file| (file.ino(), file.created().ok()));
            format!("{path:?}{mount:?}{identity:?}")
        });
        each.collect()
    }

    /// Hides the secrets, drops what is needless, and fixes what is mounted in its place.
    pub(super) fn settle(mut self) -> BTreeMap<PathBuf, Mount> {
        for secret in std::mem::take(&mut self.secrets) {
            self.hide(&secret);
        }
        let mut settled = Self::default();
        for (path, mount) in self.mounts {
            let around = settled.around(&path).filter(|_| settled.shows(&path));
            match (around, &mount) {
                (Some(_), Mount::Link(_)) => continue,
                (Some((_, Mount::Read(_))), Mount::Read(source)) if *source == path => continue,
                // A directory with a mount on it cannot be renamed, and so replaced.
                (Some((top, Mount::Write(_))), _) => {
                    let between = path.ancestors().skip(1).take_while(|step| step != top);
                    for step in between.collect::<Vec<_>>() {
                        settled.write_exactly(step);
                    }
                }
                _ => {}
            }
            settled.mounts.insert(path, mount);
        }
        settled.mounts
    }

    fn hide(&mut self, path: &Path) {
        if let Some(real) = path.canonicalize().ok().filter(|real| self.shows(real)) {
            let cover = match real.is_dir() {
                true => Mount::Empty,
                false => Mount::Text(String::new()),
            };
            self.mounts.insert(real, cover);
        }
    }

    /// The mount that decides about a path.
    fn around(&self, path: &Path) -> Option<(&PathBuf, &Mount)> {
        path.ancestors()
            .find_map(|at| self.mounts.get_key_value(at))
    }

    fn shows(&self, real: &Path) -> bool {
        matches!(self.around(real), Some((at, Mount::Read(source) | Mount::Write(source))) if at == source)
    }

    /// Where a path leads inside, although its end may not exist.
    fn place(&mut self, path: &Path) -> PathBuf {
        match (self.follow(path), path.parent(), path.file_name()) {
            (Some(real), ..) => real,
            (None, Some(parent), Some(name)) => self.place(parent).join(name),
            _ => path.into(),
        }
    }

    fn follow(&mut self, path: &Path) -> Option<PathBuf> {
        let (real, links) = self.trace(path)?;
        for (link, target) in links {
            self.mounts.insert(link, Mount::Link(target));
        }
        Some(real)
    }

    /// The real path and the links on the way. None if it is missing, or a link may be a tenant's.
    fn trace(&self, path: &Path) -> Option<(PathBuf, Vec<(PathBuf, PathBuf)>)> {
        let mut ahead: Vec<OsString> = path.iter().rev().map(OsStr::to_owned).collect();
        let (mut real, mut links) = (PathBuf::new(), Vec::new());
        while let Some(step) = ahead.pop() {
            if step == ".." {
                real.pop();
            } else if step != "." {
                real.push(step);
                if !real.is_absolute() {
                    return None;
                }
                if real.symlink_metadata().ok()?.is_symlink() {
                    let is_distrusted = self.distrusted.iter().any(|top| real.starts_with(top));
                    if is_distrusted || self.is_writable(&real) || links.len() > MAX_SYMLINK_HOPS {
                        return None;
                    }
                    let target = real.read_link().ok()?;
                    ahead.extend(target.iter().rev().map(OsStr::to_owned));
                    links.push((real.clone(), target));
                    real.pop();
                }
            }
        }
        real.parent().is_some().then_some((real, links))
    }
}

fn is_real(path: &Path) -> bool {
    path.canonicalize().is_ok_and(|real| real == path)
}

#[cfg(test)]
mod tests {
    use std::fs;
    use std::os::unix::fs::symlink;

    use super::*;

    #[test]
    fn only_the_owners_links_are_followed_and_a_guard_cannot_be_moved_away() {
        let top = tempfile::tempdir().unwrap();
        let top = top.path().canonicalize().unwrap();
        let at = |path: &str| top.join(path);
        for directory in ["cache/a/bin", "private", "tools/data"] {
            fs::create_dir_all(at(directory)).unwrap();
        }
        symlink(at("private"), at("cache/planted")).unwrap();
        symlink("tools", at("linked")).unwrap();
        let mut view = View::default();
        view.secrets.push(at("tools/data"));
        view.write(&at("cache"));
        for path in ["cache/planted", "cache/a/bin", "linked", "missing"] {
            view.protect(&at(path));
        }
        let wanted = [
            (at("cache"), Mount::Write(at("cache"))),
            (at("cache/a"), Mount::Write(at("cache/a"))),
            (at("cache/a/bin"), Mount::Read(at("cache/a/bin"))),
            (at("linked"), Mount::Link("tools".into())),
            (at("tools"), Mount::Read(at("tools"))),
            (at("tools/data"), Mount::Empty),
        ];
        assert_eq!(view.settle(), wanted.into());
    }
}
