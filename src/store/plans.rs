//! Plan-then-execute runs. A run's key is that of its log, and its state is the caller's to shape.

use rusqlite::{Row, params};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::{Db, Json, LogId, LogKind, Tx, Word, text_column};
use crate::protocol::plan::{PlanRunId, StepReport, StepStatus};
use crate::protocol::session::Descriptor;
use crate::protocol::{AgentId, Result, SessionId, TenantName, Time};

text_column!(PlanRunId);

const SELECT: &str =
    "SELECT key, id, session, agent, model, project, created_at, updated_at, state FROM plan_runs";

pub struct PlanRunRow<S> {
    pub log: LogId,
    pub id: PlanRunId,
    pub session: SessionId,
    pub agent: AgentId,
    pub model: String,
    pub project: String,
    pub created_at: Time,
    pub updated_at: Time,
    pub state: S,
}

fn plan_run<S: DeserializeOwned>(row: &Row) -> rusqlite::Result<PlanRunRow<S>> {
    Ok(PlanRunRow {
        log: row.get(0)?,
        id: row.get(1)?,
        session: row.get(2)?,
        agent: row.get(3)?,
        model: row.get(4)?,
        project: row.get(5)?,
        created_at: row.get(6)?,
        updated_at: row.get(7)?,
        state: row.get::<_, Json<S>>(8)?.0,
    })
}

impl Db<'_> {
    pub fn plan_run<S: DeserializeOwned>(&self, id: &PlanRunId) -> Result<Option<PlanRunRow<S>>> {
        self.one(&format!("{SELECT} WHERE id = ?1"), [id], plan_run)
    }

    /// Newest first.
    pub fn plan_runs<S: DeserializeOwned>(
        &self,
        before: i64,
        limit: u32,
    ) -> Result<Vec<PlanRunRow<S>>> {
        let sql = format!("{SELECT} WHERE key < ?1 ORDER BY key DESC LIMIT ?2");
        self.all(&sql, params![before, limit], plan_run)
    }

    pub fn open_plan_runs<S: DeserializeOwned>(&self) -> Result<Vec<PlanRunRow<S>>> {
        let sql = format!("{SELECT} WHERE key IN (SELECT run FROM open_plan_runs)");
        self.all(&sql, [], plan_run)
    }

    pub fn serves_plan_run(&self, session: &SessionId) -> Result<bool> {
        Ok(self.number("SELECT 1 FROM plan_runs WHERE session = ?1", [session])? != 0)
    }

    pub fn relayed_upto(&self, run: LogId) -> Result<i64> {
        self.number(
            "SELECT relayed_upto FROM open_plan_runs WHERE run = ?1",
            [run],
        )
    }

    pub fn plan_steps(&self, run: LogId) -> Result<Vec<StepReport>> {
        let step = |row: &Row| {
            let (Word(status), outcome) = (row.get(2)?, row.get(3)?);
            let (result, error) = match status {
                StepStatus::Completed => (outcome, None),
                _ => (None, outcome),
            };
            Ok(StepReport {
                index: row.get(0)?,
                description: row.get(1)?,
                status,
                result,
                error,
            })
        };
        self.all(
            "SELECT step_index, description, status, outcome FROM plan_steps WHERE run = ?1 ORDER BY key",
            [run],
            step,
        )
    }
}

impl Tx<'_> {
    pub fn add_plan_run<S: Serialize>(
        &self,
        id: PlanRunId,
        session: &Descriptor,
        state: S,
    ) -> Result<PlanRunRow<S>> {
        let now = session.created_at;
        let log = self.create_log(&TenantName::local(), LogKind::Plan, &id, false)?;
        let Descriptor {
            session_id,
            agent,
            model,
            project,
            ..
        } = session.clone();
        self.run(
            "INSERT INTO plan_runs (key, id, session, agent, model, project, created_at, updated_at, state)
             VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?7, ?8)",
            params![log, id, session_id, agent, model, project, now, Json(&state)],
        )?;
        self.run("INSERT INTO open_plan_runs (run) VALUES (?1)", [log])?;
        Ok(PlanRunRow {
            log,
            id,
            session: session_id,
            agent,
            model,
            project,
            created_at: now,
            updated_at: now,
            state,
        })
    }

    pub fn save_plan_run(&self, run: LogId, state: &impl Serialize) -> Result<()> {
        self.run(
            "UPDATE plan_runs SET state = ?2, updated_at = ?3 WHERE key = ?1",
            params![run, Json(state), Time::now()],
        )
        .map(drop)
    }

    /// False if the run has ended, after which its log takes no more.
    pub fn set_relayed_upto(&self, run: LogId, pos: i64) -> Result<bool> {
        let changed = self.run(
            "UPDATE open_plan_runs SET relayed_upto = ?2
             WHERE run = ?1 AND (SELECT closed_at IS NULL FROM logs WHERE id = ?1)",
            params![run, pos],
        )?;
        Ok(changed > 0)
    }

    /// The run and its session have both ended.
    pub fn settle_plan_run(&self, run: LogId) -> Result<()> {
        self.run("DELETE FROM open_plan_runs WHERE run = ?1", [run])
            .map(drop)
    }

    pub fn start_plan_step(&self, run: LogId, index: u32, description: &str) -> Result<()> {
        self.run(
            "INSERT INTO plan_steps (run, step_index, description) VALUES (?1, ?2, ?3)",
            params![run, index, description],
        )
        .map(drop)
    }

    pub fn end_plan_step(
        &self,
        run: LogId,
        status: StepStatus,
        outcome: Option<&str>,
    ) -> Result<()> {
        self.run(
            "UPDATE plan_steps SET status = ?2, outcome = ?3
             WHERE key = (SELECT max(key) FROM plan_steps WHERE run = ?1)",
            params![run, Word(status), outcome],
        )
        .map(drop)
    }
}
