//! Files that come with a send. They are on disk, outside the project, before the send is accepted.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::Path;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::json;
use tempfile::TempDir;

use super::Session;
use crate::agent::Image;
use crate::protocol::file::{Encoding, ReadParams, decode_base64};
use crate::protocol::input::Attachment;
use crate::protocol::{Code, Error, Result, params};
use crate::store::AttachedFile;
use crate::workspace::Caller;

const MAX_FILES: usize = 20;
const MAX_FILE_BYTES: usize = 20 << 20;
const MAX_TOTAL_BYTES: usize = 40 << 20;
const MAX_FILE_NAME_CHARS: usize = 100;

const IMAGE_TYPES: [&str; 4] = ["image/png", "image/jpeg", "image/gif", "image/webp"];

fn image_type(bytes: &[u8]) -> Option<&'static str> {
    let signatures = [
        bytes.starts_with(b"\x89PNG\r\n\x1a\n"),
        bytes.starts_with(b"\xff\xd8\xff"),
        bytes.starts_with(b"GIF87a") || bytes.starts_with(b"GIF89a"),
        bytes.starts_with(b"RIFF") && bytes.get(8..12) == Some(b"WEBP"),
    ];
    Some(IMAGE_TYPES[signatures.iter().position(|&is_it| is_it)?])
}

/// The files of a send that is not accepted yet. They are deleted on drop.
#[derive(Default)]
pub struct Saved(Option<TempDir>);

impl Saved {
    pub fn keep(self) {
        drop(self.0.map(TempDir::keep));
    }
}

impl Session {
    pub(super) async fn save_attachments(
        &self,
        mut given: Vec<Attachment>,
    ) -> Result<(Vec<AttachedFile>, Saved)> {
        if given.is_empty() {
            return Ok(Default::default());
        }
        if given.len() > MAX_FILES {
            return Err(Error::invalid(format!(
                "attachments: a send takes at most {MAX_FILES} files"
            )));
        }
        let mut encoded = 0;
        for (at, attachment) in given.iter_mut().enumerate() {
            let read = self.read_project_file(attachment).await;
            encoded += read.map_err(|error| blame(at, error))?;
            check_total(encoded)?;
        }
        let agent = self.services().agents.get(&self.record.agent).await?;
        let no_images = (!agent.descriptor.capabilities.images).then(|| self.lacks("take images"));
        let directory = self.attachments_dir();
        tokio::task::spawn_blocking(move || save(&directory, given, no_images)).await?
    }

    /// Turns a `path` into contents, and gives their size.
    async fn read_project_file(&self, attachment: &mut Attachment) -> Result<usize> {
        let path = match (attachment.path.take(), &attachment.content_base64) {
            (Some(path), None) => path,
            (None, Some(_)) => return Ok(0),
            _ => return Err(Error::invalid("give either contentBase64 or path")),
        };
        let caller = Caller {
            payload_bytes: usize::MAX,
            ..self.tenant.caller()
        };
        let params = ReadParams {
            project_id: self.record.project.clone(),
            worktree_id: self.record.worktree.clone(),
            path,
            encoding: Encoding::Base64,
            max_bytes: (MAX_FILE_BYTES + 1).try_into().ok(),
        };
        let file = self.services().workspace.read_file(&caller, params).await?;
        check_file(file.size_bytes as usize)?;
        let last_part = file.path.rsplit('/').next().map(String::from);
        attachment.name = attachment.name.take().or(last_part);
        attachment.content_base64 = Some(file.data);
        Ok(file.size_bytes as usize)
    }

    /// What the prompt says of the files, and those that are images.
    pub(super) async fn load_attachments(
        &self,
        files: Vec<AttachedFile>,
    ) -> Result<(String, Vec<Image>)> {
        if files.is_empty() {
            return Ok(Default::default());
        }
        let directory = self.attachments_dir();
        let load = move || {
            let (mut lines, mut images) = (String::new(), Vec::new());
            for file in files {
                let path = directory.join(&file.path);
                let gone = |error| {
                    Error::internal(format!(
                        "the attachment {:?} cannot be read: {error}",
                        file.name
                    ))
                };
                path.metadata().map_err(gone)?;
                lines += &format!(
                    "{}\n",
                    json!({"name": file.name, "path": path.to_string_lossy()})
                );
                if let Some(media_type) = file.media_type.clone() {
                    let base64 = BASE64_STANDARD.encode(fs::read(&path).map_err(gone)?);
                    images.push(Image {
                        path,
                        media_type,
                        base64,
                    });
                }
            }
            let text = format!(
                "These files are attached to this message, one JSON object a line. You may read them.\n\
                 <attachments>\n{lines}</attachments>"
            );
            Ok((text, images))
        };
        tokio::task::spawn_blocking(load).await?
    }
}

fn blame(at: usize, error: Error) -> Error {
    error.code.because(format!("attachments[{at}]: {error}"))
}

fn check_file(bytes: usize) -> Result<()> {
    if bytes > MAX_FILE_BYTES {
        let limit = MAX_FILE_BYTES >> 20;
        return Err(Error::invalid(format!(
            "a file may hold at most {limit} MiB"
        )));
    }
    Ok(())
}

fn check_total(bytes: usize) -> Result<()> {
    if bytes > MAX_TOTAL_BYTES {
        let limit = MAX_TOTAL_BYTES >> 20;
        return Err(Error::invalid(format!(
            "attachments: a send takes at most {limit} MiB in all"
        )));
    }
    Ok(())
}

/// Gives the name, the bytes and, for an image, its type.
fn decode(attachment: Attachment) -> Result<(String, Vec<u8>, Option<&'static str>)> {
    let name = attachment.name.filter(|name| !name.trim().is_empty());
    let name = name.ok_or_else(|| Error::invalid("name must not be empty"))?;
    params::check_id("name", &name)?;
    let bytes = decode_base64(attachment.content_base64.unwrap_or_default())
        .map_err(|error| Error::invalid(format!("contentBase64 is not base64: {error}")))?;
    check_file(bytes.len())?;
    let claimed = attachment.media_type.unwrap_or_default().to_lowercase();
    let claims_image = IMAGE_TYPES
        .iter()
        .chain(&["image/jpg"])
        .any(|known| claimed.starts_with(known));
    match image_type(&bytes) {
        None if claims_image => Err(Error::invalid(
            "mediaType names an image, but the bytes are no PNG, JPEG, GIF or WebP",
        )),
        found => Ok((name, bytes, found)),
    }
}

/// A name is only a label. Its end is kept, since tools tell a file's kind by the extension.
fn file_name(at: usize, name: &str) -> String {
    let plain = |c: char| {
        if c.is_ascii_alphanumeric() || ".-".contains(c) {
            c
        } else {
            '_'
        }
    };
    let skipped = name.chars().count().saturating_sub(MAX_FILE_NAME_CHARS);
    let tail: String = name.chars().skip(skipped).map(plain).collect();
    format!("{}-{tail}", at + 1)
}

/// Blocks.
fn save(
    directory: &Path,
    given: Vec<Attachment>,
    no_images: Option<Error>,
) -> Result<(Vec<AttachedFile>, Saved)> {
    let unwritable = |error: io::Error| {
        Code::DiskUnwritable.because(format!("the attachments cannot be stored: {error}"))
    };
    let own = fs::create_dir_all(directory).and_then(|()| TempDir::with_prefix_in("", directory));
    let own = own.map_err(unwritable)?;
    let (mut files, mut total) = (Vec::new(), 0);
    for (at, attachment) in given.into_iter().enumerate() {
        let (name, bytes, media_type) = decode(attachment).map_err(|error| blame(at, error))?;
        total += bytes.len();
        check_total(total)?;
        if let Some(refusal) = no_images.clone().filter(|_| media_type.is_some()) {
            return Err(blame(at, refusal));
        }
        let path = own.path().join(file_name(at, &name));
        let written = File::create_new(&path).and_then(|mut file| {
            file.write_all(&bytes)?;
            file.sync_all()
        });
        written.map_err(unwritable)?;
        files.push(AttachedFile {
            name,
            path: path.strip_prefix(directory).unwrap_or(&path).into(),
            bytes: bytes.len() as u32,
            media_type: media_type.map(String::from),
        });
    }
    // Each of these may be new, up to the one in the data directory.
    for parent in own.path().ancestors().take(5) {
        File::open(parent)
            .and_then(|it| it.sync_all())
            .map_err(unwritable)?;
    }
    Ok((files, Saved(Some(own))))
}
