//! `clientRequestId`: a repeated request gets the first one's result, and has no second effect.

use ring::hmac;
use serde_json::Value;
use serde_json::value::RawValue;

use super::{App, Call, Effect, Method, Response, limits};
use crate::protocol::{Code, Error, Result, params};
use crate::store::{Holding, Receipt, RequestKey, RequestState};

pub struct Once {
    key: RequestKey,
    /// Keyed, because params can hold secrets that a plain hash would let someone guess.
    digest: Vec<u8>,
    effect: Effect,
    receipt: Receipt,
}

impl Once {
    /// Takes the id out of `params`, and ties the call's receipt to it.
    pub fn of(method: &Method, call: &mut Call, params: &mut Value) -> Result<Option<Self>> {
        let id = match params
            .as_object_mut()
            .and_then(|members| members.remove("clientRequestId"))
        {
            Some(Value::String(id)) if method.effect != Effect::Read && !id.is_empty() => id,
            Some(Value::String(_)) | None => return Ok(None),
            Some(_) => {
                return Err(Error::invalid(
                    "invalid params: clientRequestId: expected a string",
                ));
            }
        };
        params::check_id("clientRequestId", &id)?;
        let digest = hmac::sign(&call.app.requests.digest_key, params.to_string().as_bytes())
            .as_ref()
            .to_vec();
        let key = RequestKey {
            tenant: call.tenant.name.clone(),
            method: method.name,
            id,
        };
        call.receipt = call
            .receipt
            .clone()
            .with_request_id(key.clone(), digest.clone());
        Ok(Some(Self {
            key,
            digest,
            effect: method.effect,
            receipt: call.receipt.clone(),
        }))
    }

    pub async fn run(self, app: &App, work: impl Future<Output = Response>) -> Response {
        let Self {
            key,
            digest,
            effect,
            receipt,
        } = self;
        let store = &app.store;
        let slot = app.requests.by_id.join(key.clone());
        slot.reached().await;
        let wanted = key.clone();
        if let Some(earlier) = store.read(move |db| db.request(&wanted)).await? {
            return repeat(earlier, &digest);
        }
        let is_urgent = limits::is_urgent(key.method);
        if !is_urgent {
            store.check_holding(&key.tenant, &Holding::RECEIPTS).await?;
        }
        if effect == Effect::External {
            let key = key.clone();
            let intent = store.write(move |tx| tx.save_request(&key, &digest, None));
            match intent.await {
                Err(error) if !is_urgent => return Err(error),
                _ => {}
            }
        }
        let outcome = work.await;
        let noted = match outcome.clone() {
            _ if receipt.is_saved() => Ok(()),
            Ok(result) => store.write(move |tx| receipt.save(tx, &result)).await,
            Err(_) if effect == Effect::External => {
                store.write(move |tx| tx.forget_request(&key)).await
            }
            Err(_) => Ok(()),
        };
        if let Err(error) = noted {
            tracing::warn!(%error, "a request's outcome could not be kept for its repeats");
        }
        outcome
    }
}

fn repeat(earlier: RequestState, digest: &[u8]) -> Response {
    if earlier.digest != digest {
        return Err(
            Code::DuplicateRequest.because("this clientRequestId has been used with other params")
        );
    }
    let result = earlier.result.ok_or_else(|| {
        Error::internal(
            "the daemon stopped while it ran this request, so its outcome is unknown: \
             check, and use a new clientRequestId to try again",
        )
    })?;
    Ok(RawValue::from_string(result)?)
}
