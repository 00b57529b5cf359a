//! The shell examples of the manual, run as they stand.

use crate::access::{address, unconfigured};
use crate::support::prelude::*;

#[tokio::test]
#[ignore = "needs curl and jq"]
async fn every_example_in_the_manual_works() {
    let mut rig = unconfigured();
    rig.launch();
    address(&rig, "url").await;
    let blocks = include_str!("../../docs/http-api.md")
        .split("```sh\n")
        .skip(1);
    let script: String = blocks
        .map(|block| block.split_once("```").unwrap().0)
        .collect();
    let mut shell = rig.program("/bin/sh");
    shell.arg("-e").env("data", &rig.data_dir);
    let output = Output::of(shell, &script).await;
    assert!(output.status.success(), "{output:?}");
    for sign in [
        "test-device",
        "event: done",
        "event: complete",
        "Done in 41 s",
        "projectId",
        "\"entries\":[{",
    ] {
        assert!(output.stdout.contains(sign), "no {sign} in {output:?}");
    }
}
