//! The API's token, and the files through which a client on this machine finds the daemon.

use std::io::{self, Write};
use std::path::Path;

use ring::digest::{SHA256, digest};
use ring::rand::SystemRandom;
use secrecy::{ExposeSecret, SecretString};

use crate::config::Config;
use crate::protocol::owner::TOKEN_FILE;
use crate::protocol::{Error, Result};

/// Secrets are compared by their hashes, so that the time it takes tells nothing about them.
pub type Fingerprint = Vec<u8>;

pub fn fingerprint(secret: &str) -> Fingerprint {
    digest(&SHA256, secret.trim().as_bytes()).as_ref().to_vec()
}

/// 32 random bytes, in hex.
pub fn random_word() -> Result<String> {
    let random = ring::rand::generate::<[u8; 32]>(&SystemRandom::new());
    let bytes = random.map_err(|_| Error::internal("the system gave no random bytes"))?;
    Ok(hex::encode(bytes.expose()))
}

/// The config's token, or else the one in the data directory, which is made if it is missing.
pub async fn load(config: &Config) -> Result<SecretString> {
    if let Some(token) = &config.http.token {
        return Ok(token.expose_secret().trim().into());
    }
    let path = config.data_dir.join(TOKEN_FILE);
    let stored = match tokio::fs::read_to_string(&path).await {
        Err(error) if error.kind() == io::ErrorKind::NotFound => String::new(),
        read => read
            .map_err(|error| Error::internal(format!("cannot read {}: {error}", path.display())))?,
    };
    let mut token = stored.trim_start_matches('\u{feff}').trim().to_owned();
    if token.is_empty() {
        token = random_word()?;
        publish(&config.data_dir, TOKEN_FILE, format!("{token}\n")).await?;
    }
    Ok(token.into())
}

/// Replaces a file in one step, with one that only its owner can read.
pub async fn publish(directory: &Path, name: &str, text: String) -> Result<()> {
    let (directory, path) = (directory.to_owned(), directory.join(name));
    tokio::task::spawn_blocking(move || {
        let write = || -> io::Result<()> {
            let mut draft = tempfile::NamedTempFile::new_in(directory)?;
            draft.write_all(text.as_bytes())?;
            draft.persist(&path)?;
            Ok(())
        };
        write()
            .map_err(|error| Error::internal(format!("cannot write {}: {error}", path.display())))
    })
    .await?
}
