//! Builds a router from routes that say what they are for. A test build also keeps their types,
//! from which `openapi.json` is written, so no route can be left out of it.

#![cfg_attr(
    not(test),
    allow(unused_mut, unused_variables, clippy::extra_unused_type_parameters)
)]

use axum::Router;
use axum::extract::State;
use axum::handler::Handler;
use axum::routing::{MethodFilter, on};
use serde_json::{Map, Value, json};

use super::Api;
use super::extract::{Body, Id};
#[cfg(test)]
use super::signature::{Operation, Signature};
use crate::protocol::shape::Described;

#[cfg(not(test))]
pub trait Signature<Arguments> {}

#[cfg(not(test))]
impl<H, Arguments> Signature<Arguments> for H {}

#[derive(Default)]
pub struct Routes {
    pub router: Router<Api>,
    #[cfg(test)]
    pub operations: Vec<Operation>,
}

/// As in `POST /api/sessions/{id}/undo`.
type Route = &'static str;

impl Routes {
    pub fn add<H, T: 'static>(mut self, route: Route, summary: &'static str, handler: H) -> Self
    where
        H: Handler<T, Api> + Signature<T>,
    {
        let (verb, path) = split(route);
        self.router = self.router.route(path, on(verb, handler));
        #[cfg(test)]
        self.operations.push(H::operation(route, summary));
        self
    }

    /// A route that does one of the owner's actions, with the id in its path as the param `key`.
    pub fn action(
        self,
        route: Route,
        summary: &'static str,
        (name, key): (&'static str, &'static str),
    ) -> Self {
        let act = async move |State(api): State<Api>, Id(id): Id<String>| {
            api.act(name, json!({key: id})).await
        };
        self.add(route, summary, act).doing(name)
    }

    /// The same, with the other params in the body.
    pub fn action_with_body(
        self,
        route: Route,
        summary: &'static str,
        (name, key): (&'static str, &'static str),
    ) -> Self {
        let act = async move |State(api): State<Api>,
                              Id(id): Id<String>,
                              Body(mut params): Body<Map<String, Value>>| {
            params.insert(key.into(), id.into());
            api.act(name, params.into()).await
        };
        let mut routes = self.add(route, summary, act).doing(name);
        #[cfg(test)]
        routes.amend(|it| it.key = Some(key));
        routes
    }

    // These say of the last route what its handler's types do not.

    /// Its untyped body and reply are the params and result of this action of the owner's.
    pub fn doing(mut self, action: &'static str) -> Self {
        #[cfg(test)]
        self.amend(|it| it.action = Some(action));
        self
    }

    /// Its body, if it is given one.
    pub fn may_take<T: Described>(mut self) -> Self {
        #[cfg(test)]
        self.amend(Operation::may_take::<T>);
        self
    }

    pub fn gives<T: Described>(mut self) -> Self {
        #[cfg(test)]
        self.amend(Operation::gives::<T>);
        self
    }

    /// An event of its stream. With no name, each variant of `T` is the event of its own name.
    pub fn sends<T: Described>(mut self, name: impl Into<Option<&'static str>>) -> Self {
        #[cfg(test)]
        self.amend(|it| it.sends::<T>(name.into()));
        self
    }

    #[cfg(test)]
    fn amend(&mut self, change: impl FnOnce(&mut Operation)) {
        change(self.operations.last_mut().unwrap());
    }
}

fn split(route: Route) -> (MethodFilter, &'static str) {
    match route.split_once(' ') {
        Some(("GET", path)) => (MethodFilter::GET, path),
        Some(("POST", path)) => (MethodFilter::POST, path),
        Some(("DELETE", path)) => (MethodFilter::DELETE, path),
        _ => unreachable!("{route} names no verb"),
    }
}
