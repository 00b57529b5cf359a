//! Lays out a Linux release so that a daemon at rest maps little of it. See `docs/performance.md`.

use std::env::var;
use std::process::Command;

const SCRIPT: &str = "config/link/hot-code.ld";

fn main() {
    println!("cargo::rerun-if-changed={SCRIPT}");
    let setting = |name| var(name).unwrap_or_default();
    // Some linkers that a user may choose, such as mold and gold, cannot read the script.
    let flags = setting("CARGO_ENCODED_RUSTFLAGS");
    let has_own_linker = var("RUSTC_LINKER").is_ok()
        || flags.contains("link")
        || setting("HOST") != setting("TARGET");
    if setting("CARGO_CFG_TARGET_OS") != "linux"
        || setting("PROFILE") != "release"
        || has_own_linker
    {
        return;
    }
    let root = setting("CARGO_MANIFEST_DIR");
    println!("cargo::rustc-link-arg-bins=-T{root}/{SCRIPT}");
    if glibc_version().is_some_and(|version| version >= (2, 36)) {
        println!("cargo::rustc-link-arg-bins=-Wl,-z,pack-relative-relocs");
    }
}

fn glibc_version() -> Option<(u32, u32)> {
    let answer = Command::new("getconf").arg("GNU_LIBC_VERSION").output();
    let answer = String::from_utf8(answer.ok()?.stdout).ok()?;
    let mut numbers = answer.strip_prefix("glibc ")?.trim().split('.');
    Some((numbers.next()?.parse().ok()?, numbers.next()?.parse().ok()?))
}
