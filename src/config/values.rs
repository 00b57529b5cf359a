//! Kinds of value that many keys share.

use std::num::{NonZeroU32, NonZeroUsize};
use std::ops::Deref;
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::de::IntoDeserializer;
use serde::{Deserialize, Deserializer};

/// A path as the owner typed it. Once the file is loaded, it is absolute.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(transparent)]
pub struct UserPath(PathBuf);

impl UserPath {
    /// Expands `~`, and takes a relative path to start at the config file's directory.
    pub(super) fn anchor(&mut self, home: &Path, config_dir: &Path) {
        self.0 = match self.0.strip_prefix("~") {
            Ok(rest) => home.join(rest),
            Err(_) => config_dir.join(&self.0),
        };
    }
}

impl From<PathBuf> for UserPath {
    fn from(path: PathBuf) -> Self {
        Self(path)
    }
}

impl Deref for UserPath {
    type Target = Path;

    fn deref(&self) -> &Path {
        &self.0
    }
}

/// A whole number of seconds, at least one.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema, serde::Serialize))]
#[serde(transparent)]
pub struct Seconds(NonZeroU32);

impl Seconds {
    pub fn new(seconds: u32) -> Self {
        Self(NonZeroU32::new(seconds).unwrap_or(NonZeroU32::MIN))
    }

    pub fn duration(self) -> Duration {
        Duration::from_secs(self.0.get().into())
    }
}

/// A limit of at least one.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema, serde::Serialize))]
#[serde(transparent)]
pub struct Count(NonZeroUsize);

impl Count {
    pub fn new(count: usize) -> Self {
        Self(NonZeroUsize::new(count).unwrap_or(NonZeroUsize::MIN))
    }

    pub fn get(self) -> usize {
        self.0.get()
    }
}

/// Reads one of a fixed set of words, in any letter case.
pub fn any_case<'de, D: Deserializer<'de>, T: Deserialize<'de>>(
    deserializer: D,
) -> Result<T, D::Error> {
    T::deserialize(
        String::deserialize(deserializer)?
            .trim()
            .to_lowercase()
            .into_deserializer(),
    )
}
