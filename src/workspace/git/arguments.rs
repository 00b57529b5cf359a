//! Checks on what a caller wrote, before it becomes an argument of git.

use std::path::Path;

use crate::config::policy::{self, Policy};
use crate::protocol::{Code, Error, Result, fit};
use crate::workspace::limits::{MAX_WORD_BYTES, check_words};

const MAX_REF_CHARS: usize = 255;
const MAX_REMOTE_BYTES: usize = 4096;
pub const MAX_MESSAGE_BYTES: usize = MAX_WORD_BYTES;

/// Refuses what git could take for a flag.
pub fn check_ref<'a>(field: &str, name: &'a str) -> Result<&'a str> {
    let fault = if name.is_empty() {
        "must not be empty".to_owned()
    } else if name.chars().count() > MAX_REF_CHARS {
        format!("is longer than {MAX_REF_CHARS} characters")
    } else if name.starts_with('-') || name.contains("--") {
        "must not start with `-` or hold `--`".to_owned()
    } else if name.contains(|c: char| c.is_whitespace() || c.is_control()) {
        "must not hold white space or control characters".to_owned()
    } else {
        return Ok(name);
    };
    Err(Error::invalid(format!("{field} {fault}")))
}

pub fn optional_ref<'a>(field: &str, name: Option<&'a str>) -> Result<Option<&'a str>> {
    let name = name.filter(|name| !name.is_empty());
    name.map(|name| check_ref(field, name)).transpose()
}

pub fn check_remote(policy: &Policy, remote: &str) -> Result<()> {
    if remote.starts_with('-') || remote.contains(char::is_control) {
        return Err(Error::invalid(
            "remote must not start with `-` or hold control characters",
        ));
    }
    check_text("remote", remote, MAX_REMOTE_BYTES)?;
    policy.check_remote(remote)
}

/// For free text that becomes one argument.
pub fn check_text(field: &str, text: &str, max_bytes: usize) -> Result<()> {
    if text.trim().is_empty() || text.contains('\0') || text.len() > max_bytes {
        return Err(Error::invalid(format!(
            "{field} must be text of at most {max_bytes} bytes, not blank and without NUL"
        )));
    }
    Ok(())
}

/// Paths for git, none of which leaves `dir`. With none given, they cover all of it.
pub fn pathspecs(field: &str, dir: &Path, paths: &[String], magic: &str) -> Result<Vec<String>> {
    if paths.is_empty() {
        return Ok(vec![".".into()]);
    }
    check_words(field, paths)?;
    let pathspec = |path: &String| {
        if path.is_empty() || path.contains('\0') {
            return Err(Error::invalid(format!(
                "{field} holds an empty path, or a NUL"
            )));
        }
        let relative = Path::new(path).strip_prefix(dir).unwrap_or(Path::new(path));
        match policy::confine(relative) {
            Some(_) => Ok(format!("{magic}{path}")),
            None => Err(Code::PolicyDenied
                .because(format!("{} is outside the project", fit::prefix(path, 200)))),
        }
    };
    paths.iter().map(pathspec).collect()
}

pub fn borrowed(texts: &[String]) -> Vec<&str> {
    texts.iter().map(String::as_str).collect()
}
