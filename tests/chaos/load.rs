//! What every kind of load shares: when to stop, and how a careful server makes a call.

use std::cell::Cell;

use crate::support::prelude::*;

#[derive(Default)]
pub struct Load {
    is_finished: Cell<bool>,
}

impl Load {
    pub fn finish(&self) {
        self.is_finished.set(true);
    }

    pub fn goes_on(&self) -> bool {
        !self.is_finished.get()
    }
}

/// Repeats a call whose reply was lost with the link. Any error from the daemon fails the test.
pub async fn insist(tenant: &Tenant, method: &str, params: Value) -> Value {
    loop {
        tenant.connected().await;
        match tenant.try_call(method, params.clone()).await {
            Ok(reply) => return reply,
            Err(error) => assert_eq!(error.code, 0, "{method} failed: {error:?}"),
        }
    }
}
