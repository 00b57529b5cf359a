//! What each CLI needs in order to run offline.

pub mod acp;
pub mod claude;
pub mod codex;
pub mod openclaw;

use serde_json::Value;

use super::Reply;

const DUMMY_KEY: &str = "dummy";

pub struct Setup {
    /// The agent id on the wire.
    pub id: &'static str,
    pub program: &'static str,
    /// The `[[agents]]` entry, without `command` and `env`.
    pub entry: Value,
    pub env: Vec<(&'static str, String)>,
    /// Paths under the home directory, with their content.
    pub files: Vec<(&'static str, String)>,
    pub shell: fn(&str) -> Reply,
    /// A model other than the default, as a tenant names it.
    pub other_model: &'static str,
    /// Part of that model's name in a request to the model server.
    pub other_model_upstream: &'static str,
}
