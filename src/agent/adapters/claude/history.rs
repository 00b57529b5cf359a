//! The conversations that Claude Code has stored. It has no request that lists them.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::{BufRead, BufReader, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use rustix::io::Errno;
use rustix::process::{Pid, test_kill_process};
use serde::Deserialize;

use super::wire::Content;
use crate::agent::adapters::{MAX_CONVERSATIONS, title};
use crate::protocol::conversation::Summary;

/// Marks a conversation that a program holds, and not a person.
pub const OUR_ENTRYPOINT: &str = "sdk-cli";
/// The CLI cuts a longer name of a project's folder here, and adds a hash.
const MAX_FOLDER_NAME: usize = 200;
/// The first prompt is looked for this far into a file. It may hold images.
const HEAD_BYTES: u64 = 8 << 20;
/// The CLI repeats a conversation's titles near the end of its file.
const TAIL_BYTES: u64 = 128 << 10;

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Row<'a> {
    #[serde(rename = "type")]
    kind: String,
    cwd: Option<PathBuf>,
    entrypoint: Option<String>,
    is_sidechain: bool,
    is_meta: bool,
    #[serde(borrow)]
    message: Content<'a>,
    custom_title: Option<String>,
    ai_title: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Process {
    pid: i32,
    session_id: String,
}

/// Those that a person began in `cwd`, latest first. Blocks.
pub fn list(own_dir: &Path, cwd: &Path) -> Vec<Summary> {
    let cwd = cwd.canonicalize().unwrap_or_else(|_| cwd.into());
    let (folder, open) = (folder_name(&cwd), open_conversations(own_dir));
    let is_its_folder = |path: &PathBuf| {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        name == folder || folder.len() == MAX_FOLDER_NAME && name.starts_with(&folder)
    };
    let mut files: Vec<_> = entries(&own_dir.join("projects"))
        .filter(is_its_folder)
        .flat_map(|folder| entries(&folder))
        .filter(|file| file.is_file() && file.extension().is_some_and(|it| it == "jsonl"))
        .filter_map(|file| Some((file.metadata().ok()?.modified().ok()?, file)))
        .collect();
    files.sort();
    let summaries = files.into_iter().rev().filter_map(|(modified, file)| {
        let id = file.file_stem()?.to_str()?;
        uuid::Uuid::try_parse(id).ok()?;
        let first_prompt = first_prompt(&file, &cwd)?;
        Some(Summary {
            conversation_id: id.into(),
            title: title(&given_title(&file).unwrap_or(first_prompt)),
            updated_at: jiff::Timestamp::try_from(modified).ok()?.into(),
            in_use: open.contains(id),
        })
    });
    summaries.take(MAX_CONVERSATIONS).collect()
}

/// Those that a live process holds. Blocks.
pub fn open_conversations(own_dir: &Path) -> BTreeSet<String> {
    let read = |file: PathBuf| {
        let file = File::open(Some(file).filter(|it| it.is_file())?).ok()?;
        let process: Process = serde_json::from_reader(BufReader::new(file)).ok()?;
        let pid = Pid::from_raw(process.pid.max(0))?;
        (test_kill_process(pid) != Err(Errno::SRCH)).then_some(process.session_id)
    };
    entries(&own_dir.join("sessions"))
        .filter_map(read)
        .collect()
}

fn entries(directory: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let listing = fs::read_dir(directory).into_iter().flatten();
    listing.flatten().map(|entry| entry.path())
}

/// Each UTF-16 unit that is no letter or digit becomes a dash.
fn folder_name(cwd: &Path) -> String {
    let keep = |unit| u8::try_from(unit).ok().filter(u8::is_ascii_alphanumeric);
    let cwd = cwd.to_string_lossy();
    let units = cwd.encode_utf16().take(MAX_FOLDER_NAME);
    units
        .map(|unit| keep(unit).map_or('-', char::from))
        .collect()
}

/// None unless a person began the conversation in `cwd`. Directories can share a folder.
fn first_prompt(file: &Path, cwd: &Path) -> Option<String> {
    let head = BufReader::new(File::open(file).ok()?.take(HEAD_BYTES));
    let mut opening = None;
    for line in head.split(b'\n').map_while(Result::ok) {
        let row: Row<'_> = serde_json::from_slice(&line).unwrap_or_default();
        if row.kind != "user" || row.is_sidechain {
            continue;
        }
        if opening.is_none() {
            let by_person = row.entrypoint.is_some_and(|it| !it.starts_with("sdk"));
            opening = Some((by_person && row.cwd? == cwd).then(String::new)?);
        }
        let mut texts = row.message.blocks().into_iter().filter_map(|it| it.text);
        // The CLI's own notes, such as a command and its output, are in tags.
        let is_typed = |text: &String| !row.is_meta && !text.starts_with('<');
        let typed = row
            .message
            .text()
            .filter(is_typed)
            .or_else(|| texts.find(is_typed));
        if typed.is_some() {
            return typed;
        }
    }
    opening
}

/// The last name that the owner gave it, or else that the model did.
fn given_title(file: &Path) -> Option<String> {
    let mut file = File::open(file).ok()?;
    let start = file.metadata().ok()?.len().saturating_sub(TAIL_BYTES);
    file.seek(SeekFrom::Start(start)).ok()?;
    let (mut owners, mut models) = (None, None);
    let tail = BufReader::new(file.take(TAIL_BYTES));
    for line in tail.split(b'\n').map_while(Result::ok) {
        let row: Row<'_> = serde_json::from_slice(&line).unwrap_or_default();
        (owners, models) = (row.custom_title.or(owners), row.ai_title.or(models));
    }
    owners.or(models).filter(|title| !title.trim().is_empty())
}
