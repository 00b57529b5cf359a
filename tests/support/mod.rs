//! What the black-box tests share: the real binary in a scratch directory ([`Rig`]), a server for
//! it to dial ([`Tenant`]), and a fake Claude Code that does what its prompt says ([`Claude`]).
//!
//! ```ignore
//! #[path = "../support/mod.rs"]
//! mod support;
//! use support::prelude::*;
//!
//! #[tokio::test]
//! async fn a_refused_command_is_not_run() {
//!     let (rig, tenant) = Rig::with_server(toml! { policy = { approvals = "ask" } }).await;
//!     tenant.on("hook.fired", |_| Answer::Result(json!({"action": "abort"})));
//!     let end = tenant.session().await.run([say("Cleaning up"), bash("make clean")]).await;
//!     assert_eq!(end["status"], "aborted");
//!     assert!(rig.claude.commands_run().is_empty());
//! }
//! ```
//!
//! Dropping the rig ends its processes. It then prints the daemon's log if the test failed, and
//! fails the test if a tenant saw the rules of the stream, or the protocol's schema, broken.

#![allow(dead_code, reason = "each test binary uses a different part")]

pub mod claude;
pub mod process;
pub mod record;
pub mod rig;
pub mod schema;
#[path = "../fake_claude/script.rs"]
pub mod script;
pub mod session;
pub mod tenant;
pub mod wait;

/// Everything that a test usually needs.
#[allow(unused_imports, reason = "each test binary uses a different part")]
pub mod prelude {
    pub use rustix::process::Signal;
    pub use serde_json::{Value, json};
    pub use toml::toml;

    pub use super::claude::{
        AGENT, Claude, ask_user, bash, count, counted, hold, mark, prompt, reads, say, think, tool,
    };
    pub use super::process::is_alive;
    pub use super::record::Request;
    pub use super::rig::{HTTP_TOKEN, Output, Rig};
    pub use super::script::{Entry, Kind, Step};
    pub use super::session::{Session, Turn, text};
    pub use super::tenant::{Answer, RpcError, Tenant};
    pub use super::wait::{PATIENCE, eventually, in_time, until, until_some};
}
