use std::os::unix::fs::symlink;

use crate::fixture::*;
use crate::support::prelude::*;

const LIST: &str = "device.fs.list";

#[tokio::test]
async fn info_and_resources_describe_this_machine() {
    let mut rig = Rig::new();
    let tenant = rig.add_tenant("work").await;
    let bin = rig.root.join("bin");
    put_script(&bin.join("python3"), "");
    put_script(
        &bin.join("nvidia-smi"),
        "echo 'Card, large, 2048, 512, [N/A]'",
    );
    rig.env.insert("PATH".into(), bin.into());
    std::fs::remove_dir(&rig.workspace).unwrap();
    rig.start().await;

    let info = tenant.call("device.info", json!({})).await;
    let (platform, kernel, capabilities) = match cfg!(target_os = "macos") {
        true => (
            "darwin",
            "Darwin",
            json!(["ios-development", "macos", "nvidia-gpu", "python"]),
        ),
        false => ("linux", "Linux", json!(["linux", "nvidia-gpu", "python"])),
    };
    assert_eq!(
        [&info["os"]["platform"], &info["os"]["type"]],
        [platform, kernel]
    );
    assert!(["x64", "arm64"].contains(&&*text(&info["os"]["arch"])));
    assert_eq!(info["capabilities"], capabilities);

    let resources = tenant.call("device.resources", json!({})).await;
    for space in [&resources["memory"], &resources["disk"]] {
        let [total, free, used] =
            ["totalBytes", "freeBytes", "usedBytes"].map(|key| space[key].as_u64().unwrap());
        assert!(total > 0 && free + used == total, "{space}");
    }
    assert_eq!(resources["disk"]["path"], json!(rig.workspace));
    assert_eq!(resources["process"]["pid"], rig.pid());
    assert!(resources["process"]["rssBytes"].as_u64() > Some(0));
    let gpu = json!({"name": "Card, large", "memoryTotalBytes": 2u64 << 30, "memoryUsedBytes": 512 << 20});
    assert_eq!(resources["gpu"], json!([gpu]));
    assert_eq!(tenant.call(LIST, json!({})).await["entries"], json!([]));
}

#[tokio::test]
async fn a_listing_is_relative_to_its_root() {
    let repo = Repo::strict().await;
    let (rig, tenant) = (&repo.rig, &repo.tenant);
    let roots = &tenant.call("device.fs.roots", json!({})).await["roots"];
    assert_eq!(each(roots, "root"), ["workspaceRoot", "home", "/"]);
    assert_eq!(
        [&roots[0]["path"], &roots[1]["path"]],
        [&json!(rig.workspace), &json!(rig.home)]
    );
    symlink(&rig.home, repo.path.join("out")).unwrap();

    let mut listed = tenant.call(LIST, json!({"path": "demo"})).await;
    for entry in listed["entries"].as_array_mut().unwrap() {
        assert!(
            entry
                .as_object_mut()
                .unwrap()
                .remove("mtimeMs")
                .unwrap()
                .is_number()
        );
    }
    let entries = json!([
        {"name": "a.txt", "path": "demo/a.txt", "realPath": repo.path.join("a.txt"), "kind": "file", "size": 4},
        {"name": "out", "path": "demo/out", "realPath": rig.home, "kind": "symlink"},
    ]);
    let expected = json!({"root": "workspaceRoot", "rootPath": rig.workspace, "path": "demo", "realPath": repo.path, "entries": entries, "truncated": false});
    assert_eq!(listed, expected);

    let first = tenant
        .call(
            LIST,
            json!({"absolutePath": repo.path, "includeHidden": true, "limit": 1}),
        )
        .await;
    assert_eq!(
        each(&first["entries"], "path"),
        [&repo.path.join(".git").to_str().unwrap()[1..]]
    );
    assert!(first["root"] == "/" && first["truncated"] == true);
    assert_eq!(
        tenant.call(LIST, json!({"root": "home"})).await["realPath"],
        json!(rig.home)
    );
    for (code, params) in [
        (DENIED, json!({"path": repo.path})),
        (DENIED, json!({"path": ".."})),
        (DENIED, json!({"path": "demo/out"})),
        (INVALID, json!({"path": "missing"})),
        (INVALID, json!({"path": "demo/a.txt"})),
        (INVALID, json!({"root": "unknown"})),
    ] {
        tenant.refused(code, LIST, params).await;
    }
}

#[tokio::test]
async fn without_the_flag_browsing_is_confined_to_the_project_roots() {
    let repo = Repo::with(
        toml! { policy = { allow_device_fs_browse = false, allowed_project_roots = ["~/code"] } },
    )
    .await;
    let code = repo.rig.home.join("code");
    put(&code.join("a"), "");
    symlink(&repo.rig.home, code.join("out")).unwrap();
    let roots = &repo.call("device.fs.roots", json!({})).await["roots"];
    assert_eq!(
        each(roots, "root"),
        ["workspaceRoot", code.to_str().unwrap()]
    );
    for params in [json!({"root": code}), json!({"absolutePath": code})] {
        let listed = repo.call(LIST, params).await;
        assert_eq!(listed["entries"][1]["realPath"], json!(code.join("out")));
    }
    for params in [
        json!({"root": "home"}),
        json!({"root": "/"}),
        json!({"absolutePath": code.join("out")}),
    ] {
        assert!(
            repo.refused(DENIED, LIST, params)
                .await
                .contains("allow_device_fs_browse")
        );
    }
}
