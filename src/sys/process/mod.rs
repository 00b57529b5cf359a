//! Starts programs, frames their output, and makes sure that they and their descendants end.
//!
//! An agent runs under a [`keeper`], which knows its descendants. For when the keeper is gone too,
//! every child's environment carries a mark, and a sweep finds whatever inherited it.

mod capture;
mod child;
mod inheritance;
pub mod keeper;
mod keeper_client;
mod launcher;
mod lines;
mod spec;
mod sweep;

pub use capture::{Capture, Captured};
pub use child::Child;
pub use inheritance::{raise_open_files, restore_open_files};
pub use keeper_client::{Exit, KEEPER_GONE};
pub use launcher::{Launcher, Scope};
pub use lines::Line;
pub use spec::{SpawnError, Spec};
pub use sweep::MARK_VARIABLE;
