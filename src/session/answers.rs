//! Verdicts and form replies that come as requests. Each is confirmed only once it is stored.

use std::sync::Arc;

use super::Sessions;
use crate::protocol::hook::{ResolveParams, Verdict};
use crate::protocol::interaction::Reply;
use crate::protocol::rule::Always;
use crate::protocol::{HookId, Result, SessionId};
use crate::tenant::Tenant;

impl Sessions {
    /// The owner's verdict. This and the next two say whether the answer counted.
    pub async fn decide(
        &self,
        hook: HookId,
        verdict: Verdict,
        always: Option<Always>,
    ) -> Result<bool> {
        // The rules come first, since the agent's next call may follow at once.
        let mut rules = Vec::new();
        if let Some(reach) = always {
            self.recovered.cancelled().await;
            let Some(call) = self.approvals.get(&hook) else {
                return Ok(false);
            };
            rules = self.grant(&call, reach).await?;
        }
        let counted =
            self.settle(move |own| Some(own.approvals.decide(&hook, &verdict)?.session_id));
        if counted.await {
            return Ok(true);
        }
        if !rules.is_empty() {
            self.revoke_rules(rules).await?;
        }
        Ok(false)
    }

    pub fn resolve(
        &self,
        tenant: Arc<Tenant>,
        params: ResolveParams,
    ) -> impl Future<Output = bool> + use<> {
        self.settle(move |own| Some(own.approvals.resolve(&tenant, &params)?.session_id))
    }

    /// With no `tenant`, the reply is the owner's.
    pub fn answer_form(
        &self,
        tenant: Option<Arc<Tenant>>,
        id: String,
        reply: Reply,
    ) -> impl Future<Output = bool> + use<> {
        self.settle(move |own| {
            let form = own.forms.answer(tenant.as_deref(), &id, &reply)?;
            Some(form.session_id.into())
        })
    }

    /// Answers at once, so that the first answer wins. One that comes just after a restart may have
    /// to wait until its question is open again.
    fn settle<F>(&self, answer: F) -> impl Future<Output = bool> + use<F>
    where
        F: Fn(&Self) -> Option<SessionId>,
    {
        let (own, mut asker) = (self.clone(), answer(self));
        async move {
            if asker.is_none() {
                own.recovered.cancelled().await;
                asker = answer(&own);
            }
            let Some(asker) = asker else { return false };
            // A review names no session. On a full disk the answer waits in memory, and still counts.
            if let Ok(session) = own.get(&asker).await {
                let _ = session.store_answers().await;
            }
            true
        }
    }
}
