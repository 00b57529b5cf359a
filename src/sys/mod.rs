//! The operating system and the network, with no knowledge of agents or tenants.

pub mod backoff;
pub mod exact;
pub mod printable;
pub mod process;
pub mod program;
pub mod rpc;
pub mod sandbox;
pub mod socket;
pub mod sse;
pub mod tls;
pub mod zones;
