//! `open`: the console in a browser, signed in by a code that works once.

use std::ffi::OsString;
use std::process::Stdio;
use std::time::Duration;

use clap::Args;
use serde_json::json;

use super::{Api, Result};
use crate::cli::terminal::{remark, say};
use crate::protocol::owner::SignInCode;
use crate::sys::process::Spec;

/// An opener that fails does so at once. One that is still running is the browser itself.
const OPENER_GRACE: Duration = Duration::from_secs(2);

#[derive(Args)]
pub struct Open {
    /// Only print the link, which works once, for a minute
    #[arg(long)]
    print: bool,
}

impl Open {
    pub async fn execute(self, api: &Api) -> Result<()> {
        let SignInCode { url, .. } = api.post(&["sign-in", "code"], &json!({})).await?;
        if self.print {
            return Ok(say(url)?);
        }
        if launch(&url).await {
            remark("Opening the console. If nothing appears, use this link within a minute:")?;
        } else {
            remark("No browser could be opened. Use this link within a minute:")?;
        }
        Ok(say(url)?)
    }
}

async fn launch(url: &str) -> bool {
    let mut command = tokio::process::Command::from(Spec::new(opener()).args([url]).command());
    command
        .stdin(Stdio::null())
        .stdout(Stdio::null())
        .stderr(Stdio::null());
    let Ok(mut opener) = command.spawn() else {
        return false;
    };
    let exit = tokio::time::timeout(OPENER_GRACE, opener.wait()).await;
    exit.map_or(true, |exit| exit.is_ok_and(|status| status.success()))
}

fn opener() -> OsString {
    let system = if cfg!(target_os = "macos") {
        "open"
    } else {
        "xdg-open"
    };
    std::env::var_os("BROWSER").unwrap_or(system.into())
}
