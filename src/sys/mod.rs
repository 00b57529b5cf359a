//! The operating system and the network, with no knowledge of agents or tenants.

pub mod backoff;
pub mod process;
pub mod rpc;
pub mod tls;
pub mod zones;
