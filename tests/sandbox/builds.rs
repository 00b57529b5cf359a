//! Real builds, with the toolchain in the home directory and the lines of `docs/security.md`.

use std::fs;
use std::path::{Path, PathBuf};

use crate::support::prelude::*;
use crate::{rig_with, started};

/// A toolchain is large, so the scratch home gets a link to it.
fn link(target: &Path, link: &Path) {
    fs::create_dir_all(link.parent().unwrap()).unwrap();
    std::os::unix::fs::symlink(target, link).unwrap();
}

fn real_home(variable: &str, default: &str) -> PathBuf {
    let named = std::env::var_os(variable).map(PathBuf::from);
    named.unwrap_or_else(|| std::env::home_dir().unwrap().join(default))
}

#[tokio::test]
#[ignore = "needs bubblewrap and rustup: see .ci/run"]
async fn cargo_tests_a_crate() {
    let lines = toml! {
        sandbox_readable = ["~/.rustup"]
        sandbox_writable = ["~/.cargo/registry", "~/.cargo/git"]
    };
    let (mut rig, tenant) = rig_with(lines).await;
    link(
        &real_home("RUSTUP_HOME", ".rustup"),
        &rig.home.join(".rustup"),
    );
    link(
        &real_home("CARGO_HOME", ".cargo").join("bin"),
        &rig.home.join(".cargo/bin"),
    );
    let path = format!("{}/.cargo/bin:/usr/bin:/bin", rig.home.display());
    rig.env.insert("PATH".into(), path.into());
    let repo = started(rig, tenant).await;
    repo.write("Cargo.toml", "[package]\nname = 'demo'\nedition = '2021'\n");
    repo.write("src/lib.rs", "#[test] fn adds() { assert_eq!(1 + 1, 2) }");
    let printed = repo.sh("cargo test --offline --lib").await;
    assert!(printed.contains("1 passed"), "{printed}");
}

#[tokio::test]
#[ignore = "needs bubblewrap and Node: see .ci/run"]
async fn npm_tests_a_package() {
    let (mut rig, tenant) = rig_with(toml! { sandbox_readable = ["~/.nvm"] }).await;
    let tools = std::env::var_os("PHONOND_TEST_TOOLS").expect("run this through .ci/isolated");
    link(&Path::new(&tools).join("node"), &rig.home.join(".nvm"));
    let path = format!("{}/.nvm/bin:/usr/bin:/bin", rig.home.display());
    rig.env.insert("PATH".into(), path.into());
    let repo = started(rig, tenant).await;
    let package = json!({"scripts": {"test": "node --test"}, "dependencies": {"two": "file:two"}});
    repo.write("package.json", package.to_string());
    repo.write("two/package.json", r#"{"name": "two", "version": "1.0.0"}"#);
    repo.write("two/index.js", "module.exports = 2");
    repo.write(
        "a.test.js",
        "require('node:assert').equal(require('two'), 2)",
    );
    let printed = repo
        .sh("npm install --offline --no-audit && npm test")
        .await;
    assert!(printed.contains("pass 1"), "{printed}");
}
