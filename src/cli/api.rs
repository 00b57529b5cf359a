//! A client of the running daemon's local API.

use std::time::Duration;

use reqwest::{Method, RequestBuilder, Response};
use secrecy::{ExposeSecret, SecretString};
use serde::Serialize;
use serde::de::{DeserializeOwned, IgnoredAny};
use serde_json::Value;
use url::Url;

use super::{Failure, Result};
use crate::config::Config;
use crate::protocol::owner::{self, ADDRESS_FILE, Address, TOKEN_FILE};
use crate::store;
use crate::sys::tls;

/// Above the deadline of an agent's probe, which a request may wait for.
const ANSWER_DEADLINE: Duration = Duration::from_secs(120);

/// A page size that every paged route allows.
const MAX_PAGE: usize = 100;

pub struct Api {
    client: reqwest::Client,
    base: Url,
    token: SecretString,
}

impl Api {
    pub fn find(config: &Config) -> Result<Self> {
        // A killed daemon leaves its address behind, and its port to others, who must not get the token.
        if !store::is_locked(&config.data_dir) {
            return Err(Failure::NotRunning);
        }
        let address = std::fs::read(config.data_dir.join(ADDRESS_FILE)).map_err(|_| {
            Failure::because("the daemon runs, but its local API does not: it is still starting, or `[http] enabled` is false")
        })?;
        let address: Address = serde_json::from_slice(&address)?;
        let url = address.url.ok_or_else(|| {
            let why = address.error.unwrap_or_default();
            Failure::because(format!(
                "the daemon runs, but its local API does not: {why}; mend `[http]` in the config, then `kill -HUP {}`",
                address.pid
            ))
        })?;
        let token = match &config.http.token {
            Some(token) => token.clone(),
            None => {
                let path = config.data_dir.join(TOKEN_FILE);
                let token = std::fs::read_to_string(&path);
                token
                    .map_err(|error| Failure::file("read", &path, error))?
                    .trim()
                    .into()
            }
        };
        Ok(Self {
            client: tls::loopback_client()?,
            base: url.parse().map_err(Failure::because)?,
            token,
        })
    }

    /// `route` is the path after `/api`, in segments, so that an id stays one segment.
    pub async fn get<T: DeserializeOwned>(
        &self,
        route: &[&str],
        query: &[(&str, &str)],
    ) -> Result<T> {
        answer(self.request(Method::GET, route).query(query)).await
    }

    pub async fn post<T: DeserializeOwned>(
        &self,
        route: &[&str],
        body: &impl Serialize,
    ) -> Result<T> {
        answer(self.request(Method::POST, route).json(body)).await
    }

    /// A POST whose arguments are in the query, and whose answer says nothing.
    pub async fn poke(&self, route: &[&str], query: &[(&str, &str)]) -> Result<()> {
        let IgnoredAny = answer(self.request(Method::POST, route).query(query)).await?;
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
        send(self.request(Method::GET, route).query(query)).await
    }

    fn request(&self, method: Method, route: &[&str]) -> RequestBuilder {
        let mut url = self.base.clone();
        if let Ok(mut path) = url.path_segments_mut() {
            path.clear().push("api").extend(route);
        }
        let request = self.client.request(method, url);
        request.bearer_auth(self.token.expose_secret())
    }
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
    let refusal = response.json::<owner::Failure>().await;
    Err(Failure::because(refusal.map_or_else(
        |_| format!("the daemon answered {status}"),
        |refusal| refusal.error,
    )))
}

impl From<reqwest::Error> for Failure {
    fn from(error: reqwest::Error) -> Self {
        if error.is_connect() {
            Self::NotRunning
        } else if error.is_timeout() {
            Self::because("the daemon did not answer in time")
        } else {
            Self::because("the connection to the daemon broke")
        }
    }
}
