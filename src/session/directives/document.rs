//! Sends a file to the server: inside the request if it fits, else by an HTTP upload.

use std::fs::File;
use std::io::{self, Read, Seek};
use std::path::Path;

use base64::prelude::{BASE64_STANDARD, Engine};
use ring::digest;
use serde::Serialize;
use serde::de::DeserializeOwned;
use tokio::io::AsyncReadExt;
use tokio_util::io::ReaderStream;

use crate::config::is_loopback;
use crate::config::policy::{self, Policy};
use crate::protocol::document::*;
use crate::protocol::params::{self, MAX_ID_BYTES};
use crate::protocol::{Code, Error, Result, Time, TurnId, fit};
use crate::session::Session;
use crate::sys::{exact, tls};
use crate::tenant::Waits;

/// A file that policy lets go. It is held open, so that removing its worktree does not lose it.
pub struct Outgoing {
    file: File,
    name: String,
    /// None for a file outside the project, whose place the server does not learn.
    relative_path: Option<String>,
    directive: Directive,
}

impl Outgoing {
    pub async fn open(session: &Session, directive: Directive) -> Result<Self> {
        let (record, tenant) = (&session.record, &session.tenant);
        let place = session
            .services()
            .workspace
            .workdir(&tenant.caller(), &record.project, record.worktree.as_ref())
            .await?;
        let policy = tenant.policy();
        tokio::task::spawn_blocking(move || Self::open_in(&place.dir, &policy, directive)).await?
    }

    fn open_in(root: &Path, policy: &Policy, directive: Directive) -> Result<Self> {
        let path = root.join(&directive.path);
        let base_name = path
            .file_name()
            .unwrap_or_default()
            .to_string_lossy()
            .into_owned();
        let denied = |error: Error| Code::DocumentPathDenied.because(error);
        policy.check_contents(&path).map_err(denied)?;
        let real = policy::resolve(&path)?;
        let relative_path = real
            .strip_prefix(root)
            .ok()
            .map(|inside| inside.to_string_lossy().into_owned());
        if relative_path.is_none() && !policy.allow_external_documents {
            let what = format!("sending {base_name} from outside the project");
            return Err(denied(policy::denied(what, "allow_external_documents")));
        }
        let unreadable =
            |error: io::Error| Error::invalid(format!("cannot read {base_name}: {error}"));
        let file = exact::file(&real).map_err(unreadable)?;
        let metadata = file.metadata().map_err(unreadable)?;
        if !metadata.is_file() {
            return Err(Error::invalid(format!("{base_name} is not a file")));
        }
        if let Some(limit) = policy
            .max_upload_bytes
            .filter(|&limit| metadata.len() > limit)
        {
            return Err(Code::DocumentTooLarge
                .because(format!("{base_name} is over `max_upload_bytes` ({limit})")));
        }
        let name = fit::prefix(directive.name.as_ref().unwrap_or(&base_name), MAX_ID_BYTES).into();
        Ok(Self {
            file,
            name,
            relative_path,
            directive,
        })
    }

    pub async fn deliver(self, session: Session, turn: TurnId) -> Result<()> {
        let Self {
            file,
            name,
            relative_path,
            directive,
        } = self;
        let budget = session.tenant.limits().payload_bytes();
        let caption = directive
            .caption
            .as_deref()
            .map(|caption| fit::prefix(caption, budget / 8));
        // Base64 makes four bytes of three.
        let inline_bytes = budget.saturating_sub(fit::json_len(&(caption, &relative_path))) / 4 * 3;
        let measured =
            tokio::task::spawn_blocking(move || Measured::read(file, inline_bytes)).await?;
        let Measured {
            file,
            size,
            sha256,
            whole,
        } = measured.map_err(Error::internal)?;
        let facts = &Facts {
            mime_type: mime_guess::from_path(&directive.path)
                .first_or_octet_stream()
                .to_string(),
            kind: directive.kind.unwrap_or_default(),
            size_bytes: size,
            sha256,
        };
        let (session_id, turn_id) = (&session.id, &turn);
        let content = match whole {
            Some(bytes) => Content::Inline {
                encoding: "base64",
                data: BASE64_STANDARD.encode(bytes),
            },
            None => {
                let ask = PrepareUploadParams {
                    session_id,
                    turn_id,
                    filename: &name,
                    facts,
                    at: Time::now(),
                };
                let slot = call(&session, "document.prepare_upload", &ask).await?;
                Content::Uploaded {
                    r#ref: upload(&session, slot, file, facts).await?,
                }
            }
        };
        let document = Document {
            name: &name,
            relative_path: relative_path.as_deref(),
            caption,
            facts,
            content,
        };
        let send = SendParams {
            session_id,
            turn_id,
            documents: [document],
            at: Time::now(),
        };
        let response: SendResponse = call(&session, "document.send", &send).await?;
        match response.delivered.into_iter().next() {
            Some(Delivery { ok: true, .. }) => Ok(()),
            refusal => {
                let why = refusal
                    .and_then(|delivery| delivery.error)
                    .unwrap_or("no reason given".into());
                Err(Error::internal(format!(
                    "the server did not take {name}: {why}"
                )))
            }
        }
    }
}

struct Measured {
    file: File,
    size: u64,
    sha256: String,
    /// The content, if it is small.
    whole: Option<Vec<u8>>,
}

impl Measured {
    fn read(mut file: File, small: usize) -> io::Result<Self> {
        let (mut hash, mut size, mut whole) =
            (digest::Context::new(&digest::SHA256), 0, Some(Vec::new()));
        let mut buffer = vec![0; 64 << 10];
        while let read @ 1.. = file.read(&mut buffer)? {
            hash.update(&buffer[..read]);
            size += read;
            whole = whole.filter(|_| size <= small);
            whole
                .iter_mut()
                .for_each(|whole| whole.extend_from_slice(&buffer[..read]));
        }
        file.rewind()?;
        Ok(Self {
            file,
            size: size as u64,
            sha256: hex::encode(hash.finish()),
            whole,
        })
    }
}

async fn call<T: DeserializeOwned>(
    session: &Session,
    method: &str,
    params: &impl Serialize,
) -> Result<T> {
    let mut call = session.tenant.calls.open();
    call.offer(method, params, Waits::Server, Some(session.log));
    let answer = call
        .answer()
        .await
        .map_err(|error| Error::internal(format!("{method} failed: {error}")))?;
    params::decode(params::without_nulls(answer))
}

/// Gives the reference by which the server knows the upload.
async fn upload(
    session: &Session,
    slot: PrepareUploadResponse,
    file: File,
    facts: &Facts,
) -> Result<String> {
    let server = session
        .tenant
        .server()
        .ok_or_else(|| Error::internal("the server has left the config"))?;
    let url = url::Url::parse(&slot.upload_url)
        .map_err(|_| Error::internal("the server offers no upload"))?;
    // A server must not be able to aim the device at the services on its own loopback.
    let is_plain_allowed = server.allow_insecure || (server.is_loopback() && is_loopback(&url));
    if url.scheme() != "https" && !(url.scheme() == "http" && is_plain_allowed) {
        return Err(Error::internal(
            "the upload URL is not https, and `allow_insecure` is off",
        ));
    }
    // The URL may carry a signature, so no error shows it.
    let failed = |error: reqwest::Error| {
        Error::internal(format!("the upload failed: {}", error.without_url()))
    };
    let mut client = tls::http_client(server.ca_file.as_deref())
        .await?
        .redirect(reqwest::redirect::Policy::none());
    if is_loopback(&url) {
        client = client.no_proxy();
    }
    let method = match slot.method {
        UploadMethod::Put => http::Method::PUT,
        UploadMethod::Post => http::Method::POST,
    };
    let headers = http::HeaderMap::try_from(&slot.headers).map_err(Error::internal)?;
    let content = ReaderStream::new(tokio::fs::File::from_std(file).take(facts.size_bytes));
    let request = client.build().map_err(failed)?.request(method, url);
    let response = request
        .header(http::header::CONTENT_TYPE, &facts.mime_type)
        .header(http::header::CONTENT_LENGTH, facts.size_bytes)
        .headers(headers)
        .body(reqwest::Body::wrap_stream(content))
        .send();
    match response.await.map_err(failed)?.status() {
        status if status.is_success() => Ok(slot.upload_ref),
        status => Err(Error::internal(format!(
            "the upload was answered with {status}"
        ))),
    }
}
