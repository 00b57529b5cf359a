//! The four places that a skill can come from.

use std::time::Duration;

use reqwest::redirect;
use ring::digest::{SHA256, digest};
use url::Url;

use super::failed;
use super::package::{MAX_BYTES, Package, too_large};
use crate::config::is_loopback;
use crate::config::policy::{self, Permission, Policy};
use crate::protocol::file::decode_base64;
use crate::protocol::skill::{ArchiveFormat, Source};
use crate::protocol::{Error, Result};
use crate::sys::tls;
use crate::workspace::Caller;
use crate::workspace::disk::blocking;

const DOWNLOAD_TIMEOUT: Duration = Duration::from_mins(5);
const MAX_REDIRECTS: usize = 10;

pub struct Fetched {
    pub package: Package,
    pub hash: String,
    /// False for a download that nothing vouches for.
    pub trusted: bool,
}

pub fn check_allowed(policy: &Policy, source: &Source) -> Result<()> {
    match source {
        Source::LocalPath { .. } => policy.require(
            Permission::LocalPathSkillInstall,
            "installing a skill from a local path",
        ),
        Source::Url { .. } => {
            policy.require(Permission::UrlSkillInstall, "installing a skill from a URL")
        }
        Source::Inline { .. } | Source::Archive { .. } => Ok(()),
    }
}

pub async fn fetch(caller: &Caller, source: Source) -> Result<Fetched> {
    let trusted = !matches!(source, Source::Url { sha256: None, .. });
    let (package, hash) = match source {
        Source::Inline { files } => blocking(move || Package::inline(files.0)).await?,
        Source::Archive {
            format: ArchiveFormat::TarGz,
            content_base64,
            sha256,
            size_bytes,
        } => {
            blocking(move || {
                let bytes = decode_base64(content_base64)
                    .map_err(|error| failed(format!("contentBase64 is not base64: {error}")))?;
                if size_bytes.is_some_and(|size| size.get() != bytes.len()) {
                    let size = bytes.len();
                    return Err(failed(format!("sizeBytes differs: the archive has {size}")));
                }
                unpack(&bytes, sha256.as_deref())
            })
            .await?
        }
        Source::LocalPath { path } => {
            let (path, policy) = (policy::from_home(&path), caller.policy());
            if !path.is_absolute() {
                return Err(Error::invalid("source.path must be absolute"));
            }
            blocking(move || Package::copy(&path, &policy)).await?
        }
        Source::Url { url, sha256 } => {
            let bytes = download(caller, &url).await?;
            blocking(move || unpack(&bytes, sha256.as_deref())).await?
        }
    };
    Ok(Fetched {
        package,
        hash,
        trusted,
    })
}

fn unpack(tar_gz: &[u8], expected: Option<&str>) -> Result<(Package, String)> {
    let hash = hex::encode(digest(&SHA256, tar_gz));
    if expected.is_some_and(|expected| !expected.trim().eq_ignore_ascii_case(&hash)) {
        return Err(failed(format!(
            "sha256 differs: the archive's checksum is {hash}"
        )));
    }
    Ok((Package::unpack(tar_gz)?, hash))
}

/// Only a download that began on this device may go on over plain HTTP.
fn is_safe(url: &Url, began_here: bool) -> bool {
    url.scheme() == "https" || (url.scheme() == "http" && began_here && is_loopback(url))
}

/// Errors leave out the URL, which may hold a token.
async fn download(caller: &Caller, url: &str) -> Result<Vec<u8>> {
    let url = Url::parse(url).map_err(|error| failed(format!("source.url: {error}")))?;
    let is_local = is_loopback(&url);
    if !is_safe(&url, is_local) {
        return Err(failed(
            "source.url must use https; plain http is for loopback only",
        ));
    }
    let redirects = redirect::Policy::custom(move |attempt| {
        if attempt.previous().len() > MAX_REDIRECTS || !is_safe(attempt.url(), is_local) {
            return attempt.error("it was redirected too often, or away from https");
        }
        attempt.follow()
    });
    let client = tls::http_client(caller.ca_file.as_deref())
        .await?
        .redirect(redirects)
        .timeout(DOWNLOAD_TIMEOUT);
    let client = if is_local { client.no_proxy() } else { client };

    let unreachable = |error: reqwest::Error| {
        let error = error.without_url();
        let causes = std::iter::successors(Some(&error as &dyn std::error::Error), |e| e.source());
        let causes: Vec<_> = causes.map(ToString::to_string).collect();
        failed(format!("the download failed: {}", causes.join(": ")))
    };
    let response = client.build().map_err(unreachable)?.get(url).send().await;
    let mut response = response
        .and_then(reqwest::Response::error_for_status)
        .map_err(unreachable)?;
    let mut bytes = Vec::new();
    loop {
        if (bytes.len() as u64).saturating_add(response.content_length().unwrap_or(0)) > MAX_BYTES {
            return Err(too_large());
        }
        match response.chunk().await.map_err(unreachable)? {
            Some(chunk) => bytes.extend_from_slice(&chunk),
            None => return Ok(bytes),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn plain_http_never_leaves_the_device_nor_is_reached_from_outside() {
        for (url, began_here, safe) in [
            ("https://skills.invalid/a", false, true),
            ("http://localhost/a", true, true),
            ("http://localhost/a", false, false),
            ("http://localhost.invalid/a", true, false),
            ("file:///a", true, false),
        ] {
            assert_eq!(is_safe(&url.parse().unwrap(), began_here), safe, "{url}");
        }
    }
}
