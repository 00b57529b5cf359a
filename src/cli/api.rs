//! A client of the running daemon's local API.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use reqwest::{Method, RequestBuilder, Response};
use secrecy::{ExposeSecret, SecretString};
use serde::Serialize;
use serde::de::{DeserializeOwned, IgnoredAny};
use serde_json::Value;
use url::Url;

use super::failure::{Failure, Result};
use super::{Format, terminal};
use crate::config::{Config, HttpConfig};
use crate::protocol::Code;
use crate::protocol::owner::{self, ADDRESS_FILE, Address, TOKEN_FILE};
use crate::store;
use crate::sys::backoff::Backoff;
use crate::sys::tls;

/// Above the deadline of an agent's probe, which a request may wait for.
const ANSWER_DEADLINE: Duration = Duration::from_secs(120);

/// A shorter wait is not worth a line.
const EXPLAIN_AFTER: Duration = Duration::from_millis(700);

/// A page size that every paged route allows.
const MAX_PAGE: usize = 100;

/// How long [`patiently`] waits for a daemon that is gone, which covers a service manager's pause
/// after a crash, and for one that is starting, which may migrate a large database.
const WAIT_FOR_GONE: Duration = Duration::from_secs(20);
const WAIT_FOR_STARTING: Duration = Duration::from_secs(600);

/// The daemon's address is looked up for each request, because a restart may change it.
pub struct Api {
    client: reqwest::Client,
    data_dir: PathBuf,
    http: HttpConfig,
}

impl Api {
    pub fn find(config: &Config) -> Result<Self> {
        let api = Self {
            client: tls::loopback_client()?,
            data_dir: config.data_dir.to_path_buf(),
            http: config.http.clone(),
        };
        api.address().map(|_| api)
    }

    pub async fn once_started(config: &Config, format: Format) -> Result<Self> {
        if let found @ (Ok(_) | Err(Failure::NotRunning)) = Self::find(config) {
            return found;
        }
        let started = patiently(async || Self::find(config));
        explaining(format, "Waiting for the daemon to start…", started).await
    }

    fn address(&self) -> Result<Url> {
        // A killed daemon leaves its address behind, and its port to others, who must not get the token.
        if !store::is_locked(&self.data_dir) {
            return Err(Failure::NotRunning);
        }
        let off = |why| {
            Failure::because(format!(
                "the daemon runs, but its local API does not: {why}"
            ))
        };
        let Ok(address) = std::fs::read(self.data_dir.join(ADDRESS_FILE)) else {
            return Err(match store::check_room(&self.data_dir) {
                Err(full) => off(full.to_string()),
                Ok(()) if self.http.enabled => Failure::Starting,
                Ok(()) => off("`[http] enabled` is false".into()),
            });
        };
        let Address { pid, url, error } = serde_json::from_slice(&address)?;
        let url = url.ok_or_else(|| {
            let why = error.unwrap_or_default();
            off(format!(
                "{why}; mend `[http]` in the config, then `kill -HUP {pid}`"
            ))
        })?;
        url.parse().map_err(Failure::because)
    }

    fn token(&self) -> Result<SecretString> {
        let path = self.data_dir.join(TOKEN_FILE);
        let stored = || match std::fs::read_to_string(&path) {
            Ok(token) => Ok(token.trim().into()),
            Err(error) => Err(Failure::file("read", &path, error)),
        };
        self.http.token.clone().map_or_else(stored, Ok)
    }

    /// `route` is the path after `/api`, in segments, so that an id stays one segment.
    pub async fn get<T: DeserializeOwned>(
        &self,
        route: &[&str],
        query: &[(&str, &str)],
    ) -> Result<T> {
        answer(self.request(Method::GET, route)?.query(query)).await
    }

    pub async fn post<T: DeserializeOwned>(
        &self,
        route: &[&str],
        body: &impl Serialize,
    ) -> Result<T> {
        answer(self.request(Method::POST, route)?.json(body)).await
    }

    pub async fn delete<T: DeserializeOwned>(&self, route: &[&str]) -> Result<T> {
        answer(self.request(Method::DELETE, route)?).await
    }

    /// A wire method, as the tenant `local`.
    pub async fn rpc<T: DeserializeOwned>(&self, method: &str, params: Value) -> Result<T> {
        self.post(&["rpc", method], &params).await
    }

    /// A POST whose arguments are in the query, and whose answer says nothing.
    pub async fn post_query(&self, route: &[&str], query: &[(&str, &str)]) -> Result<()> {
        let IgnoredAny = answer(self.request(Method::POST, route)?.query(query)).await?;
        Ok(())
    }

    /// Up to `limit` items of a paged route, as one page with them under `list`.
    pub async fn list(
        &self,
        route: &str,
        list: &str,
        query: &[(&str, &str)],
        limit: usize,
    ) -> Result<Value> {
        let mut items = Vec::new();
        let mut cursor = None::<String>;
        loop {
            let room = (limit - items.len()).min(MAX_PAGE).to_string();
            let mut query = [query, &[("limit", &room)]].concat();
            query.extend(cursor.as_deref().map(|cursor| ("cursor", cursor)));
            let mut page: serde_json::Map<_, _> = self.get(&[route], &query).await?;
            let more = page.remove(list).unwrap_or_default();
            items.extend(serde_json::from_value::<Vec<Value>>(more)?);
            let next = page.get("nextCursor").and_then(Value::as_str);
            cursor = next.map(str::to_owned);
            if cursor.is_none() || items.len() >= limit {
                page.insert(list.to_owned(), items.into());
                return Ok(page.into());
            }
        }
    }

    /// A response that lasts as long as its stream does.
    pub async fn stream(&self, route: &[&str], query: &[(&str, &str)]) -> Result<Response> {
        send(self.request(Method::GET, route)?.query(query)).await
    }

    fn request(&self, method: Method, route: &[&str]) -> Result<RequestBuilder> {
        let mut url = self.address()?;
        if let Ok(mut path) = url.path_segments_mut() {
            path.clear().push("api").extend(route);
        }
        let request = self.client.request(method, url);
        Ok(request.bearer_auth(self.token()?.expose_secret()))
    }
}

/// Repeats a request that is safe to repeat, for as long as the daemon may be on its way back.
pub async fn patiently<T>(mut request: impl AsyncFnMut() -> Result<T>) -> Result<T> {
    let began = Instant::now();
    let mut backoff = Backoff::new(Duration::from_millis(10), Duration::from_millis(250));
    loop {
        match request().await {
            Err(Failure::NotRunning | Failure::Disconnected) if began.elapsed() < WAIT_FOR_GONE => {
            }
            Err(Failure::Starting) if began.elapsed() < WAIT_FOR_STARTING => {}
            outcome => return outcome,
        }
        tokio::time::sleep(backoff.next()).await;
    }
}

/// Says what is being waited for, if `work` takes long enough for a person to wonder.
pub async fn explaining<T>(
    format: Format,
    remark: impl AsRef<str>,
    work: impl Future<Output = T>,
) -> T {
    let mut work = std::pin::pin!(work);
    if let Ok(outcome) = tokio::time::timeout(EXPLAIN_AFTER, &mut work).await {
        return outcome;
    }
    if !format.json {
        let _ = terminal::remark(remark);
    }
    work.await
}

async fn answer<T: DeserializeOwned>(request: RequestBuilder) -> Result<T> {
    let response = send(request.timeout(ANSWER_DEADLINE)).await?;
    Ok(serde_json::from_slice(&response.bytes().await?)?)
}

async fn send(request: RequestBuilder) -> Result<Response> {
    let response = request.send().await?;
    let status = response.status();
    if status.is_success() {
        return Ok(response);
    }
    if status == reqwest::StatusCode::UNAUTHORIZED {
        return Err(Failure::because(
            "the daemon refused the token; if `[http] token` has changed, send the daemon SIGHUP",
        ));
    }
    let (message, code) = match response.json::<owner::Failure>().await {
        Ok(refusal) => (refusal.error, refusal.code),
        Err(_) => (format!("the daemon answered {status}"), None),
    };
    Err(match (status, code) {
        (reqwest::StatusCode::NOT_FOUND, None) => Failure::NotFound(message),
        (_, code) => code.unwrap_or(Code::Conflict).because(message).into(),
    })
}

impl From<reqwest::Error> for Failure {
    fn from(error: reqwest::Error) -> Self {
        if error.is_connect() {
            Self::NotRunning
        } else if error.is_timeout() {
            Self::because("the daemon did not answer in time")
        } else {
            Self::Disconnected
        }
    }
}
