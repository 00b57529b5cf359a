//! `env.*`: a tenant's variables for its agents, sealed with ChaCha20-Poly1305 before they are stored.

use std::collections::BTreeMap;
use std::path::PathBuf;

use ring::aead::{Aad, CHACHA20_POLY1305, LessSafeKey, NONCE_LEN, Nonce, UnboundKey};
use ring::rand::SystemRandom;
use secrecy::ExposeSecret;

use crate::config::policy::Permission;
use crate::protocol::env::{
    DeleteParams, DeleteResponse, ListParams, ListResponse, Scope, SetParams, SetResponse, Variable,
};
use crate::protocol::params::check_id;
use crate::protocol::{AgentId, Error, Result, Time, fit};
use crate::store::{Receipt, VariableKey, VariableRow};
use crate::workspace::limits::{MAX_WORD_BYTES, check_variables};
use crate::workspace::{Caller, Workdir, Workspace};

const MASK: &str = "****";
/// A shorter value would be given away by its last characters.
const HINT_FROM_CHARS: usize = 16;
const HINT_CHARS: usize = 4;

impl Workspace {
    pub async fn set_variable(
        &self,
        caller: &Caller,
        params: SetParams,
        receipt: Receipt,
    ) -> Result<SetResponse> {
        let value = params.value.expose_secret();
        if value.len() > MAX_WORD_BYTES || value.contains('\0') {
            return Err(Error::invalid(format!(
                "value must be at most {MAX_WORD_BYTES} bytes, without NUL"
            )));
        }
        let target = DeleteParams {
            scope: params.scope,
            project_id: params.project_id,
            agent: params.agent,
            skill_name: params.skill_name,
            name: params.name,
        };
        let (key, project) = self.variable_key(caller, target).await?;
        caller.policy().check_variable(&key.name)?;
        let row = VariableRow {
            sealed: Vault::of(self)?.seal(&key, value)?,
            key,
            project,
            updated_at: Time::now(),
        };
        let variable = describe(row.clone(), Some(mask(value)), true);
        let (response, tenant) = (SetResponse { variable }, caller.tenant.clone());
        self.store
            .write(move |tx| {
                let before = tx.variable_use(&tenant)?;
                tx.set_variable(&tenant, &row)?;
                check_variables(&before, &tx.variable_use(&tenant)?)?;
                receipt.save(tx, &response)?;
                Ok(response)
            })
            .await
    }

    pub async fn delete_variable(
        &self,
        caller: &Caller,
        params: DeleteParams,
        receipt: Receipt,
    ) -> Result<DeleteResponse> {
        let (key, _) = self.variable_key(caller, params).await?;
        let tenant = caller.tenant.clone();
        self.store
            .write(move |tx| {
                tx.delete_variable(&tenant, &key)?;
                let response = DeleteResponse {
                    deleted: true,
                    name: key.name,
                };
                receipt.save(tx, &response)?;
                Ok(response)
            })
            .await
    }

    pub async fn variables(&self, caller: &Caller, params: ListParams) -> Result<ListResponse> {
        if params.reveal {
            caller
                .policy()
                .require(Permission::EnvReveal, "revealing variables")?;
        }
        let project_dir = match &params.project_id {
            Some(project) => Some(self.find_project(caller, project).await?.0),
            None => None,
        };
        let rows = self.variable_rows(caller, project_dir.clone()).await?;
        let matches = |key: &VariableKey| {
            params.scope.is_none_or(|scope| scope == key.scope)
                && project_dir
                    .as_ref()
                    .is_none_or(|dir| *dir == key.project_dir)
                && params
                    .agent
                    .as_ref()
                    .is_none_or(|agent| **agent == key.agent)
                && params
                    .skill_name
                    .as_ref()
                    .is_none_or(|skill| *skill == key.skill)
        };
        let vault = Vault::of(self)?;
        let variables = rows.into_iter().filter(|row| matches(&row.key)).map(|row| {
            let value = vault.open(&row).ok();
            let shown = value.map(|value| if params.reveal { value } else { mask(&value) });
            describe(row, shown, !params.reveal)
        });
        let mut variables = variables.collect();
        let truncated = fit::keep_fitting(&mut variables, caller.payload_bytes);
        Ok(ListResponse {
            variables,
            truncated,
        })
    }

    /// What a turn's agent gets: global entries, then the project's, then those of each named skill.
    pub async fn variables_for_turn(
        &self,
        caller: &Caller,
        agent: &AgentId,
        workdir: &Workdir,
        skills: &[&str],
    ) -> Result<BTreeMap<String, String>> {
        let mut rows = self
            .variable_rows(caller, Some(workdir.project_dir.clone()))
            .await?;
        let rank = |key: &VariableKey| skills.iter().position(|skill| *skill == key.skill);
        let policy = caller.policy();
        rows.retain(|VariableRow { key, .. }| {
            (key.agent.is_empty() || key.agent == **agent)
            && (key.scope != Scope::Skill || rank(key).is_some())
            // The policy may have been looser when the variable was set.
            && policy.check_variable(&key.name).is_ok()
        });
        rows.sort_by_key(|row| (row.key.scope, rank(&row.key)));
        let vault = Vault::of(self)?;
        let open = |row: VariableRow| vault.open(&row).map(|value| (row.key.name, value));
        rows.into_iter().map(open).collect()
    }

    async fn variable_rows(
        &self,
        caller: &Caller,
        project: Option<PathBuf>,
    ) -> Result<Vec<VariableRow>> {
        let tenant = caller.tenant.clone();
        self.store
            .read(move |db| db.variables(&tenant, project.as_deref()))
            .await
    }

    /// The key, and what replies call its project. An `agent` narrows an entry of any scope.
    async fn variable_key(
        &self,
        caller: &Caller,
        target: DeleteParams,
    ) -> Result<(VariableKey, String)> {
        let DeleteParams { scope, name, .. } = target;
        let is_word = name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
        if !is_word || !name.starts_with(|first: char| !first.is_ascii_digit()) {
            return Err(Error::invalid("name must match [A-Za-z_][A-Za-z0-9_]*"));
        }
        let project = target
            .project_id
            .filter(|_| scope != Scope::Global)
            .unwrap_or_default();
        let agent = target.agent.as_deref().unwrap_or_default().to_owned();
        let skill = target
            .skill_name
            .filter(|_| scope == Scope::Skill)
            .unwrap_or_default();
        for (field, text) in [("name", &name), ("agent", &agent), ("skillName", &skill)] {
            check_id(field, text)?;
        }
        if scope == Scope::Skill && (agent.is_empty() || skill.is_empty()) {
            return Err(Error::invalid(
                "the scope skill needs projectId, agent and skillName",
            ));
        }
        let (project_dir, row) = match scope {
            Scope::Global => (PathBuf::new(), None),
            _ => self.find_project(caller, &project).await?,
        };
        let project = row.map_or_else(
            || project_dir.display().to_string(),
            |row| row.id.to_string(),
        );
        let key = VariableKey {
            scope,
            project_dir,
            agent,
            skill,
            name,
        };
        Ok((key, project))
    }
}

fn describe(row: VariableRow, value: Option<String>, redacted: bool) -> Variable {
    let given = |text: String| Some(text).filter(|text| !text.is_empty());
    Variable {
        scope: row.key.scope,
        project_id: given(row.project),
        agent: given(row.key.agent).map(AgentId::from),
        skill_name: given(row.key.skill),
        name: row.key.name,
        value,
        redacted,
        updated_at: row.updated_at,
    }
}

fn mask(value: &str) -> String {
    let length = value.chars().count();
    let hidden = if length < HINT_FROM_CHARS {
        length
    } else {
        length - HINT_CHARS
    };
    MASK.chars().chain(value.chars().skip(hidden)).collect()
}

/// Encrypts values. Each is bound to its key, so that one moved to another row does not open.
struct Vault(LessSafeKey);

impl Vault {
    fn of(workspace: &Workspace) -> Result<Self> {
        let key = UnboundKey::new(&CHACHA20_POLY1305, &workspace.variables_key);
        Ok(Self(LessSafeKey::new(key.map_err(Error::internal)?)))
    }

    fn seal(&self, key: &VariableKey, value: &str) -> Result<Vec<u8>> {
        let nonce = ring::rand::generate(&SystemRandom::new()).map_err(Error::internal)?;
        let nonce: [u8; NONCE_LEN] = nonce.expose();
        let (mut sealed, bound) = (
            value.as_bytes().to_vec(),
            Aad::from(serde_json::to_vec(key)?),
        );
        self.0
            .seal_in_place_append_tag(Nonce::assume_unique_for_key(nonce), bound, &mut sealed)
            .map_err(Error::internal)?;
        Ok([&nonce[..], &sealed].concat())
    }

    fn open(&self, row: &VariableRow) -> Result<String> {
        let bound = Aad::from(serde_json::to_vec(&row.key)?);
        let opened = row.sealed.split_first_chunk().and_then(|(nonce, sealed)| {
            let (nonce, mut sealed) = (Nonce::assume_unique_for_key(*nonce), sealed.to_vec());
            let value = self.0.open_in_place(nonce, bound, &mut sealed).ok()?;
            String::from_utf8(value.to_vec()).ok()
        });
        opened.ok_or_else(|| {
            Error::internal(format!(
                "the variable {} does not decrypt with the device's key: set it again, or delete it",
                row.key.name
            ))
        })
    }
}
