//! The one TLS set-up, for the link and for HTTP.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use rustls::ClientConfig;
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;
use rustls_platform_verifier::Verifier;

use crate::protocol::{Error, Result};

const HTTP_CONNECT_TIMEOUT: Duration = Duration::from_secs(15);
const HTTP_SILENCE_TIMEOUT: Duration = Duration::from_secs(120);

fn provider() -> Arc<rustls::crypto::CryptoProvider> {
    #[expect(deprecated, reason = "ring builds with a C compiler alone")]
    Arc::new(rustls::crypto::ring::default_provider())
}

/// Trusts the platform's roots, and those in `ca_file`.
pub async fn tls_config(ca_file: Option<&Path>) -> Result<ClientConfig> {
    let ca_file = ca_file.map(Path::to_path_buf);
    tokio::task::spawn_blocking(move || {
        let extra_roots = ca_file.as_deref().map(read_roots).transpose()?;
        let provider = provider();
        let unusable = |error| Error::internal(format!("cannot set up TLS: {error}"));
        let verifier =
            Verifier::new_with_extra_roots(extra_roots.unwrap_or_default(), Arc::clone(&provider))
                .map_err(unusable)?;
        Ok(ClientConfig::builder_with_provider(provider)
            .with_safe_default_protocol_versions()
            .map_err(unusable)?
            .dangerous()
            .with_custom_certificate_verifier(Arc::new(verifier))
            .with_no_client_auth())
    })
    .await?
}

fn read_roots(file: &Path) -> Result<Vec<CertificateDer<'static>>> {
    let unusable =
        |why: String| Error::internal(format!("cannot use the ca_file {}: {why}", file.display()));
    let text = std::fs::read_to_string(file).map_err(|error| unusable(error.to_string()))?;
    let roots: Vec<_> =
        CertificateDer::pem_slice_iter(text.trim_start_matches('\u{feff}').as_bytes())
            .collect::<Result<_, _>>()
            .map_err(|error| unusable(error.to_string()))?;
    if roots.is_empty() {
        return Err(unusable("it holds no PEM certificate".into()));
    }
    Ok(roots)
}

/// An HTTP client to finish and build. It honours the proxy variables.
pub async fn http_client(ca_file: Option<&Path>) -> Result<reqwest::ClientBuilder> {
    Ok(reqwest::Client::builder()
        .tls_backend_preconfigured(tls_config(ca_file).await?)
        .user_agent(concat!("phonond/", env!("CARGO_PKG_VERSION")))
        .connect_timeout(HTTP_CONNECT_TIMEOUT)
        .read_timeout(HTTP_SILENCE_TIMEOUT))
}

/// For plain HTTP to a program on this machine: no proxy, and no roots to load.
pub fn loopback_client() -> Result<reqwest::Client> {
    let tls = ClientConfig::builder_with_provider(provider())
        .with_safe_default_protocol_versions()
        .map_err(Error::internal)?
        .with_root_certificates(rustls::RootCertStore::empty())
        .with_no_client_auth();
    let client = reqwest::Client::builder().no_proxy();
    (client.tls_backend_preconfigured(tls).build()).map_err(Error::internal)
}
