use std::io;
use std::path::PathBuf;

use crate::cli::failure::Failure;

#[derive(Debug, thiserror::Error)]
pub enum ServiceError {
    #[error(
        "cannot run {program}: {source}; `phonond service install --print` shows what another service manager needs"
    )]
    NoManager {
        program: &'static str,
        source: io::Error,
    },
    #[error("`{command}` failed: {complaint}")]
    Refused { command: String, complaint: String },
    #[error("the service is not installed: run `phonond service install`")]
    NotInstalled,
    #[error("{what} cannot be written in a service file: {why}")]
    Unwritable { what: String, why: &'static str },
    #[error("{}: {source}", path.display())]
    File { path: PathBuf, source: io::Error },
}

pub type Result<T> = std::result::Result<T, ServiceError>;

impl ServiceError {
    pub fn at(path: impl Into<PathBuf>) -> impl FnOnce(io::Error) -> Self {
        let path = path.into();
        |source| Self::File { path, source }
    }
}

impl From<ServiceError> for Failure {
    fn from(error: ServiceError) -> Self {
        Self::because(error)
    }
}
