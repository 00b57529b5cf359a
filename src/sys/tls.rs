//! The one TLS set-up, for the link and for HTTP.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{verify_server_cert_signed_by_trust_anchor, verify_server_name};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::{
    CertificateError, ClientConfig, DigitallySignedStruct, RootCertStore, SignatureScheme,
};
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
        let listed = ca_file.as_deref().map_or(Ok(Vec::new()), read_roots)?;
        let provider = provider();
        let unusable = |error| Error::internal(format!("cannot set up TLS: {error}"));
        let platform = Verifier::new_with_extra_roots(listed.clone(), Arc::clone(&provider))
            .map_err(unusable)?;
        Ok(ClientConfig::builder_with_provider(provider)
            .with_safe_default_protocol_versions()
            .map_err(unusable)?
            .dangerous()
            .with_custom_certificate_verifier(Arc::new(Trust { platform, listed }))
            .with_no_client_auth())
    })
    .await?
}

/// The platform's checks, except for a server that shows a certificate of `ca_file` itself.
///
/// `openssl req -x509` makes such a certificate. It is marked as an authority and often names no
/// host, so the usual checks refuse it, although the owner has picked this very one.
#[derive(Debug)]
struct Trust {
    platform: Verifier,
    listed: Vec<CertificateDer<'static>>,
}

/// A listed certificate must be in date and, if it names hosts, name this one.
fn verify_listed(
    certificate: &CertificateDer,
    host: &ServerName,
    now: UnixTime,
) -> Result<(), rustls::Error> {
    use CertificateError::{Expired, ExpiredContext, NotValidForNameContext, NotValidYetContext};
    use rustls::Error::InvalidCertificate;
    let parsed = ParsedCertificate::try_from(certificate)?;
    // Dates are checked before any issuer is looked for, so no roots are needed for that.
    if let dated @ Err(InvalidCertificate(
        Expired | ExpiredContext { .. } | NotValidYetContext { .. },
    )) =
        verify_server_cert_signed_by_trust_anchor(&parsed, &RootCertStore::empty(), &[], now, &[])
    {
        return dated;
    }
    match verify_server_name(&parsed, host) {
        Err(InvalidCertificate(NotValidForNameContext { presented, .. }))
            if presented.is_empty() =>
        {
            Ok(())
        }
        named => named,
    }
}

impl ServerCertVerifier for Trust {
    fn verify_server_cert(
        &self,
        certificate: &CertificateDer,
        chain: &[CertificateDer],
        host: &ServerName,
        ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        if self
            .listed
            .iter()
            .any(|listed| listed[..] == certificate[..])
        {
            return verify_listed(certificate, host, now).map(|()| ServerCertVerified::assertion());
        }
        self.platform
            .verify_server_cert(certificate, chain, host, ocsp, now)
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        self.platform
            .verify_tls12_signature(message, certificate, signature)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        self.platform
            .verify_tls13_signature(message, certificate, signature)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.platform.supported_verify_schemes()
    }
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
        .with_root_certificates(RootCertStore::empty())
        .with_no_client_auth();
    let client = reqwest::Client::builder().no_proxy();
    (client.tls_backend_preconfigured(tls).build()).map_err(Error::internal)
}
