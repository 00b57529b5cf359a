//! Scenarios for Codex only.

use crate::scenario::Scenario;

pub const SCENARIOS: &[Scenario] = scenarios![];
