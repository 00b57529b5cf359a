//! Scenarios for OpenClaw only.

use crate::scenario::Scenario;

pub const SCENARIOS: &[Scenario] = scenarios![];
