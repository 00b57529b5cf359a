//! TLS with a private CA, and an HTTP proxy as the only way out.

use std::fs;
use std::net::SocketAddr;
use std::sync::Arc;

use base64::prelude::{BASE64_STANDARD, Engine};
use parking_lot::Mutex;
use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};
use rustls::ServerConfig;
use rustls::pki_types::PrivateKeyDer;
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufStream, copy_bidirectional};
use tokio::net::{TcpListener, TcpStream};
use tokio_rustls::TlsAcceptor;

use crate::support::prelude::*;
use crate::support::rig::install_tls_provider;

const PASSWORD: &str = "open-sesame";

async fn serve<F>(handle: impl Fn(TcpStream) -> F + Send + 'static) -> SocketAddr
where
    F: Future<Output = std::io::Result<(u64, u64)>> + Send + 'static,
{
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let address = listener.local_addr().unwrap();
    tokio::spawn(async move {
        while let Ok((socket, _)) = listener.accept().await {
            tokio::spawn(handle(socket));
        }
    });
    address
}

/// Puts TLS in front of the tenant `work`, with a certificate for `certified_name` from a new CA
/// that the daemon is told to trust. Gives the front's address, which is dialled as `localhost`.
async fn put_behind_tls(rig: &mut Rig, tenant: &Tenant, certified_name: &str) -> SocketAddr {
    let mut authority = CertificateParams::default();
    authority.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
    authority
        .distinguished_name
        .push(DnType::CommonName, "Test CA");
    let authority = CertifiedIssuer::self_signed(authority, KeyPair::generate().unwrap()).unwrap();
    let key = KeyPair::generate().unwrap();
    let mut leaf = CertificateParams::new([certified_name.to_owned()]).unwrap();
    // macOS refuses a server certificate that lasts years or does not state its purpose.
    leaf.extended_key_usages = vec![rcgen::ExtendedKeyUsagePurpose::ServerAuth];
    let year = i32::from(jiff::ZonedDateTime::now().year());
    leaf.not_before = rcgen::date_time_ymd(year - 1, 12, 30);
    leaf.not_after = rcgen::date_time_ymd(year + 1, 1, 2);
    let leaf = leaf.signed_by(&key, &authority).unwrap();
    show_certificate(rig, tenant, &leaf, &key, &authority.pem()).await
}

async fn show_certificate(
    rig: &mut Rig,
    tenant: &Tenant,
    shown: &rcgen::Certificate,
    key: &KeyPair,
    ca_file: &str,
) -> SocketAddr {
    let chain = vec![shown.der().clone()];
    let config = ServerConfig::builder_with_provider(install_tls_provider())
        .with_safe_default_protocol_versions()
        .unwrap();
    let config = config
        .with_no_client_auth()
        .with_single_cert(chain, PrivateKeyDer::Pkcs8(key.serialize_der().into()));
    let (acceptor, behind) = (TlsAcceptor::from(Arc::new(config.unwrap())), tenant.address);
    let front = serve(move |socket| {
        let handshake = acceptor.accept(socket);
        async move {
            copy_bidirectional(
                &mut handshake.await?,
                &mut TcpStream::connect(behind).await?,
            )
            .await
        }
    })
    .await;

    fs::write(rig.home.join("ca.pem"), ca_file).unwrap();
    let url = format!("wss://localhost:{}/phonon", front.port());
    rig.configure_server("work", toml! { url = url ca_file = "~/ca.pem" });
    front
}

/// Sets `HTTPS_PROXY` to a proxy that wants [`PASSWORD`] and leads only to `target`. Gives the
/// request lines that it has seen.
async fn put_behind_proxy(
    rig: &mut Rig,
    target: SocketAddr,
    password: &str,
) -> Arc<Mutex<Vec<String>>> {
    let seen = Arc::new(Mutex::new(Vec::new()));
    let log = Arc::clone(&seen);
    let proxy = serve(move |socket| {
        let log = Arc::clone(&log);
        async move {
            let (mut client, mut head) = (BufStream::new(socket), String::new());
            while client.read_line(&mut head).await? > 2 {}
            log.lock().extend(head.lines().next().map(str::to_owned));
            let is_allowed = head.contains(&BASE64_STANDARD.encode(format!("me:{PASSWORD}")));
            let status = if is_allowed {
                "200 OK"
            } else {
                "407 Proxy Authentication Required"
            };
            client
                .write_all(format!("HTTP/1.1 {status}\r\n\r\n").as_bytes())
                .await?;
            client.flush().await?;
            if !is_allowed {
                return Ok((0, 0));
            }
            copy_bidirectional(&mut client, &mut TcpStream::connect(target).await?).await
        }
    })
    .await;
    rig.env.insert(
        "HTTPS_PROXY".into(),
        format!("http://me:{password}@{proxy}").into(),
    );
    seen
}

async fn rig_behind_tls(certified_name: &str) -> (Rig, Tenant, SocketAddr) {
    let mut rig = Rig::new();
    let tenant = rig.add_tenant("work").await;
    let front = put_behind_tls(&mut rig, &tenant, certified_name).await;
    (rig, tenant, front)
}

#[tokio::test]
async fn a_private_ca_is_trusted_only_when_it_is_configured() {
    let (mut rig, tenant, _) = rig_behind_tls("localhost").await;
    rig.start().await;
    assert_eq!(tenant.session().await.run([say("hi")]).await["text"], "hi");

    rig.kill().await;
    rig.config["servers"][0]
        .as_table_mut()
        .unwrap()
        .remove("ca_file");
    rig.launch();
    rig.logged("certificate").await;
    assert_eq!(tenant.dials(), 1);
}

/// As `openssl req -x509` makes it: an authority, which signs itself and may name no host.
fn self_signed(hosts: &[&str], last_year: i32) -> (rcgen::Certificate, KeyPair) {
    let hosts: Vec<_> = hosts.iter().map(|&host| host.to_owned()).collect();
    let (mut params, key) = (
        CertificateParams::new(hosts).unwrap(),
        KeyPair::generate().unwrap(),
    );
    params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
    params.not_after = rcgen::date_time_ymd(last_year, 1, 1);
    (params.self_signed(&key).unwrap(), key)
}

#[tokio::test]
async fn a_self_signed_certificate_is_trusted_if_it_is_listed_in_date_and_for_no_other_host() {
    for (hosts, last_year, is_listed, logged) in [
        (&[][..], 2200, true, "connected"),
        (&["localhost"], 2200, true, "connected"),
        (&["elsewhere.test"], 2200, true, "not valid for name"),
        (&[], 2001, true, "expired"),
        (&["localhost"], 2200, false, "TLS failed"),
    ] {
        let mut rig = Rig::new();
        let tenant = rig.add_tenant("work").await;
        let (shown, key) = self_signed(hosts, last_year);
        let other = self_signed(hosts, last_year).0;
        let listed = if is_listed { &shown } else { &other };
        show_certificate(&mut rig, &tenant, &shown, &key, &listed.pem()).await;
        rig.launch();
        rig.logged(logged).await;
        assert_eq!(tenant.dials() > 0, logged == "connected");
    }
}

#[tokio::test]
async fn a_certificate_for_another_name_is_refused() {
    let (mut rig, tenant, _) = rig_behind_tls("elsewhere.test").await;
    rig.launch();
    rig.logged("certificate").await;
    assert_eq!(tenant.dials(), 0);
}

#[tokio::test]
async fn the_link_is_tunnelled_through_the_proxy_unless_no_proxy_names_the_host() {
    let (mut rig, tenant, front) = rig_behind_tls("localhost").await;
    let seen = put_behind_proxy(&mut rig, front, PASSWORD).await;
    rig.start().await;
    assert_eq!(tenant.session().await.run([say("hi")]).await["text"], "hi");
    assert_eq!(
        *seen.lock(),
        [format!("CONNECT localhost:{} HTTP/1.1", front.port())]
    );

    rig.env
        .insert("NO_PROXY".into(), "example.test, localhost".into());
    rig.restart().await;
    assert_eq!(seen.lock().len(), 1);
    assert!(!rig.log().contains(PASSWORD));
}

#[tokio::test]
async fn a_proxy_that_refuses_the_password_is_reported_without_it() {
    let (mut rig, tenant, front) = rig_behind_tls("localhost").await;
    put_behind_proxy(&mut rig, front, "wrong-guess").await;
    rig.launch();
    rig.logged("(407)").await;
    assert!(!rig.log().contains("wrong-guess"));
    assert_eq!(tenant.dials(), 0);
}

#[tokio::test]
async fn plain_websockets_beyond_loopback_need_the_owners_consent() {
    let mut rig = Rig::new();
    let tenant = rig.add_tenant("work").await;
    // Not a loopback address, although it leads to the tenant on this machine.
    let url = format!("ws://0.0.0.0:{}", tenant.address.port());
    rig.configure_server("work", toml! { url = url });
    let output = rig.cli(&[]).await;
    assert!(
        !output.status.success() && output.stderr.contains("allow_insecure"),
        "{output:?}"
    );
    assert_eq!(tenant.dials(), 0);

    rig.configure_server("work", toml! { allow_insecure = true });
    rig.start().await;
}
