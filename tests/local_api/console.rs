//! The routes that only the console needs.

use std::fs;

use crate::client::{each, plan, serving};
use crate::support::prelude::*;

fn render(kind: &str, text: &str) -> Value {
    json!({"sources": [{"kind": kind, "text": text}]})
}

#[tokio::test]
async fn markup_stays_text_and_nothing_is_fetched_or_run() {
    let (_rig, api) = serving().await;
    let text = "a <b>c</b> [d](javascript:e) ![f](https://example.com/g)";
    let rendered = api.post("/api/render", render("markdown", text)).await;
    let parts = &rendered["trees"][0][0]["children"];
    assert_eq!(parts[0], "a <b>c</b> ");
    assert_eq!(parts[1], json!({"tag": "span", "children": ["d"]}));
    assert_eq!(
        (&parts[3]["tag"], &parts[3]["children"]),
        (&json!("a"), &json!(["Image: f"]))
    );

    let huge = render("diff", &"+".repeat(5 << 20));
    api.refused(400, "/api/render", huge, "4 MiB").await;
    let long = render("diff", &"+\n".repeat(50_007));
    let rendered = api.post("/api/render", long).await;
    let warning = &rendered["trees"][0][1]["children"][0];
    assert_eq!(warning, "7 more lines are not shown.");
}

#[tokio::test]
async fn a_folder_is_completed_as_it_was_typed() {
    let (rig, api) = serving().await;
    for name in ["Shop", "shed", ".shell"] {
        fs::create_dir_all(rig.home.join("src").join(name)).unwrap();
    }
    fs::write(rig.home.join("src/sheet"), "").unwrap();
    let folders = async |path| api.get(&format!("/api/folders?path={path}")).await;
    let both = json!(["~/src/Shop", "~/src/shed"]);
    assert_eq!(folders("~/src/sh").await, json!({"completions": both}));
    let whole = json!({"folder": rig.home.join("src"), "completions": both});
    assert_eq!(folders("~/src/").await, whole);
    for nowhere in [".", "./", "~/none/", "%00/"] {
        assert_eq!(folders(nowhere).await, json!({"completions": []}));
    }
}

#[tokio::test]
async fn a_gate_waits_beside_the_approvals() {
    let (_rig, api) = serving().await;
    let config = json!({"requirePlanApproval": true});
    api.run_plan(plan([vec![say("Hello")]]), config).await;
    let chat = api.chat([bash("make")]).await;
    let has_call = |waiting: &Value| waiting["approvals"] != json!([]);
    let waiting = api.get_when("/api/waiting", has_call).await;
    let askers = each(&waiting["approvals"], "sessionId");
    assert_eq!(askers, json!([chat["sessionId"]]));
    let gated = each(&waiting["runs"], "status");
    assert_eq!(gated, json!(["AWAITING_PLAN_APPROVAL"]));
}

#[tokio::test]
async fn a_chat_takes_attachments_past_the_limit_of_other_bodies() {
    let (_rig, api) = serving().await;
    let file = json!({"name": "zeros", "contentBase64": "A".repeat(17 << 20)});
    let with_file = json!({"attachments": [file]});
    let chat = api.chat_with([say("Read")], with_file).await;
    let path = format!("/api/sessions/{}/transcript", text(&chat["sessionId"]));
    let has_input = |page: &Value| page["entries"] != json!([]);
    let page = api.get_when(&path, has_input).await;
    assert_eq!(page["entries"][0]["attachments"], json!(["zeros"]));
}
