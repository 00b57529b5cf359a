//! Scenarios for one ACP agent only.

use crate::scenario::Scenario;

pub const GEMINI: &[Scenario] = scenarios![];
pub const HERMES: &[Scenario] = scenarios![];
pub const OPENCODE: &[Scenario] = scenarios![];
