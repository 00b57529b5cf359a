//! The descriptions. The clients check every reply against them; this shows that they can fail.

use crate::client::serving;
use crate::support::prelude::*;
use crate::support::schema::{API, WIRE, check_http};

#[tokio::test]
async fn the_daemon_serves_its_description() {
    let (_rig, api) = serving().await;
    let served = api.get("/api/openapi.json").await;
    assert_eq!(served["openapi"], "3.1.0");
    assert_eq!(served, API.document);
}

#[tokio::test]
async fn a_reply_that_strays_from_its_description_is_caught() {
    let (_rig, api) = serving().await;
    let mut status = api.get("/api/status").await;
    assert!(check_http("GET", "/api/secrets", 200, &status).is_err());
    status["pid"] = "7".into();
    assert!(check_http("GET", "/api/status", 200, &status).is_err());

    let mut event = json!({"seq": 0, "sessionId": "s", "at": "2030-01-01T00:00:00Z", "type": "token", "text": ""});
    assert_eq!(WIRE.check("stream.event params", &event), Ok(()));
    event["type"] = "result".into();
    assert!(WIRE.check("stream.event params", &event).is_err());
}
