//! Workflows, the state of their nodes, and their artifacts.

use rusqlite::{Row, params};

use super::{Db, Entry, Json, LogId, Tx, Word, text_column};
use crate::protocol::workflow::{
    Artifact, Definition, Descriptor, Ending, Event, ListParams, NodeState, PastReview, Status,
    WorkflowId,
};
use crate::protocol::{Error, Result, TenantName, Time};

text_column!(WorkflowId);

#[derive(Clone)]
pub struct WorkflowRow {
    pub log: LogId,
    pub id: WorkflowId,
    pub tenant: TenantName,
    pub status: Status,
    pub created_at: Time,
}

impl WorkflowRow {
    fn read(row: &Row) -> rusqlite::Result<Self> {
        Ok(Self {
            log: row.get(0)?,
            id: row.get(1)?,
            tenant: row.get(2)?,
            status: row.get::<_, Word<_>>(3)?.0,
            created_at: row.get(4)?,
        })
    }
}

fn gone() -> Error {
    Error::internal("the workflow is gone")
}

/// A `viewer` is a tenant, or none for the device's owner, who sees everything.
impl Db<'_> {
    pub fn workflow(
        &self,
        viewer: Option<&TenantName>,
        id: &WorkflowId,
    ) -> Result<Option<WorkflowRow>> {
        self.one(
            "SELECT log, id, tenant, status, created_at FROM workflows
             WHERE id = ?2 AND (?1 IS NULL OR tenant = ?1 AND visible)",
            params![viewer, id],
            WorkflowRow::read,
        )
    }

    /// Newest first.
    pub fn workflows(
        &self,
        viewer: Option<&TenantName>,
        filter: &ListParams,
        before: LogId,
        limit: u32,
    ) -> Result<Vec<WorkflowRow>> {
        let ListParams {
            status,
            project_id,
            since,
            until,
            ..
        } = filter;
        self.all(
            "SELECT log, id, tenant, status, created_at FROM workflows
             WHERE log < ?2 AND (?1 IS NULL OR tenant = ?1 AND visible)
               AND (?3 IS NULL OR status = ?3) AND (?4 IS NULL OR project = ?4)
               AND (?5 IS NULL OR created_at >= ?5) AND (?6 IS NULL OR created_at < ?6)
             ORDER BY log DESC LIMIT ?7",
            params![
                viewer,
                before,
                status.map(Word),
                project_id,
                since,
                until,
                limit
            ],
            WorkflowRow::read,
        )
    }

    pub fn running_workflows(&self) -> Result<Vec<WorkflowRow>> {
        self.all(
            "SELECT log, id, tenant, status, created_at FROM workflows WHERE status = 'running'",
            [],
            WorkflowRow::read,
        )
    }

    pub fn past_reviews(&self, log: LogId) -> Result<Vec<PastReview>> {
        let sql = "SELECT json_set(body -> 'payload', '$.at', body ->> 'timestamp') FROM events
                   WHERE log = ?1 AND kind = 'human_review.resolved'
                     AND body -> '$.payload.approved' IS NOT NULL ORDER BY pos";
        self.all(sql, [log], Json::first)
    }

    pub fn describe_workflow(&self, log: LogId) -> Result<Descriptor> {
        let nodes = self.workflow_nodes(log)?;
        let read = |row: &Row| {
            let Word::<Status>(status) = row.get(1)?;
            Ok(Descriptor {
                workflow_id: row.get(0)?,
                status,
                project: row.get(2)?,
                mode: row.get::<_, Word<_>>(3)?.0,
                nodes,
                created_at: row.get(4)?,
                updated_at: row.get(5)?,
                completed_at: row.get(6)?,
                error: row.get(7)?,
                final_text: row.get(8)?,
                resumable: status.is_resumable(),
            })
        };
        let sql = "SELECT id, status, project, mode, created_at, updated_at, completed_at, error,
                          final_text FROM workflows WHERE log = ?1";
        self.one(sql, [log], read)?.ok_or_else(gone)
    }

    pub fn workflow_definition(&self, log: LogId) -> Result<Definition> {
        let sql = "SELECT definition FROM workflow_definitions WHERE log = ?1";
        let definition = self.one(sql, [log], Json::first)?;
        definition.ok_or_else(gone)
    }

    /// In the order of the plan.
    pub fn workflow_nodes(&self, log: LogId) -> Result<Vec<NodeState>> {
        let sql = "SELECT state FROM workflow_nodes WHERE log = ?1 ORDER BY place";
        self.all(sql, [log], Json::first)
    }

    pub fn workflow_node(&self, log: LogId, index: usize) -> Result<NodeState> {
        let sql = "SELECT state FROM workflow_nodes WHERE log = ?1 AND place = ?2";
        let node = self.one(sql, params![log, index as i64], Json::first)?;
        node.ok_or_else(gone)
    }

    /// Oldest first.
    pub fn artifacts(&self, log: LogId) -> Result<Vec<Artifact>> {
        let sql = "SELECT artifact FROM workflow_artifacts WHERE log = ?1 ORDER BY key";
        self.all(sql, [log], Json::first)
    }
}

impl Tx<'_> {
    /// `begin_attempt` must follow.
    pub fn add_workflow(
        &self,
        row: &WorkflowRow,
        definition: &Definition,
        visible: bool,
    ) -> Result<()> {
        let WorkflowRow {
            log,
            id,
            tenant,
            status,
            created_at,
        } = row;
        let (project, mode) = (&definition.location.project, Word(definition.plan.mode()));
        self.run(
            "INSERT INTO workflows (log, id, tenant, visible, project, mode, status, created_at, updated_at)
             VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?8)",
            params![log, id, tenant, visible, project, mode, Word(status), created_at],
        )?;
        Ok(())
    }

    /// The `opening` events enter the log ahead of the next ones that are added.
    pub fn begin_attempt(
        &self,
        log: LogId,
        definition: &Definition,
        nodes: &[NodeState],
        opening: [Event; 2],
    ) -> Result<()> {
        self.run(
            "UPDATE workflows SET status = 'running', opening = ?2, completed_at = NULL,
                                  error = NULL, final_text = NULL WHERE log = ?1",
            params![log, Json(opening.map(|event| event.json))],
        )?;
        self.run(
            "INSERT OR REPLACE INTO workflow_definitions (log, definition) VALUES (?1, ?2)",
            params![log, Json(definition)],
        )?;
        for (index, node) in nodes.iter().enumerate() {
            self.save_node(log, index, node)?;
        }
        self.reopen_log(log)
    }

    pub fn end_attempt(&self, log: LogId, ending: &Ending, now: Time) -> Result<()> {
        self.run(
            "UPDATE workflows SET status = ?2, completed_at = ?3, error = ?4, final_text = ?5
             WHERE log = ?1",
            params![
                log,
                Word(ending.status),
                now,
                ending.error,
                ending.final_text
            ],
        )?;
        self.delete_work_state(log)?;
        self.close_log(log)
    }

    pub fn save_node(&self, log: LogId, index: usize, node: &NodeState) -> Result<()> {
        self.run(
            "INSERT OR REPLACE INTO workflow_nodes (log, place, state) VALUES (?1, ?2, ?3)",
            params![log, index as i64, Json(node)],
        )?;
        Ok(())
    }

    pub fn add_workflow_events(&self, log: LogId, events: &[Event]) -> Result<()> {
        let sql = "SELECT opening FROM workflows WHERE log = ?1 AND opening IS NOT NULL";
        let opening: Vec<String> = self.one(sql, [log], Json::first)?.unwrap_or_default();
        if opening.is_empty() && events.is_empty() {
            return Ok(());
        }
        self.run(
            "UPDATE workflows SET opening = NULL, updated_at = ?2 WHERE log = ?1",
            params![log, Time::now()],
        )?;
        let opening = opening
            .into_iter()
            .map(|json| Entry::sent("workflow.status", json));
        let events = events
            .iter()
            .map(|event| Entry::sent(event.kind, event.json.clone()));
        self.append(log, opening.chain(events)).map(drop)
    }

    pub fn add_artifact(&self, log: LogId, artifact: &Artifact) -> Result<()> {
        self.run(
            "INSERT INTO workflow_artifacts (log, artifact) VALUES (?1, ?2)",
            params![log, Json(artifact)],
        )?;
        Ok(())
    }
}
