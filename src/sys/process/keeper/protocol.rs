//! What a daemon and a keeper say to each other.
//!
//! A keeper may be older than its daemon. So a message is never changed or removed, a side ignores
//! those that it does not know, and `Hello` names the version.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use bytes::{Buf, BufMut, Bytes, BytesMut};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::sys::process::Spec;
use crate::sys::sandbox::Confinement;

pub const VERSION: u32 = 1;

/// The files in a keeper's directory.
pub const SOCKET: &str = "keeper.sock";
/// The frames that no daemon came to fetch.
pub const LAST_FRAMES: &str = "unattended";

const HEADER_BYTES: usize = 5;
const MESSAGE: u8 = 0;
const DATA: u8 = 1;

#[derive(Serialize, Deserialize)]
pub enum Request {
    Start(Start),
    /// The output before this offset is committed.
    Release(u64),
    /// Stops the process and its group. The keeper stays while other descendants live.
    Stop,
    /// Ends every descendant, and the keeper.
    End,
}

#[derive(Serialize, Deserialize)]
pub struct Start {
    pub spec: Spec,
    /// The program starts with its only input, and only its exit ends its output.
    pub is_one_shot: bool,
    /// None for a keeper that ends with its first connection.
    pub survival: Option<Survival>,
    pub sandbox: Option<Arc<Confinement>>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Survival {
    pub directory: PathBuf,
    pub unattended: Duration,
}

#[derive(Debug, Serialize, Deserialize)]
pub enum Report {
    /// First on every connection. The output that was not released follows.
    Hello {
        version: u32,
        pid: i32,
        has_exited: bool,
    },
    /// The keeper has the inputs up to this number.
    Accepted(u64),
    /// Follows the last output. `status` is that of `waitpid`.
    Exited { status: Option<i32>, text: String },
    /// The answer to `Stop`.
    Stopped,
    /// The keeper leaves no descendant behind. Without this, a closed connection means that it died.
    Bye,
}

#[derive(Debug, PartialEq)]
pub enum Frame<M> {
    Message(M),
    /// An input with its number, or output with its offset.
    Data(u64, Bytes),
}

pub fn put_message(buffer: &mut BytesMut, message: &impl Serialize) {
    let json = serde_json::to_vec(message).unwrap_or_default();
    buffer.put_u8(MESSAGE);
    buffer.put_u32(json.len() as u32);
    buffer.put_slice(&json);
}

pub fn put_data(buffer: &mut BytesMut, number: u64, bytes: &[u8]) {
    buffer.put_u8(DATA);
    buffer.put_u32((size_of::<u64>() + bytes.len()) as u32);
    buffer.put_u64(number);
    buffer.put_slice(bytes);
}

/// Takes the next whole frame that this version knows.
pub fn take<M: DeserializeOwned>(buffer: &mut BytesMut) -> Option<Frame<M>> {
    loop {
        let mut header = buffer.get(..HEADER_BYTES)?;
        let (kind, length) = (header.get_u8(), header.get_u32() as usize);
        if buffer.len() < HEADER_BYTES + length {
            return None;
        }
        buffer.advance(HEADER_BYTES);
        let mut body = buffer.split_to(length).freeze();
        let frame = match kind {
            MESSAGE => serde_json::from_slice(&body).ok().map(Frame::Message),
            DATA => (body.try_get_u64().ok()).map(|number| Frame::Data(number, body)),
            _ => None,
        };
        if frame.is_some() {
            return frame;
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn the_frames_of_version_1_are_still_read() {
        let hello = br#"{"Hello":{"version":1,"pid":7,"has_exited":false}}"#;
        let old = [
            b"\0\0\0\0\x32",
            &hello[..],
            b"\x01\0\0\0\x0a\0\0\0\0\0\0\0\x05hi",
        ];
        let mut buffer = BytesMut::from(&old.concat()[..]);
        assert!(matches!(
            take(&mut buffer),
            Some(Frame::Message(Report::Hello { pid: 7, .. }))
        ));
        assert_eq!(take::<()>(&mut buffer), Some(Frame::Data(5, "hi".into())));
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn frames_arrive_whole_however_the_bytes_are_cut(inputs: Vec<(u64, Vec<u8>)>, chunk in 1usize..40) {
            let (mut sent, mut buffer, mut frames) = (BytesMut::new(), BytesMut::new(), Vec::new());
            for (number, bytes) in &inputs {
                put_message(&mut sent, &"a message of a later version");
                put_data(&mut sent, *number, bytes);
            }
            for piece in sent.chunks(chunk) {
                buffer.extend_from_slice(piece);
                frames.extend(std::iter::from_fn(|| take::<u8>(&mut buffer)));
            }
            let wanted = inputs.into_iter().map(|(number, bytes)| Frame::Data(number, bytes.into()));
            prop_assert_eq!(frames, wanted.collect::<Vec<_>>());
        }
    }
}
