//! Sessions: a task for each one that is in use, which owns its queue, its turns and its agent.

mod actor;
mod answers;
mod approvals;
mod attachments;
mod changes;
mod commands;
mod compress;
mod conversations;
mod directives;
mod edits;
mod files;
mod forms;
mod handle;
mod history;
mod journal;
mod live;
mod output;
mod pool;
mod prepare;
mod queue;
mod quotas;
mod rules;
mod services;
mod turns;
mod usage;
mod verdicts;
mod waitlist;

use std::collections::{BTreeSet, HashMap};
use std::ops::Deref;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::{Semaphore, mpsc, watch};
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

pub use forms::Asking;
pub use handle::{Session, TurnEnd};
pub use output::MAX_REPLY_BYTES;
pub use quotas::Quota;
pub use services::Services;

use crate::config::policy::Permission;
use crate::protocol::owner::{self, RunningTurn};
use crate::protocol::session::{CreateParams, Descriptor, Role, Status};
use crate::protocol::usage::WhenLimited;
use crate::protocol::{AgentId, Code, Error, Result, SessionId, fit, params};
use crate::store::Receipt;
pub use crate::store::{Audience, Purpose, SessionFilter, SessionOrder, Side, Stored, TurnEntry};
use crate::store::{LogId, LogKind, SessionRecord, Tx};
use crate::sys::backoff::Backoff;
use crate::tenant::Tenant;

const LONGEST_WAIT_FOR_AGENT: Duration = Duration::from_mins(10);

#[derive(Clone)]
pub struct Sessions(Arc<Shared>);

pub struct Shared {
    pub approvals: approvals::Approvals,
    pub forms: forms::Forms,
    services: Arc<Services>,
    /// The sessions that have a task. A sender is cloned only under this lock.
    mailboxes: Mutex<HashMap<SessionId, mpsc::Sender<actor::Message>>>,
    tasks: TaskTracker,
    /// Cancelled once the questions that an earlier daemon left are open again.
    recovered: CancellationToken,
    quotas: Arc<quotas::Quotas>,
    pool: Arc<pool::Pool>,
    conversation_jobs: Semaphore,
}

impl Deref for Sessions {
    type Target = Shared;

    fn deref(&self) -> &Shared {
        &self.0
    }
}

impl Sessions {
    pub fn new(services: Services) -> Self {
        Self(Arc::new(Shared {
            approvals: approvals::Approvals::default(),
            forms: forms::Forms::new(services.activities.clone()),
            services: Arc::new(services),
            mailboxes: Mutex::default(),
            tasks: TaskTracker::new(),
            recovered: CancellationToken::new(),
            quotas: Arc::default(),
            pool: Arc::default(),
            conversation_jobs: Semaphore::new(conversations::MAX_AT_ONCE),
        }))
    }

    /// `receipt` is saved with the session's `Descriptor`.
    pub async fn create(
        &self,
        tenant: &Arc<Tenant>,
        params: CreateParams,
        purpose: Purpose,
        receipt: &Receipt,
    ) -> Result<Session> {
        let receipt = receipt.clone();
        let save = move |tx: &Tx, _, descriptor: &Descriptor| receipt.save(tx, descriptor);
        self.create_as(SessionId::mint(), tenant, params, purpose, save)
            .await
    }

    /// Creates a session with a given id. `also` runs in the transaction that stores it.
    pub async fn create_as(
        &self,
        id: SessionId,
        tenant: &Arc<Tenant>,
        params: CreateParams,
        purpose: Purpose,
        also: impl FnOnce(&Tx, LogId, &Descriptor) -> Result<()> + Send + 'static,
    ) -> Result<Session> {
        let services = &self.services;
        params::check_id(
            "clientTag",
            params.client_tag.as_deref().unwrap_or_default(),
        )?;
        tenant.policy().check_agent(&params.agent)?;
        let place = services
            .workspace
            .workdir(
                &tenant.caller(),
                &params.project,
                params.worktree_id.as_ref(),
            )
            .await?;
        prepare::working_directory(&place.dir, &params.agent_config).await?;
        let agent = services
            .workspace
            .available_agent(&tenant.caller(), &params.agent)
            .await?;
        agent.check_model(&params.model)?;
        if params.when_limited == Some(WhenLimited::Wait) && !agent.descriptor.capabilities.quota {
            return Err(Code::CapabilityUnsupported.because(format!(
                "whenLimited: {} does not say when a quota is reset",
                params.agent
            )));
        }
        let adopted = self.to_adopt(tenant, &params).await?;
        let forks_with = (adopted.as_ref().filter(|it| it.in_use)).map(|_| params.model.clone());

        let (system, context): (Vec<_>, Vec<_>) = params
            .initial_context
            .into_iter()
            .partition(|item| item.role == Role::System);
        let system: Vec<_> = system.into_iter().map(|item| item.content).collect();
        let now = services.now();
        let descriptor = Descriptor {
            session_id: id,
            project: params.project.clone(),
            agent: params.agent.clone(),
            model: params.model,
            status: Status::Idle,
            current_turn_id: None,
            queued_count: 0,
            context: None,
            verbosity: params.verbosity,
            client_tag: params.client_tag.clone(),
            created_at: now,
            last_active_at: now,
            title: None,
            worktree_id: params.worktree_id.clone(),
            conversation_id: None,
        };
        let limits = (
            tenant.limits().max_sessions,
            services.config().max_sessions.get(),
        );
        let (name, daemon) = (tenant.name.clone(), services.started_at);
        let record = services.store.write(move |tx| {
            quotas::check_quota("max_sessions", tx.count_open_sessions(&name)?, limits)?;
            let id = descriptor.session_id.clone();
            let record = SessionRecord {
                log: tx.create_log(
                    &name,
                    LogKind::Session,
                    &id,
                    purpose.audience == Audience::Tenant,
                )?,
                id,
                tenant: name,
                project: params.project,
                project_dir: place.project_dir,
                worktree: params.worktree_id,
                agent: params.agent,
                options: params.agent_config,
                verbosity: params.verbosity,
                purpose,
                client_tag: params.client_tag,
                tracks_changes: params.track_changes,
                when_limited: params.when_limited,
            };
            tx.insert_session(&record, &descriptor, &system.join("\n\n"), daemon)?;
            tx.add_context(record.log, &context)?;
            if let Some(adopted) = adopted {
                tx.adopt_conversation(record.log, &adopted.conversation_id)?;
                tx.offer_title(record.log, &adopted.title)?;
            }
            also(tx, record.log, &descriptor)?;
            Ok(record)
        });
        let session = self.handle(record.await?);
        if let Some(model) = forks_with {
            session.fork_adopted(model).await;
        }
        if agent.traits.outlives_daemon {
            session.attach().await?;
        }
        Ok(session)
    }

    /// Any tenant's session.
    pub async fn get(&self, id: &SessionId) -> Result<Session> {
        let wanted = id.clone();
        let record = self
            .services
            .store
            .read(move |db| db.session(&wanted))
            .await?;
        record
            .map(|record| self.handle(record))
            .ok_or_else(|| not_found(id))
    }

    pub async fn get_for(&self, tenant: &Tenant, id: &SessionId) -> Result<Session> {
        match self.get(id).await? {
            session if session.tenant.name != tenant.name => Err(Code::SessionNotInTenant
                .because(format!("the session {id} belongs to another tenant"))),
            session if session.record.purpose.audience != Audience::Tenant => Err(not_found(id)),
            session => Ok(session),
        }
    }

    /// A page that fits in `budget` bytes.
    pub async fn list(
        &self,
        mut filter: SessionFilter,
        cursor: Option<&str>,
        limit: u32,
        budget: usize,
    ) -> Result<owner::Sessions> {
        filter.cursor = cursor.map(str::parse).transpose()?;
        let daemon = self.services.started_at;
        let rows = self
            .services
            .store
            .read(move |db| db.session_views(daemon, &filter, limit + 1))
            .await?;
        let (keys, mut sessions): (Vec<_>, Vec<_>) = rows.into_iter().unzip();
        sessions.truncate(limit as usize);
        let mut asking = self.approvals.sessions();
        asking.extend(self.forms.sessions());
        for view in &mut sessions {
            let id = &view.descriptor.session_id;
            (view.waiting, view.background_tasks) = (asking.contains(id), self.quotas.tasks_of(id));
            let policy = self.services.tenants.get(&view.tenant).policy();
            (view.descriptor.conversation_id).take_if(|_| !policy.allows(Permission::Adopt));
        }
        fit::keep_fitting(&mut sessions, budget);
        let last = keys[..sessions.len()]
            .last()
            .filter(|_| sessions.len() < keys.len());
        Ok(owner::Sessions {
            sessions,
            next_cursor: last.map(|key| key.to_string()),
        })
    }

    pub fn running(&self) -> Vec<RunningTurn> {
        self.quotas.running()
    }

    /// The tenant's `max_running_turns`, then the device's.
    pub fn turn_quotas(&self, tenant: &Tenant) -> [Quota; 2] {
        let used = self.quotas.count_running(&tenant.name);
        let device_limit = self.services.config().max_running_turns.get();
        [
            (used.0, tenant.limits().max_running_turns),
            (used.1, device_limit),
        ]
        .map(|(used, limit)| Quota { used, limit })
    }

    /// Changes whenever a turn or a session gives its share of a quota back.
    pub fn freed(&self) -> watch::Receiver<()> {
        self.quotas.freed.subscribe()
    }

    /// Takes over the keepers, documents and forms of an earlier daemon. No session runs before.
    async fn adopt(&self) {
        let _swept = self.services.swept.clone().drop_guard();
        self.services.launcher.adopt().await;
        if let Err(error) = directives::resume(self).await {
            tracing::error!(%error, "cannot take up the documents and forms");
        }
    }

    /// Goes on with the turns whose agents are still there, fails the other dispatched ones, and
    /// sets the accepted ones going.
    pub async fn recover(&self) -> Result<()> {
        let _recovered = self.recovered.clone().drop_guard();
        self.adopt().await;
        let Services {
            store, launcher, ..
        } = &*self.services;
        let mut ids = BTreeSet::from_iter(store.read(|db| db.unfinished_sessions()).await?);
        ids.extend(launcher.unclaimed().into_iter().map(SessionId::from));
        let each =
            ids.iter().map(
                async |id| match async { self.get(id).await?.recover().await }.await {
                    Err(error) if error.code == Code::SessionNotFound => launcher.end(id).await,
                    Err(error) => {
                        tracing::warn!(session = %id, %error, "cannot recover the session yet")
                    }
                    Ok(()) => {}
                },
            );
        futures_util::future::join_all(each).await;
        Ok(())
    }

    /// Listens again to the conversations that went on without us.
    pub async fn reattach(&self) -> Result<()> {
        let in_use = self.services.store.read(|db| db.agents_in_use()).await?;
        let each = in_use.into_iter().map(|agent| self.reattach_to(agent));
        futures_util::future::try_join_all(each).await.map(drop)
    }

    /// At boot, the service behind an agent may come up well after us.
    async fn reattach_to(&self, id: AgentId) -> Result<()> {
        let Services { store, agents, .. } = &*self.services;
        let mut pauses = Backoff::new(Duration::from_secs(5), LONGEST_WAIT_FOR_AGENT);
        let agent = loop {
            match agents.get(&id).await {
                Ok(agent) => break agent,
                Err(_) => tokio::time::sleep(pauses.next()).await,
            }
        };
        if agent.traits.outlives_daemon {
            for session in store.read(move |db| db.open_sessions_of(&id)).await? {
                self.get(&session).await?.attach().await?;
            }
        }
        Ok(())
    }

    /// After `Services::shutdown`, returns when every session has ended its turn and its agent.
    pub async fn drained(&self) {
        self.tasks.close();
        self.tasks.wait().await;
    }

    fn handle(&self, record: SessionRecord) -> Session {
        Session {
            id: record.id.clone(),
            log: record.log,
            tenant: self.services.tenants.get(&record.tenant),
            record: Arc::new(record),
            sessions: self.clone(),
        }
    }
}

fn not_found(id: &SessionId) -> Error {
    Code::SessionNotFound.because(format!("there is no session {id}"))
}
