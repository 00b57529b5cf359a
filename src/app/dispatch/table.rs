//! Maps a method's name to its typed handler.

use std::collections::HashMap;

use futures_util::future::BoxFuture;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::{Call, Response};
use crate::protocol::shape::Described;
#[cfg(test)]
use crate::protocol::shape::Shape;
use crate::protocol::{Result, params};

/// What a method changes, which decides how a `clientRequestId` protects it.
#[derive(Clone, Copy, PartialEq)]
pub enum Effect {
    /// Nothing.
    Read,
    /// The database. The handler saves its receipt in the same transaction.
    Stored,
    /// Something outside the database. The intent is stored first, and the result afterwards.
    External,
    /// Something that is safe to do again.
    Repeatable,
}

type Handler = dyn Fn(Call, Value) -> Result<BoxFuture<'static, Response>> + Send + Sync;

pub struct Method {
    pub name: &'static str,
    pub effect: Effect,
    pub handler: Box<Handler>,
    #[cfg(test)]
    pub params: Shape,
    #[cfg(test)]
    pub result: Shape,
}

#[derive(Default)]
pub struct Table(HashMap<&'static str, Method>);

impl Table {
    /// `handler` is called as the request arrives, even for a repeat. Its future runs only once.
    pub fn add<Params, Work, Answer>(
        &mut self,
        name: &'static str,
        effect: Effect,
        handler: impl Fn(Call, Params) -> Work + Send + Sync + 'static,
    ) where
        Params: DeserializeOwned + Described,
        Work: Future<Output = Result<Answer>> + Send + 'static,
        Answer: Serialize + Described,
    {
        let handler: Box<Handler> = Box::new(move |call, params| {
            let work = handler(call, params::decode(params)?);
            Ok(Box::pin(async {
                Ok(serde_json::value::to_raw_value(&work.await?)?)
            }))
        });
        self.0.insert(
            name,
            Method {
                name,
                effect,
                handler,
                #[cfg(test)]
                params: schemars::SchemaGenerator::subschema_for::<Params>,
                #[cfg(test)]
                result: schemars::SchemaGenerator::subschema_for::<Answer>,
            },
        );
    }

    pub fn get(&self, name: &str) -> Option<&Method> {
        self.0.get(name)
    }

    #[cfg(test)]
    pub fn methods(&self) -> impl Iterator<Item = &Method> {
        self.0.values()
    }
}
