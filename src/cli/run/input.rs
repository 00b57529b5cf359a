//! What `run` sends: the words, what is piped in, and attached files.

use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf};
use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, BufReader};

use crate::cli::api::explaining;
use crate::cli::{Failure, Format, Result, read_file, terminal};
use crate::protocol::input::Attachment;
use crate::protocol::owner::ChatRequest;
use crate::protocol::session::{ContextItem, Role};

/// Many callers leave standard input open and never write to it.
const FIRST_BYTE_WITHIN: Duration = Duration::from_secs(3);
const MAX_PIPED_MIB: u64 = 16;
/// The daemon's limits, checked here so that nothing is read or sent in vain.
const MAX_ATTACHMENT_MIB: u64 = 20;
const MAX_ATTACHMENTS_MIB: u64 = 40;

pub async fn read(words: &[String], files: &[PathBuf], format: Format) -> Result<ChatRequest> {
    let attachments = attach(files)?;
    let (words, asks_for_input) = match words {
        [words @ .., last] if last == "-" => (words, true),
        words => (words, false),
    };
    let typed = words.join(" ");
    let is_all = typed.trim().is_empty() && attachments.is_empty();
    let piped = match (asks_for_input, io::stdin().is_terminal()) {
        (false, true) => String::new(),
        _ => standard_input(asks_for_input || is_all, format).await?,
    };
    if is_all && piped.trim().is_empty() {
        return Err(Failure::because(
            "give a prompt, as an argument or on standard input",
        ));
    }
    let (command, typed) = split_command(&typed);
    let parts = [typed, &piped].into_iter();
    let parts: Vec<_> = parts.filter(|part| !part.trim().is_empty()).collect();
    Ok(ChatRequest {
        messages: vec![ContextItem {
            role: Role::User,
            content: parts.join("\n\n"),
        }],
        command: command.map(Into::into),
        attachments,
        ..ChatRequest::default()
    })
}

/// `/review main` is a command and its arguments. `/tmp is full` and `/a/b` begin with a path.
fn split_command(typed: &str) -> (Option<&str>, &str) {
    let (first, rest) = typed.split_once(char::is_whitespace).unwrap_or((typed, ""));
    let is_plain = |c: char| c.is_alphanumeric() || "-_:".contains(c);
    let is_name = |name: &&str| name.chars().all(is_plain) && !Path::new(first).exists();
    match first.strip_prefix('/').filter(is_name) {
        Some(name) => (Some(name), rest.trim_start()),
        None => (None, typed),
    }
}

async fn standard_input(is_awaited: bool, format: Format) -> Result<String> {
    let mut input = BufReader::new(tokio::io::stdin());
    if !is_awaited {
        match tokio::time::timeout(FIRST_BYTE_WITHIN, input.fill_buf()).await {
            Ok(Ok(_)) => {}
            // nohup leaves a descriptor that cannot be read.
            Ok(Err(_)) => return Ok(String::new()),
            Err(_) => {
                terminal::warn(
                    "standard input stayed silent, and is left out; a last `-` would wait for it",
                )?;
                return Ok(String::new());
            }
        }
    }
    let (mut bytes, limit) = (Vec::new(), MAX_PIPED_MIB << 20);
    let mut input = input.take(limit + 1);
    let reading = input.read_to_end(&mut bytes);
    explaining(format, "Reading standard input to its end…", reading).await?;
    if bytes.len() as u64 > limit {
        return Err(Failure::because(format!(
            "standard input is over the limit of {MAX_PIPED_MIB} MiB"
        )));
    }
    if bytes.contains(&0) {
        return Err(Failure::because(
            "standard input is not text: send a file with --attach",
        ));
    }
    let text = String::from_utf8_lossy(&bytes);
    Ok(text.trim_start_matches('\u{feff}').to_owned())
}

fn attach(files: &[PathBuf]) -> Result<Vec<Attachment>> {
    let mut total = 0;
    let read = |path: &PathBuf| {
        let bytes = read_file(path, MAX_ATTACHMENT_MIB)?;
        total += bytes.len() as u64;
        if total > MAX_ATTACHMENTS_MIB << 20 {
            return Err(Failure::because(format!(
                "the attachments are over the limit of {MAX_ATTACHMENTS_MIB} MiB in all"
            )));
        }
        Ok(Attachment {
            name: path.file_name().map(|name| name.to_string_lossy().into()),
            content_base64: Some(BASE64_STANDARD.encode(bytes)),
            ..Attachment::default()
        })
    };
    files.iter().map(read).collect()
}
