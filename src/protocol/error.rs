use std::fmt::Display;

use serde::{Deserialize, Serialize};

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// The `data.appCode` of an error reply.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub enum Code {
    #[serde(rename = "errProtocolMismatch")]
    ProtocolMismatch,
    #[serde(rename = "errUnauthorized")]
    Unauthorized,
    #[serde(rename = "errSessionNotInTenant")]
    SessionNotInTenant,
    #[serde(rename = "errTenantQuotaExceeded")]
    TenantQuotaExceeded,
    /// A quota of the tenant's that no other work's end will free, so nothing waits for it.
    #[serde(rename = "errTenantQuotaExceeded", skip_deserializing)]
    #[cfg_attr(test, schemars(skip))]
    LimitReached,
    #[serde(rename = "errDeviceQuotaExceeded")]
    DeviceQuotaExceeded,
    /// The disk is full or failing. Servers know it as a quota of the device.
    #[serde(rename = "errDeviceQuotaExceeded", skip_deserializing)]
    #[cfg_attr(test, schemars(skip))]
    DiskUnwritable,
    #[serde(rename = "errAgentUnavailable")]
    AgentUnavailable,
    #[serde(rename = "errModelUnavailable")]
    ModelUnavailable,
    #[serde(rename = "errSessionNotFound")]
    SessionNotFound,
    #[serde(rename = "errSessionTerminated")]
    SessionTerminated,
    #[serde(rename = "errSessionBusy")]
    SessionBusy,
    #[serde(rename = "errCapabilityUnsupported")]
    CapabilityUnsupported,
    #[serde(rename = "errHookResolveInvalid")]
    HookResolveInvalid,
    #[serde(rename = "errHookTimeout")]
    HookTimeout,
    #[serde(rename = "errProjectNotFound")]
    ProjectNotFound,
    #[serde(rename = "errProjectExists")]
    ProjectExists,
    #[serde(rename = "errProjectHasActiveSessions")]
    ProjectHasActiveSessions,
    #[serde(rename = "errSkillNotFound")]
    SkillNotFound,
    #[serde(rename = "errSkillScopeInvalid")]
    SkillScopeInvalid,
    #[serde(rename = "errSkillInstallFailed")]
    SkillInstallFailed,
    #[serde(rename = "errWorktreeNotFound")]
    WorktreeNotFound,
    #[serde(rename = "errWorktreeHasChanges")]
    WorktreeHasChanges,
    #[serde(rename = "errWorktreeInUse")]
    WorktreeInUse,
    #[serde(rename = "errBranchNotMerged")]
    BranchNotMerged,
    #[serde(rename = "errBranchInUse")]
    BranchInUse,
    #[serde(rename = "errDocumentTooLarge")]
    DocumentTooLarge,
    #[serde(rename = "errDocumentPathDenied")]
    DocumentPathDenied,
    #[serde(rename = "errPolicyDenied")]
    PolicyDenied,
    #[serde(rename = "errDuplicateRequest")]
    DuplicateRequest,
    #[serde(rename = "errInvalidParams")]
    InvalidParams,
    #[serde(rename = "errInternal")]
    Internal,
    /// This and the next are for the owner's actions alone, where the HTTP status says it all.
    #[serde(rename = "errNotFound")]
    NotFound,
    #[serde(rename = "errConflict")]
    Conflict,
}

impl Code {
    pub fn because(self, message: impl Display) -> Error {
        Error {
            code: self,
            message: message.to_string(),
        }
    }
}

/// Why an operation was refused or failed, in words fit for the caller.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    pub code: Code,
    pub message: String,
}

impl Error {
    pub fn invalid(message: impl Display) -> Self {
        Code::InvalidParams.because(message)
    }

    pub fn internal(message: impl Display) -> Self {
        Code::Internal.because(message)
    }

    pub fn not_found(what: impl Display) -> Self {
        Code::NotFound.because(format!("there is no {what}"))
    }

    pub fn shutting_down() -> Self {
        Self::internal("the daemon is shutting down")
    }
}

/// For JSON that we made ourselves. A caller's JSON goes through `params::decode`.
impl From<serde_json::Error> for Error {
    fn from(error: serde_json::Error) -> Self {
        Self::internal(error)
    }
}

impl From<tokio::task::JoinError> for Error {
    fn from(error: tokio::task::JoinError) -> Self {
        Self::internal(error)
    }
}
