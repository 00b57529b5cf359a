//! `document.send` and `document.prepare_upload`.

use std::collections::HashMap;

use serde::{Deserialize, Serialize};

use super::{SessionId, Time, TurnId};

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    Attachment,
    Document,
    Image,
    #[default]
    File,
}

/// What an agent writes in a `phonon.document` block.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Directive {
    pub path: String,
    pub name: Option<String>,
    pub kind: Option<Kind>,
    pub caption: Option<String>,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct SendParams<'a> {
    pub session_id: &'a SessionId,
    pub turn_id: &'a TurnId,
    pub documents: [Document<'a>; 1],
    pub at: Time,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct Document<'a> {
    pub name: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub relative_path: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub caption: Option<&'a str>,
    #[serde(flatten)]
    pub facts: &'a Facts,
    pub content: Content,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct Facts {
    pub mime_type: String,
    pub kind: Kind,
    pub size_bytes: u64,
    pub sha256: String,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(untagged)]
pub enum Content {
    Inline {
        encoding: &'static str,
        data: String,
    },
    Uploaded {
        r#ref: String,
    },
}

#[derive(Default, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default)]
pub struct SendResponse {
    pub delivered: Vec<Delivery>,
}

#[derive(Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Delivery {
    pub ok: bool,
    pub error: Option<String>,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct PrepareUploadParams<'a> {
    pub session_id: &'a SessionId,
    pub turn_id: &'a TurnId,
    pub filename: &'a str,
    #[serde(flatten)]
    pub facts: &'a Facts,
    pub at: Time,
}

#[derive(Default, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default, rename_all = "camelCase")]
pub struct PrepareUploadResponse {
    pub upload_ref: String,
    pub upload_url: String,
    pub method: UploadMethod,
    pub headers: HashMap<String, String>,
}

#[derive(Default, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "UPPERCASE")]
pub enum UploadMethod {
    #[default]
    Put,
    Post,
}
