//! Edits the config file as text, so that its comments and layout stay as the owner left them.

use std::io::{self, Write};
use std::ops::Range;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

use toml_edit::{Array, Document, DocumentMut, Item, Table, Value};

use super::{Failure, Result};
use crate::config::{self, Config, ConfigError, ServerConfig};

const EXAMPLE: &str = include_str!("../../config/phonond.example.toml");
const BOM: &str = "\u{feff}";

#[derive(Clone)]
pub struct ConfigFile {
    pub path: PathBuf,
    /// A valid config after every edit. Its lines end in `\n`, and it has no byte-order mark.
    text: String,
    bom: bool,
    crlf: bool,
}

impl ConfigFile {
    /// A file that does not exist yet starts as the commented example.
    pub fn open(file: Option<&Path>) -> Result<Self> {
        let path = file.map_or_else(config::default_path, Path::to_path_buf);
        let text = match std::fs::read_to_string(&path) {
            Ok(text) => text,
            Err(error) if error.kind() == io::ErrorKind::NotFound => EXAMPLE.to_owned(),
            Err(source) => return Err(ConfigError::Unreadable { path, source }.into()),
        };
        Config::parse(&text, &path)?;
        Ok(Self {
            path,
            bom: text.starts_with(BOM),
            crlf: text.contains("\r\n"),
            text: text.trim_start_matches(BOM).replace("\r\n", "\n"),
        })
    }

    pub fn config(&self) -> Result<Config> {
        Ok(Config::parse(&self.text, &self.path)?)
    }

    /// The keys that the file sets.
    pub fn table(&self) -> Result<toml::Table> {
        self.text.parse().map_err(Failure::because)
    }

    /// Sets a top-level key that is not set yet, in the place of its example if that is there.
    pub fn set(&mut self, key: &str, value: &str) -> Result<()> {
        let line = format!("{key} = {}\n", Value::from(value));
        let tables = self.text.find("\n[").unwrap_or(self.text.len());
        let example = self.text[..tables].find(&format!("\n#~ {key} = "));
        let example = example.filter(|_| !self.text.starts_with('['));
        let range = example.map_or(0..0, |at| self.lines_of(at + 1..at + 1));
        self.splice(range, &line)
    }

    /// Adds a `[name]` table that is not there yet.
    pub fn add_table(&mut self, name: &str, table: &Table) -> Result<()> {
        let gap = if self.text.ends_with('\n') { "" } else { "\n" };
        let end = self.text.len();
        self.splice(end..end, &format!("{gap}\n[{name}]\n{table}"))
    }

    /// Adds an entry to `servers` or `agents`.
    pub fn push(&mut self, list: &str, entry: Table) -> Result<()> {
        if self.is_inline(list)? {
            return self.edit_inline(list, |array| array.push(entry.into_inline_table()));
        }
        self.add_table(&format!("[{list}]"), &entry)
    }

    pub fn rename_server(&mut self, index: usize, name: &str) -> Result<()> {
        let document = self.document()?;
        let old = document["servers"][index]["name"]
            .span()
            .unwrap_or_default();
        self.splice(old, &Value::from(name).to_string())
    }

    /// Removes the entry's own lines. Comments around them stay: they may belong to a neighbour.
    pub fn remove_server(&mut self, index: usize) -> Result<()> {
        if self.is_inline("servers")? {
            return self.edit_inline("servers", |array| drop(array.remove(index)));
        }
        let mut spans = Vec::new();
        collect_spans(&self.document()?["servers"][index], &mut spans);
        let removed: Vec<_> = spans.into_iter().map(|span| self.lines_of(span)).collect();
        let kept = self.text.char_indices();
        let kept = kept.filter(|(at, _)| !removed.iter().any(|lines| lines.contains(at)));
        self.replace(kept.map(|(_, c)| c).collect())
    }

    /// Replaces the file in one step, readable by its owner alone. A symlink stays a symlink.
    pub fn save(&self) -> Result<()> {
        let mut text = format!("{}{}", if self.bom { BOM } else { "" }, self.text);
        if self.crlf {
            text = text.replace('\n', "\r\n");
        }
        let write = || -> io::Result<()> {
            let path = self.path.canonicalize();
            let path = path.or_else(|_| std::path::absolute(&self.path))?;
            let directory = path.parent().unwrap_or(&path);
            let mut builder = std::fs::DirBuilder::new();
            builder.recursive(true).mode(0o700).create(directory)?;
            let mut file = tempfile::NamedTempFile::new_in(directory)?;
            file.write_all(text.as_bytes())?;
            file.as_file().sync_all()?;
            file.persist(&path)?;
            Ok(())
        };
        write().map_err(|error| Failure::file("write", &self.path, error))
    }

    fn document(&self) -> Result<Document<String>> {
        Document::parse(self.text.clone()).map_err(Failure::because)
    }

    /// Whether the list is written `servers = [...]`, and not as `[[servers]]` tables.
    fn is_inline(&self, list: &str) -> Result<bool> {
        Ok(self.document()?.get(list).is_some_and(Item::is_array))
    }

    fn edit_inline(&mut self, list: &str, edit: impl FnOnce(&mut Array)) -> Result<()> {
        let mut document: DocumentMut = self.document()?.into_mut();
        if let Some(array) = document.get_mut(list).and_then(Item::as_array_mut) {
            edit(array);
        }
        self.replace(document.to_string())
    }

    /// The whole lines that `span` touches.
    fn lines_of(&self, span: Range<usize>) -> Range<usize> {
        let start = self.text[..span.start].rfind('\n').map_or(0, |at| at + 1);
        let end = self.text[span.end..].find('\n');
        start..end.map_or(self.text.len(), |at| span.end + at + 1)
    }

    fn splice(&mut self, range: Range<usize>, with: &str) -> Result<()> {
        let mut text = self.text.clone();
        text.replace_range(range, with);
        self.replace(text)
    }

    fn replace(&mut self, text: String) -> Result<()> {
        match Config::parse(&text, &self.path) {
            Ok(_) => self.text = text,
            // The error's line number is left out, because that text is never written.
            Err(ConfigError::Invalid { key, why, .. }) => {
                let key = key.rsplit('.').next().unwrap_or_default();
                return Err(Failure::because(format!("{key}: {why}")));
            }
            Err(error) => return Err(error.into()),
        }
        Ok(())
    }
}

/// The entry with this name, and its index.
pub fn find_server<'a>(config: &'a Config, name: &str) -> Result<(usize, &'a ServerConfig)> {
    let mut servers = config.servers.iter().enumerate();
    let found = servers.find(|(_, server)| server.name.to_lowercase() == name.to_lowercase());
    found.ok_or_else(|| {
        Failure::because(format!(
            "there is no server {name}: `phonond server list` names them"
        ))
    })
}

/// Where the headers and values of a table and of its subtables stand.
fn collect_spans(item: &Item, spans: &mut Vec<Range<usize>>) {
    spans.extend(item.span());
    for (_, inner) in item.as_table().into_iter().flatten() {
        collect_spans(inner, spans);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn file(text: &str) -> ConfigFile {
        ConfigFile {
            path: "/c.toml".into(),
            text: text.into(),
            bom: false,
            crlf: false,
        }
    }

    #[test]
    fn removing_a_server_takes_its_subtables_and_leaves_every_comment_line() {
        let mut file = file(
            "# top\n[[servers]]\nname = 'a' # mine\n# between\nurl = 'wss://a'\n\
             [log]\n[servers.policy]\nallowed_agents = [\n  'codex',\n]\n\
             # about b\n[[servers]]\nname = 'b'\npolicy.allow_exec = true\nurl = 'wss://b'",
        );
        file.remove_server(0).unwrap();
        assert_eq!(
            file.text,
            "# top\n# between\n[log]\n# about b\n[[servers]]\nname = 'b'\npolicy.allow_exec = true\nurl = 'wss://b'"
        );
        file.remove_server(0).unwrap();
        assert_eq!(file.text, "# top\n# between\n[log]\n# about b\n");
    }

    #[test]
    fn an_inline_list_is_edited_in_place() {
        let mut file = file("# hubs\nservers = [{ name = 'a', url = 'wss://a' }] # all\n");
        let entry = Table::from_iter([("name", "b"), ("url", "wss://b")]);
        file.push("servers", entry).unwrap();
        file.rename_server(1, "c").unwrap();
        file.remove_server(0).unwrap();
        assert_eq!(
            file.text,
            "# hubs\nservers = [ { name = \"c\", url = \"wss://b\" }] # all\n"
        );
    }

    #[test]
    fn a_top_level_key_never_lands_in_a_table() {
        let mut file = file("[log]\n#~ device_id = 'x'\n");
        file.set("device_id", "a").unwrap();
        assert_eq!(file.config().unwrap().device_id, "a");
    }
}
