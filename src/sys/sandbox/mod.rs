//! Confines a process with bubblewrap: it sees the files of a [`View`], and no other process.
//!
//! bubblewrap itself runs unconfined, so nothing of a tenant's steers it. It gets each mount as an
//! open handle, which no symlink can redirect, and none of the program's variables. Those go in a
//! nameless file to [`entry`], which runs first inside.

mod bubblewrap;
pub mod entry;
mod install;
mod view;

use std::io;
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

pub use bubblewrap::Confinement;
pub use view::View;

use super::process::{Capture, Captured, Scope, Spec};

const INSTALL: &str = "install it, as with `sudo apt install bubblewrap`";
const UPGRADE: &str = "upgrade bubblewrap to a version that has `--bind-fd`, such as 0.10";
const OPEN_NAMESPACES: &str = "let bwrap make user namespaces: on Ubuntu, load the AppArmor profile \
    `bwrap-userns-restrict` of the package apparmor-profiles; elsewhere, see the sysctl \
    `user.max_user_namespaces`, and a container's own limits";

#[derive(Debug, thiserror::Error)]
#[error("the sandbox cannot be set up: {cause}; {cure}")]
pub struct Unavailable {
    pub cause: String,
    pub cure: &'static str,
}

impl Unavailable {
    pub fn because(cause: impl ToString, cure: &'static str) -> Self {
        let cause = cause.to_string();
        Self { cause, cure }
    }
}

impl From<io::Error> for Unavailable {
    fn from(error: io::Error) -> Self {
        Self::because(error, "mend that, and try again")
    }
}

/// Starts a sandbox to see that it can be done. Only a success is remembered.
pub async fn check(scope: Scope) -> Result<(), Unavailable> {
    static WORKS: AtomicBool = AtomicBool::new(false);
    if WORKS.load(Ordering::Relaxed) {
        return Ok(());
    }
    let scope = scope.confine(View::of_system(&[])).await?;
    let limits = Capture {
        timeout: Duration::from_secs(30),
        max_bytes: 1000,
    };
    let output = scope.run(&Spec::new("true"), limits).await;
    let output = output.map_err(io::Error::other)?;
    if output.succeeded() {
        WORKS.store(true, Ordering::Relaxed);
        return Ok(());
    }
    let said = String::from_utf8_lossy(&output.stderr);
    let cure = match said.contains("Unknown option") {
        true => UPGRADE,
        false => OPEN_NAMESPACES,
    };
    Err(Unavailable::because(said.trim(), cure))
}

/// bubblewrap's own failure has a status that the program could have had, so its words must tell.
pub fn failure(output: &Captured) -> Option<Unavailable> {
    let is_own = !output.succeeded() && output.stderr.starts_with(b"bwrap: ");
    let said = String::from_utf8_lossy(&output.stderr);
    is_own.then(|| Unavailable::because(said.trim(), "`phonond doctor` tries it"))
}

/// Blocks.
fn locate() -> Result<PathBuf, Unavailable> {
    if !cfg!(target_os = "linux") {
        let cure = "run this tenant on Linux, or set `sandbox = \"off\"`";
        return Err(Unavailable::because("it needs Linux", cure));
    }
    let missing = || Unavailable::because("bubblewrap (bwrap) is not on PATH", INSTALL);
    Spec::new("bwrap").locate().ok_or_else(missing)
}
