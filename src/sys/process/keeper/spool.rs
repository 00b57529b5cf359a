//! A process's output, from the first byte that the daemon has not committed.
//!
//! The newest bytes are in memory. Older ones are in a ring in a file with no name, which no other
//! process can open, and which goes with the keeper.

use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;
use std::path::PathBuf;

const KEPT_FILE_BYTES: u64 = 1 << 20;
const OVERFLOW_BYTES: usize = 1 << 20;

pub struct Spool {
    directory: Option<PathBuf>,
    memory_bytes: usize,
    capacity_bytes: u64,
    start: u64,
    /// Holds `start..memory_start`, with the offset at which its ring begins.
    file: Option<(File, u64)>,
    memory_start: u64,
    memory: Vec<u8>,
}

impl Spool {
    /// With no `directory`, or no room in it, everything stays in memory.
    pub fn new(directory: Option<PathBuf>, memory_bytes: usize, capacity_bytes: u64) -> Self {
        Self {
            directory,
            memory_bytes,
            capacity_bytes,
            start: 0,
            file: None,
            memory_start: 0,
            memory: Vec::with_capacity(memory_bytes),
        }
    }

    pub fn start(&self) -> u64 {
        self.start
    }

    pub fn end(&self) -> u64 {
        self.memory_start + self.memory.len() as u64
    }

    pub fn is_full(&self) -> bool {
        self.end() - self.start >= self.capacity_bytes
    }

    /// Whether much is in memory that the disk had no room for.
    pub fn is_overflowing(&self) -> bool {
        self.memory.len() > OVERFLOW_BYTES
    }

    pub fn push(&mut self, bytes: &[u8]) {
        // A spool that is past its capacity would write over the start of its ring.
        if self.memory.len() + bytes.len() > self.memory_bytes
            && !self.is_full()
            && self.spill().is_ok()
        {
            self.memory_start = self.end();
            self.memory.clear();
            self.memory.shrink_to(self.memory_bytes);
        }
        self.memory.extend_from_slice(bytes);
    }

    pub fn release(&mut self, offset: u64) {
        self.start = offset.clamp(self.start, self.end());
        if let Some(released) = self.start.checked_sub(self.memory_start) {
            // A burst empties the ring again and again, so a small file is kept for the next spill.
            self.file
                .take_if(|(_, origin)| self.memory_start - *origin > KEPT_FILE_BYTES);
            self.memory.drain(..released as usize);
            self.memory_start = self.start;
            self.file
                .iter_mut()
                .for_each(|(_, origin)| *origin = self.start);
        }
    }

    /// Some of the bytes from `offset`, which is in `start..end`.
    pub fn read<'a>(&'a self, offset: u64, buffer: &'a mut [u8]) -> io::Result<&'a [u8]> {
        let Some((file, origin)) = self.file.as_ref().filter(|_| offset < self.memory_start) else {
            let rest = &self.memory[(offset - self.memory_start) as usize..];
            return Ok(&rest[..rest.len().min(buffer.len())]);
        };
        let at = (offset - origin) % self.capacity_bytes;
        let length = (self.memory_start - offset).min(self.capacity_bytes - at);
        let length = buffer.len().min(length as usize);
        file.read_exact_at(&mut buffer[..length], at)?;
        Ok(&buffer[..length])
    }

    fn spill(&mut self) -> io::Result<()> {
        let directory = self.directory.as_ref().ok_or(io::ErrorKind::NotFound)?;
        let (file, origin) = match &self.file {
            Some(ring) => ring,
            None => &*self
                .file
                .insert((tempfile::tempfile_in(directory)?, self.memory_start)),
        };
        let at = (self.memory_start - origin) % self.capacity_bytes;
        let before_wrap = self.memory.len().min((self.capacity_bytes - at) as usize);
        let (head, wrapped) = self.memory.split_at(before_wrap);
        file.write_all_at(head, at)?;
        file.write_all_at(wrapped, 0)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn what_was_not_released_reads_back_unchanged(
            steps in prop::collection::vec((prop::collection::vec(any::<u8>(), 0..12), 0..10u64), 0..60),
            has_disk: bool,
        ) {
            let mut spool = Spool::new(has_disk.then(std::env::temp_dir), 8, 40);
            let mut written = Vec::new();
            for (bytes, released) in steps {
                spool.push(&bytes);
                written.extend(bytes);
                spool.release(spool.start() + released);
                let mut read = written[..spool.start() as usize].to_vec();
                while read.len() < written.len() {
                    read.extend(spool.read(read.len() as u64, &mut [0; 7]).unwrap());
                }
                prop_assert_eq!(&read, &written);
            }
        }
    }
}
