use std::io::Write;
use std::path::Component;

use flate2::Compression;
use flate2::write::GzEncoder;
use proptest::prelude::*;

use super::super::folder::Staged;
use super::*;

/// Writes the names as they are, which `tar::Builder` would refuse to do.
fn archive(entries: &[(String, EntryType)]) -> Vec<u8> {
    let mut builder = tar::Builder::new(Vec::new());
    for (path, kind) in entries {
        let text = if kind.is_file() { path.as_bytes() } else { b"" };
        let mut header = tar::Header::new_gnu();
        header.as_old_mut().name[..path.len()].copy_from_slice(path.as_bytes());
        header.set_entry_type(*kind);
        header.set_mode(0o644);
        header.set_size(text.len() as u64);
        header.set_cksum();
        builder.append(&header, text).unwrap();
    }
    let mut gzip = GzEncoder::new(Vec::new(), Compression::fast());
    gzip.write_all(&builder.into_inner().unwrap()).unwrap();
    gzip.finish().unwrap()
}

fn files(paths: &[&str]) -> Vec<(String, EntryType)> {
    paths
        .iter()
        .map(|&path| (path.into(), EntryType::Regular))
        .collect()
}

fn unpacked(paths: &[&str]) -> Vec<PathBuf> {
    Package::unpack(&archive(&files(paths)))
        .unwrap()
        .nodes
        .into_keys()
        .collect()
}

fn awkward_path() -> impl Strategy<Value = String> {
    let steps = [
        "a", "a", "b", "b", SKILL_FILE, "..", ".", "", "...", "._a", "c\\..", "é",
    ];
    prop::collection::vec(prop::sample::select(steps.to_vec()), 1..5)
        .prop_map(|steps| steps.join("/"))
}

fn entry_type() -> impl Strategy<Value = EntryType> {
    prop_oneof![
        12 => Just(EntryType::Regular),
        3 => Just(EntryType::Directory),
        1 => prop::sample::select(vec![EntryType::Symlink, EntryType::Link, EntryType::Fifo]),
    ]
}

/// An account of escaping that shares no code with the package's.
fn escapes(path: &str) -> bool {
    let mut depth = 0;
    path.starts_with('/')
        || path.split('/').any(|step| {
            depth += match step {
                "" | "." => 0,
                ".." => -1,
                _ => 1,
            };
            depth < 0
        })
}

/// Installs it two levels down, and checks that it all arrives there and nowhere else.
fn assert_stays_inside(package: &Package) {
    let device = tempfile::tempdir().unwrap();
    let folder = device.path().join("skills/skill");
    Staged::holding(&folder, package).unwrap().swap().unwrap();
    for directory in [device.path(), &device.path().join("skills")] {
        assert_eq!(directory.read_dir().unwrap().count(), 1);
    }
    for (path, node) in package.nodes() {
        assert!(
            path.components()
                .all(|step| matches!(step, Component::Normal(_)))
        );
        match node {
            Node::Directory => assert!(folder.join(path).is_dir()),
            Node::File { bytes, .. } => {
                assert_eq!(std::fs::read(folder.join(path)).unwrap(), *bytes)
            }
        }
    }
}

proptest! {
    #![proptest_config(crate::seeded())]

    #[test]
    fn no_archive_writes_outside_its_folder(
        entries in prop::collection::vec((awkward_path(), entry_type()), 1..4),
    ) {
        let must_fail = entries.iter().any(|(path, kind)| {
            escapes(path) || !(kind.is_file() || kind.is_dir() || path.contains("._"))
        });
        match Package::unpack(&archive(&entries)) {
            Ok(package) => {
                prop_assert!(!must_fail);
                assert_stays_inside(&package);
            }
            Err(error) => prop_assert_eq!(error.code, Code::SkillInstallFailed),
        }
    }

    #[test]
    fn no_inline_path_writes_outside_its_folder(paths in prop::collection::vec(awkward_path(), 1..4)) {
        let files = paths.iter().map(|path| (path.clone(), path.clone())).collect();
        if let Ok((package, _)) = Package::inline(files) {
            prop_assert!(!paths.iter().any(|path| escapes(path)));
            assert_stays_inside(&package);
        }
    }

    #[test]
    fn ordinary_paths_survive_any_wrapping(
        paths in prop::collection::btree_set("([a-c]/){0,3}[x-z]\\.md", 0..6),
        wrapper in "(\\./)?(top/)?",
    ) {
        let paths: Vec<_> = [SKILL_FILE.to_owned()].into_iter().chain(paths).collect();
        let wrapped: Vec<_> = paths.iter().map(|path| format!("{wrapper}{path}")).collect();
        let wrapped: Vec<_> = wrapped.iter().map(String::as_str).collect();
        prop_assert_eq!(unpacked(&wrapped), paths.iter().map(PathBuf::from).collect::<Vec<_>>());
    }

    #[test]
    fn a_damaged_archive_is_refused_or_unharmed(at in any::<prop::sample::Index>(), flip in 0u8..) {
        let whole = archive(&files(&[SKILL_FILE, "docs/a.md"]));
        let (mut damaged, at) = (whole.clone(), at.index(whole.len()));
        damaged[at] ^= flip;
        if let Ok(package) = Package::unpack(&damaged) {
            prop_assert_eq!(package.nodes, Package::unpack(&whole).unwrap().nodes);
        }
        prop_assert!(Package::unpack(&whole[..at]).is_err());
    }
}

#[test]
fn only_a_lone_directory_that_holds_the_skill_is_unwrapped() {
    let paths = |paths: &[&str]| paths.iter().map(PathBuf::from).collect::<Vec<_>>();
    let from_a_mac = [
        "._top",
        ".DS_Store",
        "__MACOSX/top/._a",
        "top/skill.md",
        "top/._b",
    ];
    assert_eq!(unpacked(&from_a_mac), paths(&[SKILL_FILE]));
    for kept in [&["top/a"][..], &["top/SKILL.md", "z"], &["top/a/SKILL.md"]] {
        assert_eq!(unpacked(kept), paths(kept));
    }
}

#[test]
fn the_file_limit_is_exact() {
    let inline = |count| Package::inline((0..count).map(|n| (format!("{n}"), "".into())).collect());
    assert!(inline(MAX_FILES).is_ok());
    assert_eq!(inline(MAX_FILES + 1).unwrap_err(), too_large());
}
