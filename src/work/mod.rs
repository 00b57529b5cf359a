//! Work of many turns: plans, workflows and schedules.

pub mod plan;
pub mod schedule;
pub mod workflow;
