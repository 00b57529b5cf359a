//! Puts a tenant's policy together from its own table and the rest of the config.

use std::path::Path;

use super::Config;
use super::policy::{Approvals, DevicePaths, Policy, PolicyConfig, SandboxMode};
use super::server::ServerConfig;

impl Policy {
    pub fn for_server(config: &Config, server: &ServerConfig) -> Self {
        let (root, device) = (server.workspace_root.as_ref(), device_paths(config));
        let (root, trusted) = (root.unwrap_or(&config.workspace_root), server.trust_local);
        Self::new(&server.policy, root, device, Approvals::Ask, trusted)
    }

    /// The policy of the tenant `local`, which may work anywhere unless it names roots.
    pub fn for_owner(config: &Config) -> Self {
        Self::local(config, &config.local.policy)
    }

    /// The owner's policy for jobs that ask nobody, and are confined instead.
    pub fn for_unattended(config: &Config) -> Self {
        let mut written = config.local.policy.clone();
        (written.approvals, written.sandbox) = (Some(Approvals::Allow), SandboxMode::Workspace);
        Self::local(config, &written)
    }

    fn local(config: &Config, written: &PolicyConfig) -> Self {
        let (root, device) = (&config.workspace_root, device_paths(config));
        let mut policy = Self::new(written, root, device, Approvals::Owner, true);
        let named = &written.allowed_project_roots;
        policy.whole_roots = named.iter().map(|root| root.to_path_buf()).collect();
        if named.is_empty() {
            policy.whole_roots.push("/".into());
            policy.project_roots.push("/".into());
        }
        policy.project_roots.push(config.local_root());
        policy.spare_root = Some(config.local_root().join("worktrees"));
        policy
    }
}

fn device_paths(config: &Config) -> DevicePaths {
    let servers = || config.servers.iter();
    let roots = servers().filter_map(|server| server.workspace_root.as_deref());
    let roots = roots.chain([&*config.workspace_root]);
    let key_files = servers().filter_map(|server| server.device_key_file.as_deref());
    let own = key_files.chain([&*config.path, &config.data_dir]);
    DevicePaths {
        roots: roots.map(Path::to_path_buf).collect(),
        own: own.map(Path::to_path_buf).collect(),
        data_dir: config.data_dir.to_path_buf(),
    }
}
