//! Ties methods and routes to the schemas of their types. Only a test build has schemas: it writes
//! the descriptions that are committed, so the product compiles none of this.

#[cfg(test)]
pub use described::{LogEvent, Sent, Shape};
#[cfg(test)]
pub use schemars::JsonSchema as Described;

/// A type that derives its schema.
#[cfg(not(test))]
pub trait Described {}

#[cfg(not(test))]
impl<T> Described for T {}

/// The schemas of JSON that is not written by a derived `Serialize`.
#[cfg(test)]
mod described {
    use std::borrow::Cow;
    use std::marker::PhantomData;

    use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};

    use crate::protocol::fit::Fitted;
    use crate::protocol::{Time, owner, stream, workflow};

    pub type Shape = fn(&mut SchemaGenerator) -> Schema;

    /// A stored event, with the `seq` that it is sent under.
    pub struct Sent<T>(PhantomData<T>);

    /// An event of a session's log, or of a workflow's.
    pub struct LogEvent;

    macro_rules! schema {
        ($type:ty $(where $param:ident)?, |$generator:pat_param| $schema:expr) => {
            impl$(<$param: JsonSchema>)? JsonSchema for $type {
                fn schema_name() -> Cow<'static, str> {
                    "Described".into()
                }

                fn schema_id() -> Cow<'static, str> {
                    std::any::type_name::<Self>().into()
                }

                fn json_schema($generator: &mut SchemaGenerator) -> Schema {
                    $schema
                }
            }
        };
    }

    schema!(
        Time,
        |_| json_schema!({"type": "string", "format": "date-time"})
    );
    schema!(Sent<T> where T, |it| numbered("seq", it.subschema_for::<T>()));
    schema!(owner::Entry, |it| numbered(
        "pos",
        it.subschema_for::<stream::Event>()
    ));
    schema!(LogEvent, |it| json_schema!({"anyOf": [
        it.subschema_for::<Sent<stream::Event>>(),
        it.subschema_for::<Sent<workflow::Envelope>>(),
    ]}));

    impl<T: JsonSchema> JsonSchema for Fitted<T> {
        fn schema_name() -> Cow<'static, str> {
            T::schema_name()
        }

        fn schema_id() -> Cow<'static, str> {
            T::schema_id()
        }

        fn json_schema(generator: &mut SchemaGenerator) -> Schema {
            T::json_schema(generator)
        }
    }

    fn numbered(member: &str, mut event: Schema) -> Schema {
        let mut number = json_schema!({
            "type": "object",
            "properties": {member: {"type": "integer"}},
            "required": [member],
        });
        event.ensure_object().append(number.ensure_object());
        event
    }
}
