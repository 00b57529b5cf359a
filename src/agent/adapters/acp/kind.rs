//! The name under which a driver's state stores its profile.

use serde::{Deserialize, Serialize};

use super::profile::{Profile, Quirks};
use super::{gemini, hermes, opencode};

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub enum Kind {
    #[default]
    Generic,
    OpenCode,
    Hermes,
    Gemini,
}

impl Kind {
    pub(super) fn profile(self) -> &'static dyn Profile {
        match self {
            Self::Generic => &Generic,
            Self::OpenCode => &opencode::OpenCode,
            Self::Hermes => &hermes::Hermes,
            Self::Gemini => &gemini::Gemini,
        }
    }
}

struct Generic;

impl Profile for Generic {
    fn quirks(&self) -> Quirks {
        Quirks {
            login_advice: "log in with the agent's own command",
            authenticates: true,
            ..Quirks::default()
        }
    }
}
