//! Who may call: the `Host` and `Origin` checks, the token, and signing a browser in.

use std::net::SocketAddr;

use axum::Json;
use axum::extract::{Request, State};
use axum::http::{HeaderMap, HeaderValue, StatusCode, header};
use axum::middleware::Next;
use axum::response::Response;
use parking_lot::Mutex;
use secrecy::{ExposeSecret, SecretString};
use serde::{Deserialize, Serialize};
use tokio_util::sync::CancellationToken;

use super::Api;
use super::error::{HttpError, Reply, Result};
use super::extract::Body;
use super::tickets::Tickets;
use super::token::{self, fingerprint};
use crate::config::Config;
use crate::protocol::owner::SignInCode;
use crate::protocol::{self, Time};

const SIGN_IN: &str = "/api/sign-in";
/// The token header of clients written for the Infinia API.
const TOKEN_HEADER: &str = "x-fengyu-token";

#[derive(Default)]
pub struct Access {
    pub tickets: Tickets,
    token: Mutex<Option<SecretString>>,
    /// Cancelled when the token changes.
    validity: Mutex<CancellationToken>,
    /// Held while the token's file is read or made.
    loading: tokio::sync::Mutex<()>,
}

impl Access {
    /// Takes up the token of this config. A new one voids all that the old one gave access to.
    pub async fn refresh(&self, config: &Config) -> protocol::Result<()> {
        let _loading = self.loading.lock().await;
        let token = token::load(config).await?;
        if !self.is_token(token.expose_secret()) {
            *self.token.lock() = Some(token);
            self.tickets.revoke_all();
            std::mem::take(&mut *self.validity.lock()).cancel();
        }
        Ok(())
    }

    pub fn validity(&self) -> CancellationToken {
        self.validity.lock().clone()
    }

    pub fn accepts(&self, headers: &HeaderMap) -> bool {
        let text = |name: &str| str::from_utf8(headers.get(name)?.as_bytes()).ok();
        let bearer = text("authorization")
            .and_then(|value| value.split_once(' '))
            .and_then(|(scheme, token)| scheme.eq_ignore_ascii_case("bearer").then_some(token));
        bearer
            .into_iter()
            .chain(text(TOKEN_HEADER))
            .any(|offered| self.is_token(offered))
    }

    fn is_token(&self, offered: &str) -> bool {
        let token = self.token.lock();
        token
            .as_ref()
            .is_some_and(|token| fingerprint(token.expose_secret()) == fingerprint(offered))
    }
}

/// Keeps out the pages of other sites, also one whose name has been pointed at loopback.
pub async fn same_origin(State(api): State<Api>, request: Request, next: Next) -> Result<Response> {
    let is_ours = |value: &HeaderValue, scheme: &str| {
        let authority = value
            .to_str()
            .ok()
            .and_then(|text| text.strip_prefix(scheme));
        authority.is_some_and(|authority| names(authority, api.address))
    };
    let headers = request.headers();
    let refusal = |name| {
        let message = format!("the {name} header must name this listener, {}", api.address);
        HttpError::new(StatusCode::FORBIDDEN, message)
    };
    if !headers
        .get(header::HOST)
        .is_some_and(|host| is_ours(host, ""))
    {
        return Err(refusal("Host"));
    }
    if !headers
        .get(header::ORIGIN)
        .is_none_or(|origin| is_ours(origin, "http://"))
    {
        return Err(refusal("Origin"));
    }
    Ok(next.run(request).await)
}

fn names(authority: &str, listener: SocketAddr) -> bool {
    let fits = |full: &str| {
        full.parse() == Ok(listener)
            || full.eq_ignore_ascii_case(&format!("localhost:{}", listener.port()))
    };
    fits(authority) || fits(&format!("{authority}:80"))
}

pub async fn require_token(
    State(api): State<Api>,
    request: Request,
    next: Next,
) -> Result<Response> {
    if !api.access.accepts(request.headers()) {
        return Err(HttpError::unauthorized(
            "send the daemon's token as `Authorization: Bearer TOKEN`",
        ));
    }
    Ok(next.run(request).await)
}

pub async fn sign_in_code(State(api): State<Api>) -> Reply<SignInCode> {
    let (code, expires_at) = api.access.tickets.issue(SIGN_IN, Time::now())?;
    Ok(Json(SignInCode {
        url: format!("http://{}/#code={code}", api.address),
        code,
        expires_at,
    }))
}

#[derive(Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct SignIn {
    code: String,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct SignedIn {
    token: String,
}

pub async fn sign_in(State(api): State<Api>, Body(body): Body<SignIn>) -> Reply<SignedIn> {
    match &*api.access.token.lock() {
        Some(token) if api.access.tickets.redeem(&body.code, SIGN_IN, Time::now()) => {
            let token = token.expose_secret().to_owned();
            Ok(Json(SignedIn { token }))
        }
        _ => Err(HttpError::unauthorized(
            "this sign-in code is used or has expired; run `phonond open` again",
        )),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_listener_is_named_as_browsers_write_it() {
        let named = |authority, listener: &str| names(authority, listener.parse().unwrap());
        assert!(named("[::1]:4319", "[::1]:4319") && named("localhost:4319", "[::1]:4319"));
        assert!(named("127.0.0.1", "127.0.0.1:80") && named("localhost", "127.0.0.1:80"));
        assert!(!named("localhost", "127.0.0.1:4319") && !named("127.0.0.2:80", "127.0.0.1:80"));
    }
}
