//! Nothing is lost and nothing runs twice when the link, the agent, the disk or the daemon fails.

#[path = "../support/mod.rs"]
mod support;

mod agents;
mod crash;
mod delivery;
mod floods;
mod keepers;
mod limits;
mod network;
mod output;
mod scarcity;
mod storage;
mod tenants;
mod transport;
