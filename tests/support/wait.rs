//! Waits on conditions. Each panics at a deadline, with `what` it was waiting for.

use std::time::Duration;

use tokio::time::{sleep, timeout};

/// Generous, because tests must pass on a loaded machine. Only a failing test waits this long.
pub const PATIENCE: Duration = Duration::from_secs(60);

pub async fn in_time<T>(what: &str, work: impl Future<Output = T>) -> T {
    let outcome = timeout(PATIENCE, work).await;
    outcome.unwrap_or_else(|_| panic!("gave up waiting for {what}"))
}

/// Repeats an asynchronous probe, such as a status call, until it gives a value.
pub async fn eventually<T>(what: &str, mut probe: impl AsyncFnMut() -> Option<T>) -> T {
    let polling = async {
        let mut pause = Duration::from_millis(1);
        loop {
            if let Some(value) = probe().await {
                return value;
            }
            sleep(pause).await;
            pause = (pause * 2).min(Duration::from_millis(25));
        }
    };
    in_time(what, polling).await
}

pub async fn until_some<T>(what: &str, mut probe: impl FnMut() -> Option<T>) -> T {
    eventually(what, async move || probe()).await
}

pub async fn until(what: &str, mut holds: impl FnMut() -> bool) {
    until_some(what, move || holds().then_some(())).await;
}
