//! Makes work wait for room under a quota, in the order in which it came.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::{Mutex as Queue, Notify};
use tokio::time::timeout;

use crate::protocol::TenantName;
use crate::session::Sessions;
use crate::tenant::Tenant;

/// A reload, an ack or a cleared disk also makes room, and wakes nobody.
const LOOK_AGAIN: Duration = Duration::from_millis(250);

pub struct Admission {
    sessions: Sessions,
    /// Each tenant's two queues: for `max_running_turns`, and after a refusal.
    queues: Mutex<HashMap<TenantName, Arc<[Queue<()>; 2]>>>,
    reserved: Mutex<HashMap<TenantName, usize>>,
    released: Notify,
}

/// Room for a turn that has not been sent, and that the quota does not count yet.
pub struct Reservation<'a>(&'a Admission, &'a TenantName);

impl Admission {
    pub fn new(sessions: Sessions) -> Self {
        Self {
            sessions,
            queues: Mutex::default(),
            reserved: Mutex::default(),
            released: Notify::new(),
        }
    }

    /// Waits until the tenant is active and may run one more turn.
    pub async fn reserve<'a>(&'a self, tenant: &'a Tenant) -> Reservation<'a> {
        let queues = self.queues_of(tenant);
        let _first = queues[0].lock().await;
        loop {
            tenant.active().await;
            let (mut freed, released) = (self.sessions.freed(), self.released.notified());
            if let Some(reservation) = self.try_reserve(tenant) {
                return reservation;
            }
            tokio::select! {
                _ = timeout(LOOK_AGAIN, freed.changed()) => {}
                () = released => {}
            }
        }
    }

    /// Waits after a refusal. Each sign of room lets one try again, however many wait.
    pub async fn back_off(&self, tenant: &Tenant) {
        let queues = self.queues_of(tenant);
        let _first = queues[1].lock().await;
        let _ = timeout(LOOK_AGAIN, self.sessions.freed().changed()).await;
    }

    fn try_reserve<'a>(&'a self, tenant: &'a Tenant) -> Option<Reservation<'a>> {
        let mut reserved = self.reserved.lock();
        let [own, device] = self.sessions.turn_quotas(tenant);
        let by_all: usize = reserved.values().sum();
        let by_tenant = reserved.entry(tenant.name.clone()).or_default();
        (own.used + *by_tenant < own.limit && device.used + by_all < device.limit).then(|| {
            *by_tenant += 1;
            Reservation(self, &tenant.name)
        })
    }

    fn queues_of(&self, tenant: &Tenant) -> Arc<[Queue<()>; 2]> {
        Arc::clone(self.queues.lock().entry(tenant.name.clone()).or_default())
    }
}

impl Drop for Reservation<'_> {
    fn drop(&mut self) {
        if let Some(count) = self.0.reserved.lock().get_mut(self.1) {
            *count -= 1;
        }
        self.0.released.notify_waiters();
    }
}
