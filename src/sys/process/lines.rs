//! Splits a byte stream into lines, in bounded memory.

use bytes::BytesMut;

use crate::sys::rpc;

pub const MAX_LINE_BYTES: usize = 64 << 20;
/// What a line of many small JSON values may take when it is parsed.
const MAX_TREE_BYTES: usize = 256 << 20;

/// A buffer that one long line grew past this is given back to the allocator.
const KEPT_CAPACITY_BYTES: usize = 256 << 10;

#[derive(Debug, PartialEq)]
pub enum Line {
    /// Bytes that are not UTF-8 have become U+FFFD.
    Text(String),
    /// A line of this many bytes was past the limit.
    Skipped(usize),
}

pub(super) struct Lines {
    pub buffer: BytesMut,
    limit: usize,
    searched: usize,
    /// Of a line that is past the limit, the bytes that have been dropped.
    pub skipped: usize,
}

impl Lines {
    pub fn new(limit: usize, skipped: usize) -> Self {
        Self {
            buffer: BytesMut::new(),
            limit,
            searched: 0,
            skipped,
        }
    }

    /// The next whole line in the buffer. At the stream's end, the last one needs no newline.
    pub fn next(&mut self, is_at_end: bool) -> Option<Line> {
        let length = match memchr::memchr(b'\n', &self.buffer[self.searched..]) {
            Some(found) => self.searched + found,
            None if is_at_end && self.skipped + self.buffer.len() > 0 => self.buffer.len(),
            None => {
                if self.skipped + self.buffer.len() > self.limit {
                    self.skipped += std::mem::take(&mut self.buffer).len();
                }
                self.searched = self.buffer.len();
                return None;
            }
        };
        self.searched = 0;
        let bytes = self.buffer.split_to(self.buffer.len().min(length + 1));
        if length > KEPT_CAPACITY_BYTES {
            self.buffer = BytesMut::from(&self.buffer[..]);
        }
        Some(match std::mem::take(&mut self.skipped) + length {
            total if total > self.limit => Line::Skipped(total),
            _ if rpc::outgrows(&bytes, MAX_TREE_BYTES) => Line::Skipped(length),
            _ => Line::Text(decode(&bytes[..length])),
        })
    }

    /// All the text in the buffer, less a last character that the next read may complete.
    pub fn text(&mut self, is_at_end: bool) -> Option<Line> {
        let last = self.buffer.utf8_chunks().last().filter(|_| !is_at_end);
        let length = self.buffer.len() - last.map_or(0, |chunk| chunk.invalid().len());
        let bytes = self.buffer.split_to(length);
        (length > 0).then(|| Line::Text(decode(&bytes)))
    }
}

/// Checking for UTF-8 is several times as fast as mending it.
fn decode(bytes: &[u8]) -> String {
    str::from_utf8(bytes).map_or_else(|_| String::from_utf8_lossy(bytes).into(), Into::into)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn lines_do_not_depend_on_how_the_bytes_arrive(texts in prop::collection::vec("[aé🌍]{1,12}", 0..10), chunk in 1usize..40) {
            const LIMIT: usize = 20;
            let (mut lines, mut seen) = (Lines::new(LIMIT, 0), Vec::new());
            for piece in texts.join("\n").as_bytes().chunks(chunk) {
                lines.buffer.extend_from_slice(piece);
                seen.extend(std::iter::from_fn(|| lines.next(false)));
                prop_assert!(lines.buffer.len() <= LIMIT);
            }
            seen.extend(lines.next(true));
            let wanted = texts.into_iter().map(|text| if text.len() > LIMIT { Line::Skipped(text.len()) } else { Line::Text(text) });
            prop_assert_eq!(seen, wanted.collect::<Vec<_>>());
        }
    }
}
