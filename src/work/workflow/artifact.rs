//! References to the files that a workflow made.

use std::path::Path;

use super::{Workflows, find};
use crate::protocol::file::StatParams;
use crate::protocol::workflow::{
    Artifact, ArtifactId, ArtifactParams, ArtifactResponse, ArtifactsResponse, Definition, Event,
    Happening, WorkflowId,
};
use crate::protocol::{Error, Result, fit};
use crate::store::{Db, Receipt, Tx};
use crate::tenant::Tenant;

impl Workflows {
    pub async fn register_artifact(
        &self,
        tenant: &Tenant,
        given: ArtifactParams,
        receipt: Receipt,
    ) -> Result<ArtifactResponse> {
        let budget = tenant.limits().payload_bytes();
        if given.path.is_empty() {
            return Err(Error::invalid("path must not be empty"));
        }
        if fit::json_len(&given) > budget {
            return Err(Error::invalid(
                "the artifact's record does not fit in a frame",
            ));
        }
        let (name, id) = (tenant.name.clone(), given.workflow_id.clone());
        let look_up = move |db: &Db| {
            let log = find(db, &name, &id)?.log;
            Ok((log, db.workflow_definition(log)?))
        };
        let (log, definition) = self.store().read(look_up).await?;
        let now = self.engine.services.now();
        let artifact = Artifact {
            artifact_id: ArtifactId::mint(),
            size: self.size(tenant, &definition, &given).await,
            given,
            created_at: now,
        };
        let event = Event::new(
            &artifact.given.workflow_id,
            &Happening::Artifact(artifact.clone()),
            now,
            budget,
        )?;
        let response = ArtifactResponse { artifact };
        let register = move |tx: &Tx| {
            tx.add_artifact(log, &response.artifact)?;
            tx.add_workflow_events(log, &[event])?;
            receipt.save(tx, &response)?;
            Ok(response)
        };
        self.store().write(register).await
    }

    /// Only a file inside the project is looked at: the node's project, if it has its own.
    async fn size(
        &self,
        tenant: &Tenant,
        definition: &Definition,
        given: &ArtifactParams,
    ) -> Option<u64> {
        let node = definition
            .plan
            .nodes()
            .find(|node| Some(&node.node_id) == given.node_id.as_ref());
        let own = node.and_then(|node| node.location.project.clone());
        let project_id = own.or_else(|| definition.location.project.clone())?;
        let (workspace, caller) = (&self.engine.services.workspace, tenant.caller());
        let root = workspace
            .workdir(&caller, &project_id, None)
            .await
            .ok()?
            .dir;
        let path = Path::new(&given.path);
        let params = StatParams {
            project_id,
            worktree_id: None,
            path: path.strip_prefix(root).unwrap_or(path).to_str()?.into(),
        };
        let found = workspace.stat_file(&caller, params).await.ok()?;
        Some(found.stat.size_bytes)
    }

    pub async fn artifacts(&self, tenant: &Tenant, id: WorkflowId) -> Result<ArtifactsResponse> {
        let name = tenant.name.clone();
        let read = move |db: &Db| db.artifacts(find(db, &name, &id)?.log);
        let mut artifacts = self.store().read(read).await?;
        let truncated = fit::keep_fitting(&mut artifacts, tenant.limits().payload_bytes());
        Ok(ArtifactsResponse {
            artifacts,
            truncated,
        })
    }
}
