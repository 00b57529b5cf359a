//! A tenant: one `[[servers]]` entry, or the device's owner. It exists whether or not a link is up.

mod activity;
mod calls;

use std::collections::BTreeMap;
use std::sync::Arc;

use parking_lot::Mutex;
use serde::Serialize;
use tokio::sync::{broadcast, watch};

pub use activity::{Activities, Activity};
pub use calls::{Answer, Call, Calls, HELLO_ID, Judge, Waits};

use crate::config::policy::Policy;
use crate::config::{Config, ServerConfig, TenantLimits};
use crate::protocol::owner::{Backlog, LinkState};
use crate::protocol::{Result, TenantName, Time};
use crate::store::{Decider, Outbox, Store};
use crate::sys::rpc;
use crate::workspace::Caller;

/// Notifications that may wait for a slow link before the oldest is dropped.
const WAITING_NOTIFICATIONS: usize = 512;

#[derive(Clone, Debug, PartialEq)]
pub struct LinkStatus {
    pub state: LinkState,
    /// When it last came up or was lost. An attempt to dial does not move it.
    pub since: Time,
    pub last_error: Option<String>,
    pub next_attempt_at: Option<Time>,
}

#[derive(Clone)]
struct Settings {
    policy: Arc<Policy>,
    limits: Arc<TenantLimits>,
    server: Option<Arc<ServerConfig>>,
}

impl Settings {
    fn new(config: &Config, server: Option<&ServerConfig>) -> Self {
        let policy = match server {
            Some(server) => Policy::for_server(config, server),
            None => Policy::for_owner(config),
        };
        Self {
            policy: Arc::new(policy),
            limits: Arc::new(TenantLimits::new(config, server)),
            server: server.cloned().map(Arc::new),
        }
    }
}

pub struct Tenant {
    pub name: TenantName,
    pub calls: Arc<Calls>,
    pub outbox: Arc<Outbox>,
    /// Learnt as the answers come, and stored before a tool runs on one.
    pub decider: Mutex<Decider>,
    settings: Mutex<Settings>,
    remote_id: Mutex<Option<String>>,
    active: watch::Sender<bool>,
    link: watch::Sender<LinkStatus>,
    notifications: broadcast::Sender<String>,
}

impl Tenant {
    pub fn policy(&self) -> Arc<Policy> {
        Arc::clone(&self.settings.lock().policy)
    }

    pub fn limits(&self) -> Arc<TenantLimits> {
        Arc::clone(&self.settings.lock().limits)
    }

    /// What the workspace needs to know of this tenant.
    pub fn caller(&self) -> Caller {
        let server = self.server();
        Caller {
            tenant: self.name.clone(),
            policy: self.policy(),
            payload_bytes: self.limits().payload_bytes(),
            ca_file: server.and_then(|server| Some(server.ca_file.as_ref()?.to_path_buf())),
        }
    }

    /// None for the owner, and for a tenant that is no longer in the config.
    pub fn server(&self) -> Option<Arc<ServerConfig>> {
        self.settings.lock().server.clone()
    }

    /// What the server calls this tenant.
    pub fn remote_id(&self) -> String {
        self.remote_id
            .lock()
            .clone()
            .unwrap_or_else(|| self.name.to_string())
    }

    /// False while the tenant is held or out of the config: its stored work must wait.
    pub fn is_active(&self) -> bool {
        *self.active.borrow()
    }

    pub async fn active(&self) {
        let _ = self.active.subscribe().wait_for(|&active| active).await;
    }

    pub fn backlog(&self) -> Backlog {
        *self.outbox.backlog().borrow()
    }

    pub fn outbox_is_full(&self) -> bool {
        usize::try_from(self.backlog().bytes)
            .is_ok_and(|bytes| bytes > self.limits().outbox_max_bytes)
    }

    pub async fn outbox_has_room(&self) {
        let mut backlog = self.outbox.backlog();
        while self.outbox_is_full() && backlog.changed().await.is_ok() {}
    }

    pub fn link(&self) -> watch::Receiver<LinkStatus> {
        self.link.subscribe()
    }

    /// The last error stays until the link is up again.
    pub fn set_link(&self, state: LinkState, error: Option<String>) {
        self.link.send_modify(|status| {
            status.next_attempt_at = None;
            if (status.state == LinkState::Connected) != (state == LinkState::Connected) {
                status.since = Time::now();
            }
            status.state = state;
            if error.is_some() || state == LinkState::Connected {
                status.last_error = error;
            }
        });
    }

    pub fn set_next_attempt(&self, at: Time) {
        self.link
            .send_modify(|status| status.next_attempt_at = Some(at));
    }

    /// Goes out on the current link, if there is one. What must arrive belongs in a log.
    pub fn notify(&self, method: &str, params: &impl Serialize) {
        let _ = self.notifications.send(rpc::notification(method, params));
    }

    pub fn notifications(&self) -> broadcast::Receiver<String> {
        self.notifications.subscribe()
    }

    /// Holds the tenant if its data belongs to another host than that of `server`, and gives that
    /// host.
    pub async fn check_binding(
        &self,
        store: &Store,
        server: &ServerConfig,
    ) -> Result<Option<String>> {
        let name = self.name.clone();
        let binding = store
            .write(move |tx| tx.add_tenant(&name).and_then(|()| tx.binding(&name)))
            .await?;
        let (host, remote_id, mut decider) = binding
            .map(|bound| (bound.host, bound.remote_id, bound.decider))
            .unwrap_or_default();
        decider.gave_verdict |= self.decider.lock().gave_verdict;
        *self.decider.lock() = decider;
        *self.remote_id.lock() = remote_id;
        let other_host = host.filter(|host| *host != server.host());
        self.active.send_replace(other_host.is_none());
        Ok(other_host)
    }

    pub async fn welcomed(&self, store: &Store, server: &ServerConfig, id: String) -> Result<()> {
        *self.remote_id.lock() = Some(id.clone());
        let (name, host) = (self.name.clone(), server.host());
        store.write(move |tx| tx.welcomed(&name, &host, &id)).await
    }
}

pub struct Tenants {
    store: Store,
    known: Mutex<Known>,
}

struct Known {
    by_name: BTreeMap<TenantName, Arc<Tenant>>,
    /// The owner's settings. They also stand in for those of a tenant that left the config.
    fallback: Settings,
}

impl Tenants {
    pub fn new(store: Store, config: &Config) -> Self {
        let known = Known {
            by_name: BTreeMap::new(),
            fallback: Settings::new(config, None),
        };
        Self {
            store,
            known: Mutex::new(known),
        }
    }

    /// Gives each tenant its new settings, and suspends those that `config` does not name.
    pub async fn configure(&self, config: &Config) -> Result<()> {
        let owner = Settings::new(config, None);
        self.known.lock().fallback = owner.clone();
        *self.unattended().settings.lock() = Settings {
            policy: Arc::new(Policy::for_unattended(config)),
            ..owner.clone()
        };
        *self.local().settings.lock() = owner;
        for tenant in self.servers() {
            if config
                .servers
                .iter()
                .all(|server| server.name != tenant.name)
            {
                tenant.settings.lock().server = None;
                tenant.active.send_replace(false);
            }
        }
        let each = config.servers.iter().map(async |server| {
            let tenant = self.get(&server.name);
            *tenant.settings.lock() = Settings::new(config, Some(server));
            // Whoever waits for room looks at the new limit.
            tenant.outbox.adjust(0, 0);
            tenant.check_binding(&self.store, server).await
        });
        futures_util::future::try_join_all(each).await.map(drop)
    }

    /// A tenant that the config does not name is suspended.
    pub fn get(&self, name: &TenantName) -> Arc<Tenant> {
        let Known { by_name, fallback } = &mut *self.known.lock();
        let tenant = by_name.entry(name.clone()).or_insert_with(|| {
            Arc::new(Tenant {
                name: name.clone(),
                calls: Arc::default(),
                outbox: self.store.outbox(name),
                decider: Mutex::default(),
                settings: Mutex::new(fallback.clone()),
                remote_id: Mutex::default(),
                active: watch::Sender::new(name.is_local()),
                link: watch::Sender::new(LinkStatus {
                    state: LinkState::Connecting,
                    since: Time::now(),
                    last_error: None,
                    next_attempt_at: None,
                }),
                notifications: broadcast::Sender::new(WAITING_NOTIFICATIONS),
            })
        });
        Arc::clone(tenant)
    }

    pub fn local(&self) -> Arc<Tenant> {
        self.get(&TenantName::local())
    }

    pub fn unattended(&self) -> Arc<Tenant> {
        self.get(&TenantName::unattended())
    }

    /// Those in the config, by name.
    pub fn servers(&self) -> Vec<Arc<Tenant>> {
        let known = self.known.lock();
        let configured = known
            .by_name
            .values()
            .filter(|tenant| tenant.server().is_some());
        configured.cloned().collect()
    }
}
