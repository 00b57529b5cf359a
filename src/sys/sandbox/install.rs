//! Finds what belongs to a program beside its file. All of it blocks.

use std::fs::{self, File};
use std::io::Read;
use std::path::{Path, PathBuf};

use super::View;
use crate::sys::process::Spec;

/// A script, its interpreter, and that one's own.
const MAX_INTERPRETERS: usize = 3;

impl View {
    /// The directories on the program's `PATH`, which stay read-only inside a writable one.
    pub fn read_path(&mut self, program: &Spec, home: &Path) {
        for directory in std::env::split_paths(&program.variable("PATH").unwrap_or_default()) {
            if (directory.canonicalize()).is_ok_and(|real| !home.starts_with(real)) {
                self.protect(&directory);
            }
        }
    }

    /// The program, its interpreter, the packages that they came in, and the files that its
    /// arguments name. `program` must be of the owner's making.
    pub fn read_install(&mut self, program: &Spec, home: &Path) {
        let named = program.args.iter().map(PathBuf::from);
        let named = named.filter(|path| path.is_absolute() && path.is_file());
        let programs = std::iter::successors(program.locate(), |file| interpreter(file, program));
        for file in programs.take(MAX_INTERPRETERS).chain(named) {
            self.protect(&file);
            let real = file.canonicalize().unwrap_or_default();
            for root in [file, real].iter().flat_map(|file| packages(file)) {
                // `~/.local` looks like a package, and holds the data of every program.
                if !home.join(".local").starts_with(&root) && !root.ends_with(".local") {
                    self.protect(&root);
                }
            }
        }
    }
}

fn interpreter(script: &Path, program: &Spec) -> Option<PathBuf> {
    let mut start = Vec::new();
    let file = File::open(script).ok()?;
    file.take(256).read_to_end(&mut start).ok()?;
    let line = start
        .strip_prefix(b"#!")?
        .split(|&byte| byte == b'\n')
        .next()?;
    let mut words = str::from_utf8(line).ok()?.split_whitespace();
    let name = words.find(|word| !word.ends_with("/env") && !word.starts_with('-'))?;
    let mut interpreter = program.clone();
    interpreter.program = name.into();
    interpreter.locate()
}

/// An npm package's tree, or a prefix with `bin` and `lib`; for a virtual environment, its Python's too.
fn packages(file: &Path) -> Vec<PathBuf> {
    let trees = file.ancestors().filter(|at| at.ends_with("node_modules"));
    if let Some(tree) = trees.last() {
        return vec![tree.into()];
    }
    let prefix = |bin: &Path| {
        let top = bin.parent().filter(|_| bin.ends_with("bin"))?;
        top.join("lib").is_dir().then(|| top.to_owned())
    };
    let Some(own) = file.parent().and_then(prefix) else {
        return Vec::new();
    };
    let settings = fs::read_to_string(own.join("pyvenv.cfg")).unwrap_or_default();
    let python = settings
        .lines()
        .find_map(|line| line.strip_prefix("home = "));
    let python = python.and_then(|bin| prefix(Path::new(bin.trim())));
    python.into_iter().chain([own]).collect()
}
