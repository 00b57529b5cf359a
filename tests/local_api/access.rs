//! Who gets in, and how a client finds the daemon.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use crate::client::{Api, Stream, answer, serving};
use crate::support::prelude::*;
use crate::support::schema::{API, operations};

/// What `http.json` holds, once it has this member.
pub async fn address(rig: &Rig, member: &str) -> Value {
    until_some("http.json", || {
        let address: Value =
            serde_json::from_slice(&fs::read(rig.data_dir.join("http.json")).ok()?).unwrap();
        (address["pid"] == rig.pid() && address[member].is_string()).then_some(address)
    })
    .await
}

/// A daemon with no token in its config, on a port of the system's choice.
pub fn unconfigured() -> Rig {
    let mut rig = Rig::new();
    rig.config
        .insert("http".into(), toml! { listen = "127.0.0.1:0" }.into());
    rig
}

#[tokio::test]
async fn only_health_sign_in_and_the_console_are_open() {
    let (_rig, api) = serving().await;
    assert_eq!(
        answer(api.anonymous("GET", "/api/health"), 200).await,
        json!({"status": "ok"})
    );
    assert_eq!(
        api.anonymous("GET", "/").send().await.unwrap().status(),
        200
    );

    let mut checked = 0;
    for (verb, path, _) in operations(&API.document) {
        if !["/api/health", "/api/sign-in"].contains(&path) {
            let path = path.replace(['{', '}'], "");
            answer(api.anonymous(&verb.to_uppercase(), &path), 401).await;
            checked += 1;
        }
    }
    assert!(checked > 40, "only {checked} routes are described");
}

#[tokio::test]
async fn the_token_works_in_either_header_and_nowhere_else() {
    let (rig, api) = serving().await;
    let with = |name: &str, value: &str| api.anonymous("GET", "/api/status").header(name, value);
    answer(with("X-FengYu-Token", HTTP_TOKEN), 200).await;
    answer(with("Authorization", &format!("bearer  {HTTP_TOKEN}")), 200).await;
    for wrong in [
        "",
        "Bearer",
        "Bearer wrong",
        HTTP_TOKEN,
        &format!("Bearer {HTTP_TOKEN}x"),
    ] {
        answer(with("Authorization", wrong), 401).await;
    }
    answer(with("X-FengYu-Token", ""), 401).await;
    for route in [
        "status?token",
        "notifications/stream?token",
        "notifications/stream?ticket",
    ] {
        answer(
            api.anonymous("GET", &format!("/api/{route}={HTTP_TOKEN}")),
            401,
        )
        .await;
    }
    assert!(!rig.data_dir.join("http-token").exists());
}

#[tokio::test]
async fn a_host_or_origin_that_is_not_the_listeners_is_refused() {
    let (rig, api) = serving().await;
    let port = rig.http_address.port();
    let with = |name: &str, value: &str| api.request("GET", "/api/status").header(name, value);
    answer(with("Host", &format!("LocalHost:{port}")), 200).await;
    answer(with("Origin", &api.url), 200).await;
    for host in [
        "site.example",
        "127.0.0.1",
        "127.0.0.1:1",
        &format!("localhost.site.example:{port}"),
    ] {
        answer(with("Host", host), 403).await;
        answer(with("Origin", &format!("http://{host}")), 403).await;
    }
    answer(with("Origin", "null"), 403).await;
    for open in ["/", "/api/health"] {
        answer(
            api.anonymous("GET", open).header("Host", "site.example"),
            403,
        )
        .await;
    }
}

#[tokio::test]
async fn a_ticket_works_once_on_its_own_stream_and_is_never_logged() {
    let mut rig = Rig::new();
    rig.configure(toml! { [log] level = "debug" });
    rig.start().await;
    let api = Api::of(&rig).await;
    let ticket = api.ticket("notifications").await;
    assert_eq!(hex::decode(&ticket).unwrap().len(), 32);
    let on = |route: &str| api.anonymous("GET", &format!("/api/{route}?ticket={ticket}"));
    for other in [
        "ai/stream",
        "agent/stream",
        "sessions/stream",
        "notifications",
        "status",
    ] {
        answer(on(other), 401).await;
    }
    answer(
        api.anonymous("POST", "/api/sign-in")
            .json(&json!({"code": ticket})),
        401,
    )
    .await;
    Stream::open(on("notifications/stream")).await;
    answer(on("notifications/stream"), 401).await;
    Stream::open(api.request("GET", "/api/notifications/stream")).await;
    rig.stop().await;
    assert!(!rig.log().contains(&ticket) && !rig.log().contains(HTTP_TOKEN));
}

#[tokio::test]
async fn a_sign_in_code_gives_the_token_once() {
    let (_rig, api) = serving().await;
    let issued = api.post("/api/sign-in/code", Value::Null).await;
    let code = text(&issued["code"]);
    assert_eq!(issued["url"], format!("{}/#code={code}", api.url));
    answer(
        api.anonymous("GET", &format!("/api/ai/stream?ticket={code}")),
        401,
    )
    .await;
    let sign_in = || {
        api.anonymous("POST", "/api/sign-in")
            .json(&json!({"code": code}))
    };
    assert_eq!(answer(sign_in(), 200).await, json!({"token": HTTP_TOKEN}));
    answer(sign_in(), 401).await;
}

#[tokio::test]
async fn the_data_directory_names_the_address_and_keeps_a_generated_token() {
    let mut rig = unconfigured();
    rig.launch();
    let url = text(&address(&rig, "url").await["url"]);
    let token_file = rig.data_dir.join("http-token");
    let token = fs::read_to_string(&token_file).unwrap().trim().to_owned();
    assert_eq!(
        fs::metadata(&token_file).unwrap().permissions().mode() & 0o777,
        0o600
    );
    assert_eq!(
        Api::at(&url, &token).get("/api/status").await["pid"],
        rig.pid()
    );
    assert!(rig.stop().await.success());
    assert!(!rig.data_dir.join("http.json").exists());

    fs::write(&token_file, format!("\u{feff}{token}\r\n")).unwrap();
    rig.launch();
    Api::at(&text(&address(&rig, "url").await["url"]), &token)
        .get("/api/status")
        .await;
}

#[tokio::test]
async fn a_port_in_use_leaves_the_links_running_until_a_reload_takes_it() {
    let occupant = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let listen = occupant.local_addr().unwrap().to_string();
    let mut rig = Rig::new();
    let tenant = rig.add_tenant("work").await;
    rig.configure(toml! { [http] listen = (listen.as_str()) });
    rig.start().await;
    assert!(text(&address(&rig, "error").await["error"]).contains(&listen));
    rig.logged(&listen).await;
    assert_eq!(tenant.session().await.run([say("hi")]).await["text"], "hi");

    drop(occupant);
    rig.signal(Signal::HUP);
    Api::at(&text(&address(&rig, "url").await["url"]), HTTP_TOKEN)
        .get("/api/status")
        .await;
}

#[tokio::test]
async fn a_reload_changes_the_token_and_ends_what_the_old_one_opened() {
    let (mut rig, api) = serving().await;
    let code = api.post("/api/sign-in/code", Value::Null).await;
    let mut stream = api.open("notifications", "").await;
    rig.configure(toml! { [http] token = "another-token-0123456789" });
    rig.write_config();
    assert_eq!(
        api.post("/api/reload", Value::Null).await,
        json!({"ok": true, "warnings": []})
    );
    api.expect(401, "GET", "/api/status", Value::Null).await;
    answer(api.anonymous("POST", "/api/sign-in").json(&code), 401).await;
    assert_eq!(stream.next().await, None);

    let api = Api::at(&api.url, "another-token-0123456789");
    fs::write(&rig.config_file, "no_such_key = 1").unwrap();
    api.refused(400, "/api/reload", Value::Null, "no_such_key")
        .await;
    api.get("/api/status").await;
}

#[tokio::test]
async fn a_reload_moves_the_listener_or_closes_it() {
    let (mut rig, api) = serving().await;
    rig.configure(toml! { [http] listen = "127.0.0.1:0" });
    rig.write_config();
    api.post("/api/reload", Value::Null).await;
    let url = eventually("the new address", async || {
        Some(text(&address(&rig, "url").await["url"])).filter(|url| *url != api.url)
    })
    .await;
    assert!(
        tokio::net::TcpStream::connect(rig.http_address)
            .await
            .is_err()
    );

    rig.configure(toml! { [http] enabled = false });
    rig.write_config();
    Api::at(&url, HTTP_TOKEN)
        .post("/api/reload", Value::Null)
        .await;
    assert!(text(&address(&rig, "error").await["error"]).contains("enabled"));
}

#[tokio::test]
async fn mistakes_are_answered_in_the_error_format() {
    let (_rig, api) = serving().await;
    for (status, verb, path) in [
        (404, "GET", "/api/nothing"),
        (404, "POST", "/api/nothing"),
        (405, "DELETE", "/api/status"),
        (405, "GET", "/api/ai/chat"),
        (404, "POST", "/api/notifications/first/read"),
        (404, "GET", "/api/sessions/%ff"),
        (400, "GET", "/api/sessions?status=asleep"),
        (400, "GET", "/api/sessions?cursor=x"),
        (400, "GET", "/api/ai/stream"),
    ] {
        api.expect(status, verb, path, Value::Null).await;
    }
    let deep = "[".repeat(100_000);
    for body in [&b"{"[..], b"[]", b"\xff\xfe{\0}\0", deep.as_bytes()] {
        let refusal = answer(api.request("POST", "/api/ai/chat").body(body.to_vec()), 400).await;
        assert_eq!(refusal["code"], "errInvalidParams");
    }
}
