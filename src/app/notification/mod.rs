//! The owner's notifications. Each is stored first; streams then read it from the store.

mod command;
mod events;

use tokio::sync::watch;

pub use command::run_command;
pub use events::follow;

use crate::protocol::notification::{Draft, Level, Notification};
use crate::protocol::{Error, Result, fit};
use crate::store::{Receipt, Store, Tx};

const MAX_BODY_BYTES: usize = 64 << 10;
const MAX_FIELD_BYTES: usize = 2 << 10;
/// The daemon's own notifications should fit in a toast.
const OWN_BODY_BYTES: usize = 300;
const PAGE_ITEMS: u32 = 32;

#[derive(Clone)]
pub struct Notifications {
    store: Store,
    added: watch::Sender<()>,
}

/// The notifications that follow those of the moment at which it was made.
pub struct Subscription {
    store: Store,
    added: watch::Receiver<()>,
    after: i64,
}

impl Notifications {
    pub fn new(store: Store) -> Self {
        let added = watch::Sender::default();
        Self { store, added }
    }

    pub(super) async fn post(&self, draft: Draft, receipt: Receipt) -> Result<Notification> {
        check(&draft)?;
        let this = self.clone();
        let write = move |tx: &Tx| {
            this.add(tx, draft)
                .and_then(|added| receipt.save(tx, &added).map(|()| added))
        };
        self.store.write(write).await
    }

    /// Newest first.
    pub async fn before(
        &self,
        id: i64,
        unread_only: bool,
        limit: u32,
    ) -> Result<Vec<Notification>> {
        self.store
            .read(move |db| db.notifications_before(id, unread_only, limit))
            .await
    }

    pub async fn count_unread(&self) -> Result<i64> {
        self.store.read(|db| db.unread_notifications()).await
    }

    pub async fn mark_read(&self, id: i64) -> Result<Notification> {
        let item = self.store.write(move |tx| tx.read_notification(id)).await?;
        item.ok_or_else(|| unknown(id))
    }

    pub async fn mark_all_read(&self) -> Result<usize> {
        self.store.write(|tx| tx.read_all_notifications()).await
    }

    pub async fn delete(&self, id: i64) -> Result<()> {
        let existed = self
            .store
            .write(move |tx| tx.delete_notification(id))
            .await?;
        existed.then_some(()).ok_or_else(|| unknown(id))
    }

    /// Stores it with the change that it tells of.
    pub fn add(&self, tx: &Tx, draft: Draft) -> Result<Notification> {
        let added = self.added.clone();
        tx.on_commit(move || added.send_replace(()));
        tx.add_notification(draft)
    }

    pub async fn subscribe(&self) -> Result<Subscription> {
        Ok(Subscription {
            store: self.store.clone(),
            added: self.added.subscribe(),
            after: self.store.read(|db| db.newest_notification()).await?,
        })
    }
}

impl Subscription {
    /// Waits for at least one more.
    pub async fn next(&mut self) -> Result<Vec<Notification>> {
        loop {
            let after = self.after;
            let items = self
                .store
                .read(move |db| db.notifications_after(after, PAGE_ITEMS))
                .await?;
            if let Some(last) = items.last() {
                self.after = last.id;
                return Ok(items);
            }
            self.added
                .changed()
                .await
                .map_err(|_| Error::shutting_down())?;
        }
    }
}

/// One of the daemon's own, about the work on this page of the console. Clients translate `title`.
pub fn about(page: &str, level: Level, title: &'static str, body: &str) -> Draft {
    let start = fit::prefix(body.trim(), OWN_BODY_BYTES);
    let ellipsis = if start.len() < body.trim().len() {
        "…"
    } else {
        ""
    };
    Draft {
        source: "agent".into(),
        level,
        title: title.into(),
        body: format!("{start}{ellipsis}"),
        link: Some(format!("/#/{page}")),
        waits_for: None,
    }
}

fn unknown(id: i64) -> Error {
    Error::not_found(format!("notification {id}"))
}

fn check(draft: &Draft) -> Result<()> {
    let link = draft.link.as_deref().unwrap_or_default();
    let waits_for = draft.waits_for.as_deref().unwrap_or_default();
    for (field, text, is_required, limit) in [
        ("source", draft.source.as_str(), true, MAX_FIELD_BYTES),
        ("title", &draft.title, true, MAX_FIELD_BYTES),
        ("body", &draft.body, false, MAX_BODY_BYTES),
        ("link", link, false, MAX_FIELD_BYTES),
        ("waitsFor", waits_for, false, MAX_FIELD_BYTES),
    ] {
        if is_required && text.trim().is_empty() {
            return Err(Error::invalid(format!("{field}: must not be empty")));
        }
        if text.len() > limit {
            return Err(Error::invalid(format!(
                "{field}: is over the limit of {} KiB",
                limit >> 10
            )));
        }
    }
    Ok(())
}
