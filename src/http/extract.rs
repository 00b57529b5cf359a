//! Reads the parts of a request, and refuses bad ones in our own error format.

use std::fmt::Display;

use axum::body::{Bytes, HttpBody};
use axum::extract::{DefaultBodyLimit, FromRequest, FromRequestParts, Request};
use axum::http::StatusCode;
use axum::http::request::Parts;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::value::RawValue;

use super::error::{HttpError, Result};
use crate::protocol::{Error, params};
use crate::sys::rpc::{aside_if_large, parse_value, well_formed};

pub const MAX_BODY_BYTES: usize = 16 << 20;
/// These routes have room for 40 MiB of attachments in Base64, and for the text beside them.
const WITH_ATTACHMENTS: [&str; 2] = ["/api/ai/chat", "/api/rpc/session.send"];
const MAX_BODY_WITH_ATTACHMENTS_BYTES: usize = 64 << 20;
const MAX_PAGE: u32 = 1000;

/// A JSON body, whatever its `Content-Type`, since `curl -d` sends another. No body reads as `{}`.
pub struct RawBody(pub Box<RawValue>);

impl<S: Send + Sync> FromRequest<S> for RawBody {
    type Rejection = HttpError;

    async fn from_request(mut request: Request, state: &S) -> Result<Self> {
        let mut limit = MAX_BODY_BYTES;
        if WITH_ATTACHMENTS.contains(&request.uri().path()) {
            limit = MAX_BODY_WITH_ATTACHMENTS_BYTES;
            DefaultBodyLimit::max(limit).apply(&mut request);
        }
        if request.body().size_hint().lower() > limit as u64 {
            return Err(too_large(limit));
        }
        let bytes = Bytes::from_request(request, state).await;
        let bytes = bytes.map_err(|rejection| match rejection.status() {
            StatusCode::PAYLOAD_TOO_LARGE => too_large(limit),
            status => HttpError::new(status, rejection.body_text()),
        })?;
        let text = match str::from_utf8(&bytes)
            .map_err(not_json)?
            .trim_start_matches('\u{feff}')
        {
            blank if blank.trim().is_empty() => "{}",
            text => text,
        };
        let json = aside_if_large(text.len(), || serde_json::from_str(&well_formed(text)));
        Ok(Self(json.map_err(not_json)?))
    }
}

/// A [`RawBody`] that is an object, in which a null means absent.
pub struct Body<T>(pub T);

impl<T: DeserializeOwned, S: Send + Sync> FromRequest<S> for Body<T> {
    type Rejection = HttpError;

    async fn from_request(request: Request, state: &S) -> Result<Self> {
        let RawBody(json) = RawBody::from_request(request, state).await?;
        let decode = || params::decode(params::without_nulls(parse_value(json.get())?));
        Ok(Self(aside_if_large(json.get().len(), decode)?))
    }
}

fn not_json(error: impl Display) -> Error {
    Error::invalid(format!("the body is not JSON in UTF-8: {error}"))
}

fn too_large(limit: usize) -> HttpError {
    let message = format!("the body is over the limit of {} MiB", limit >> 20);
    HttpError::new(StatusCode::PAYLOAD_TOO_LARGE, message)
}

/// A query string, in which an empty value means absent.
pub struct Query<T>(pub T);

impl<T: DeserializeOwned, S: Send + Sync> FromRequestParts<S> for Query<T> {
    type Rejection = HttpError;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self> {
        let pairs = parts.uri.query().unwrap_or_default().split('&');
        let has_value = |pair: &&str| {
            pair.split_once('=')
                .is_some_and(|(_, value)| !value.is_empty())
        };
        let given: Vec<_> = pairs.filter(has_value).collect();
        let uri = format!("/?{}", given.join("&"))
            .parse()
            .map_err(Error::invalid)?;
        match axum::extract::Query::try_from_uri(&uri) {
            Ok(query) => Ok(Self(query.0)),
            Err(rejection) => Err(Error::invalid(rejection.body_text()).into()),
        }
    }
}

/// The one id in a route's path. Text that cannot be such an id names nothing.
pub struct Id<T>(pub T);

impl<T: DeserializeOwned + Send, S: Send + Sync> FromRequestParts<S> for Id<T> {
    type Rejection = HttpError;

    async fn from_request_parts(parts: &mut Parts, state: &S) -> Result<Self> {
        match axum::extract::Path::from_request_parts(parts, state).await {
            Ok(id) => Ok(Self(id.0)),
            Err(_) => Err(Error::not_found("such id").into()),
        }
    }
}

/// The query of a list that is newest first.
#[derive(Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema), schemars(inline))]
pub struct Page<C = i64> {
    limit: Option<u32>,
    pub cursor: Option<C>,
}

impl<C> Page<C> {
    pub fn size(&self) -> Result<u32> {
        self.size_or(50)
    }

    pub fn size_or(&self, default: u32) -> Result<u32> {
        Ok(params::limit(self.limit, default, MAX_PAGE)?)
    }
}
