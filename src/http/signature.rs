//! Reads what a route takes and gives from the types of its handler.

use axum::Json;
use axum::extract::State;
use axum::http::{HeaderName, Uri};
use axum::response::{NoContent, Response};
use schemars::{JsonSchema, SchemaGenerator};
use serde_json::Value;

use super::Api;
use super::error::{Created, Result};
use super::extract::{Body, Id, Query, RawBody};
use super::sse::{After, Failed, Resume, Subscriber};
use crate::protocol::shape::Shape;

#[derive(Default)]
pub struct Operation {
    /// Its verb and path.
    pub route: &'static str,
    pub summary: &'static str,
    pub id: Option<Shape>,
    pub queries: Vec<Shape>,
    pub resumes: bool,
    pub body: Option<Shape>,
    pub body_is_optional: bool,
    pub status: u16,
    pub content: Content,
    /// The owner's action that it does, and the param of that which its path gives.
    pub action: Option<&'static str>,
    pub key: Option<&'static str>,
}

#[derive(Default)]
pub enum Content {
    #[default]
    Nothing,
    Metrics,
    Json(Shape),
    Events(Vec<(Option<&'static str>, Shape)>),
}

fn shape<T: JsonSchema>() -> Shape {
    SchemaGenerator::subschema_for::<T>
}

impl Operation {
    pub fn may_take<T: JsonSchema>(&mut self) {
        (self.body, self.body_is_optional) = (Some(shape::<T>()), true);
    }

    pub fn gives<T: JsonSchema>(&mut self) {
        self.content = Content::Json(shape::<T>());
    }

    pub fn sends<T: JsonSchema>(&mut self, name: Option<&'static str>) {
        let Content::Events(events) = &mut self.content else {
            panic!("{} is no stream", self.route);
        };
        events.push((name, shape::<T>()));
    }
}

/// A handler's argument, or what it returns.
trait Part {
    fn note(operation: &mut Operation);
}

macro_rules! parts {
    ($($type:ty $(where $param:ident: $bound:path)? => |$operation:pat_param| $note:expr;)*) => {$(
        impl$(<$param: $bound>)? Part for $type {
            fn note($operation: &mut Operation) {
                $note;
            }
        }
    )*};
}

parts! {
    State<Api> => |_| {};
    Uri => |_| {};
    Id<T> where T: JsonSchema => |it| it.id = Some(shape::<T>());
    Query<T> where T: JsonSchema => |it| it.queries.push(shape::<T>());
    Body<T> where T: JsonSchema => |it| it.body = Some(shape::<T>());
    RawBody => |it| it.may_take::<Value>();
    Resume => |it| { it.resumes = true; it.queries.push(shape::<After>()) };
    Subscriber => |it| it.content = Content::Events(vec![(Some("error"), shape::<Failed>())]);

    Result<T> where T: Part => |it| T::note(it);
    Json<T> where T: JsonSchema => |it| it.gives::<T>();
    Created<T> where T: Part => |it| { it.status = 201; T::note(it) };
    NoContent => |it| it.status = 204;
    ([(HeaderName, &'static str); 1], String) => |it| it.content = Content::Metrics;
    Response => |it| assert!(matches!(it.content, Content::Events(_)), "{} is untyped", it.route);
}

/// `Arguments` is as in axum's `Handler`: a marker, then the handler's own.
pub trait Signature<Arguments> {
    fn operation(route: &'static str, summary: &'static str) -> Operation;
}

macro_rules! signature {
    ($($argument:ident)*) => {
        impl<H, Work, Marker, $($argument: Part),*> Signature<(Marker, $($argument,)*)> for H
        where
            H: FnOnce($($argument),*) -> Work,
            Work: Future<Output: Part>,
        {
            fn operation(route: &'static str, summary: &'static str) -> Operation {
                let mut operation = Operation { route, summary, status: 200, ..Default::default() };
                $($argument::note(&mut operation);)*
                Work::Output::note(&mut operation);
                operation
            }
        }
    };
}

signature!();
signature!(A);
signature!(A B);
signature!(A B C);
signature!(A B C D);
