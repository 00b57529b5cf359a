//! The config file, the hello, and the demo.

use std::fs;

use crate::support::prelude::*;
use crate::support::rig::DEVICE_KEY;

/// Runs the daemon on a config that it must refuse, and gives the complaint.
async fn complaint_about(config: &str) -> String {
    let rig = Rig::new();
    rig.write_config();
    fs::write(&rig.config_file, config).unwrap();
    let output = rig.cli(&[]).await;
    assert!(!output.status.success(), "{output:?}");
    output.stderr
}

#[tokio::test]
async fn the_hello_names_the_device_and_the_key_stays_out_of_the_log() {
    let (rig, tenant) = Rig::started().await;
    let hello = tenant.nth("connect.hello", 0).await.params;
    assert_eq!(hello["protocolVersion"], "0.1.0");
    assert_eq!(hello["deviceId"], "test-device");
    assert_eq!(hello["auth"], json!({"deviceKey": DEVICE_KEY}));
    assert!(
        hello["features"]
            .as_array()
            .unwrap()
            .contains(&json!("session.events"))
    );
    tenant.session().await.run([say("hi")]).await;
    assert!(!rig.log().contains(DEVICE_KEY) && !rig.log().contains(HTTP_TOKEN));
}

#[tokio::test]
async fn a_key_can_come_from_a_file_or_a_variable_and_never_reaches_the_agent() {
    let mut rig = Rig::new();
    let (by_file, by_variable) = (
        rig.add_tenant("file").await,
        rig.add_tenant("variable").await,
    );
    for server in rig.config["servers"].as_array_mut().unwrap() {
        server.as_table_mut().unwrap().remove("device_key");
    }
    fs::write(rig.home.join("key"), "\u{feff}key-in-a-file\r\n").unwrap();
    rig.env.insert("HUB_KEY".into(), "key-in-a-variable".into());
    rig.configure_server("file", toml! { device_key_file = "~/key" });
    rig.configure_server("variable", toml! { device_key_env = "HUB_KEY" });
    rig.start().await;

    assert_eq!(
        by_file.received("connect.hello")[0]["auth"]["deviceKey"],
        "key-in-a-file"
    );
    assert_eq!(
        by_variable.received("connect.hello")[0]["auth"]["deviceKey"],
        "key-in-a-variable"
    );
    by_file.session().await.run([say("hi")]).await;
    for launch in rig.claude.entries(Kind::Launch) {
        assert_eq!(launch.env("HUB_KEY"), None);
    }
}

#[tokio::test]
async fn a_request_that_overtakes_the_welcome_is_answered_after_it() {
    let mut rig = Rig::new();
    let tenant = rig.add_tenant("work").await;
    tenant.on("connect.hello", |_| Answer::Silence);
    rig.start().await;
    let hello = tenant.nth("connect.hello", 0).await;
    let (listed, ()) = tokio::join!(biased; tenant.call("session.list", json!({})), async {
        tenant.answer(&hello, tenant.welcome());
    });
    assert_eq!(listed["sessions"], json!([]));
}

#[tokio::test]
async fn a_bad_config_names_the_key_and_its_line() {
    let cases = [
        (
            "device_id = \"a\"\n\ndevice_name = \"b\"\n",
            "device_name",
            "line 3",
        ),
        (
            "# mine\ndetect_agents = \"yes\"\n",
            "detect_agents",
            "line 2",
        ),
        (
            "[[servers]]\nname = \"a\"\nurl = \"ws://127.0.0.1:1\"\ndevice_key = \"k\"\npolicy = { aprovals = \"ask\" }\n",
            "aprovals",
            "line 5",
        ),
    ];
    for (config, key, line) in cases {
        let complaint = complaint_about(config).await;
        assert!(
            complaint.contains(key) && complaint.contains(line),
            "{complaint}"
        );
    }
}

#[tokio::test]
async fn a_config_error_does_not_print_the_key_on_its_line() {
    let complaint = complaint_about("[[servers]]\nname = \"a\"\ndevice_kye = \"hunter2\"\n").await;
    assert!(
        complaint.contains("device_kye") && !complaint.contains("hunter2"),
        "{complaint}"
    );
}

#[tokio::test]
async fn a_server_name_must_be_unique_and_not_the_reserved_one() {
    let server = |name| {
        format!("[[servers]]\nname = \"{name}\"\nurl = \"ws://127.0.0.1:1\"\ndevice_key = \"k\"\n")
    };
    assert!(complaint_about(&server("local")).await.contains("local"));
    assert!(
        complaint_about(&server("twin").repeat(2))
            .await
            .contains("another server has this name")
    );
}

#[tokio::test]
async fn a_named_config_file_must_exist() {
    let rig = Rig::new();
    rig.write_config();
    fs::remove_file(&rig.config_file).unwrap();
    let output = rig.cli(&[]).await;
    assert!(
        !output.status.success() && output.stderr.contains("phonond.toml"),
        "{output:?}"
    );
}

#[tokio::test]
async fn a_config_saved_with_a_bom_and_crlf_works() {
    let mut rig = Rig::new();
    let tenant = rig.add_tenant("work").await;
    rig.write_config();
    fs::write(
        &rig.config_file,
        format!("\u{feff}{}", rig.config).replace('\n', "\r\n"),
    )
    .unwrap();
    rig.start().await;
    assert_eq!(
        tenant.received("connect.hello")[0]["deviceId"],
        "test-device"
    );
}

#[tokio::test]
async fn the_demo_streams_a_turn_through_a_cut_link_and_leaves_nothing_behind() {
    let rig = Rig::new();
    let home = rig.root.join("bare-home");
    fs::create_dir(&home).unwrap();
    let mut demo = rig.program(env!("CARGO_BIN_EXE_phonond"));
    demo.args(["demo", "alpha bravo charlie delta echo foxtrot golf hotel"])
        .env("HOME", &home);
    let output = Output::of(demo, "").await;

    assert!(output.status.success(), "{output:?}");
    let shown = output.stdout.to_lowercase();
    assert!(
        shown.contains("replay") && shown.contains("hotel"),
        "{shown}"
    );
    assert_eq!(fs::read_dir(home).unwrap().count(), 0);
}
