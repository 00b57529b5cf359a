//! Refusals and failures, as statuses with a JSON body.

use std::fmt::Display;

use axum::Json;
use axum::http::{HeaderValue, StatusCode, header};
use axum::response::{IntoResponse, Response};

use crate::protocol::owner::Failure;
use crate::protocol::{Code, Error};

pub type Result<T, E = HttpError> = std::result::Result<T, E>;
pub type Reply<T> = Result<Json<T>>;

/// A reply with the status 201.
pub struct Created<T>(pub T);

impl<T: IntoResponse> IntoResponse for Created<T> {
    fn into_response(self) -> Response {
        (StatusCode::CREATED, self.0).into_response()
    }
}

#[derive(Debug, thiserror::Error)]
#[error("{message}")]
pub struct HttpError {
    status: StatusCode,
    message: String,
    code: Option<Code>,
}

impl HttpError {
    pub fn new(status: StatusCode, message: impl Display) -> Self {
        Self {
            status,
            message: message.to_string(),
            code: None,
        }
    }

    pub fn unauthorized(message: &str) -> Self {
        Code::Unauthorized.because(message).into()
    }
}

impl From<Error> for HttpError {
    fn from(Error { code, message }: Error) -> Self {
        use Code::*;
        let status = match code {
            InvalidParams | ProtocolMismatch | SkillScopeInvalid => StatusCode::BAD_REQUEST,
            Unauthorized => StatusCode::UNAUTHORIZED,
            PolicyDenied | DocumentPathDenied => StatusCode::FORBIDDEN,
            NotFound | SessionNotFound | SessionNotInTenant | ProjectNotFound | SkillNotFound
            | WorktreeNotFound | HookResolveInvalid => StatusCode::NOT_FOUND,
            DocumentTooLarge => StatusCode::PAYLOAD_TOO_LARGE,
            TenantQuotaExceeded | LimitReached | DeviceQuotaExceeded | DiskUnwritable => {
                StatusCode::TOO_MANY_REQUESTS
            }
            Internal => StatusCode::INTERNAL_SERVER_ERROR,
            _ => StatusCode::CONFLICT,
        };
        Self {
            status,
            message,
            code: Some(code).filter(|code| !matches!(code, NotFound | Conflict)),
        }
    }
}

impl IntoResponse for HttpError {
    fn into_response(self) -> Response {
        let failure = Failure {
            success: false,
            error: self.message,
            code: self.code,
        };
        let mut response = (self.status, Json(failure)).into_response();
        if self.status == StatusCode::UNAUTHORIZED {
            let scheme = HeaderValue::from_static("Bearer");
            response
                .headers_mut()
                .insert(header::WWW_AUTHENTICATE, scheme);
        }
        response
    }
}
