//! Opaque identifiers. Each is its own type, and cheap to clone.

/// Declares an id that is a string on the wire. With a prefix, the device can also mint it.
macro_rules! text_id {
    ($(#[$doc:meta])* $name:ident $(, $prefix:literal)?) => {
        $(#[$doc])*
        #[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, serde::Serialize, serde::Deserialize)]
        #[cfg_attr(test, derive(schemars::JsonSchema))]
        #[serde(transparent)]
        pub struct $name(std::sync::Arc<str>);

        $(impl $name {
            pub fn mint() -> Self {
                Self::from(format!("{}_{}", $prefix, uuid::Uuid::new_v4().simple()))
            }
        })?

        impl From<&str> for $name {
            fn from(text: &str) -> Self {
                Self(text.into())
            }
        }

        impl From<String> for $name {
            fn from(text: String) -> Self {
                Self(text.into())
            }
        }

        impl std::ops::Deref for $name {
            type Target = str;

            fn deref(&self) -> &str {
                &self.0
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.pad(&self.0)
            }
        }
    };
}
pub(crate) use text_id;

text_id!(SessionId, "ses");
text_id!(TurnId, "turn");
text_id!(HookId, "hook");
text_id!(ProjectId, "proj");
text_id!(WorktreeId, "wt");
text_id!(AgentId);
text_id!(
    /// The `name` of a `[[servers]]` entry. A server's own `tenantId` is never a key.
    TenantName
);

impl AgentId {
    /// A listed `hermes` also covers `hermes:work`.
    pub fn is_among(&self, listed: &[String]) -> bool {
        let family = self.split(':').next().unwrap_or_default();
        listed
            .iter()
            .any(|name| name.eq_ignore_ascii_case(self) || name.eq_ignore_ascii_case(family))
    }
}

impl TenantName {
    /// The device's owner, acting through the local API.
    pub fn local() -> Self {
        Self::from("local")
    }

    /// The owner's jobs that ask nobody, and are confined to the sandbox instead.
    pub fn unattended() -> Self {
        Self::from("local:unattended")
    }

    /// Whether it is one of the owner's two tenants, which have no server.
    pub fn is_local(&self) -> bool {
        self.eq_ignore_ascii_case("local") || self.eq_ignore_ascii_case(&Self::unattended())
    }
}
