//! The handshake and acknowledgements.

use serde::{Deserialize, Serialize};

use super::{Seq, SessionId, Time};

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct Hello<'a> {
    pub protocol_version: &'static str,
    pub device_id: &'a str,
    pub phonon_version: &'static str,
    pub features: &'static [&'static str],
    #[serde(skip_serializing_if = "Option::is_none")]
    pub auth: Option<Auth<'a>>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub resume_from: Vec<ResumePoint>,
    pub at: Time,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct Auth<'a> {
    pub device_key: &'a str,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct ResumePoint {
    pub session_id: SessionId,
    pub from_seq: Seq,
}

#[derive(Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct Welcome {
    pub protocol_version: String,
    pub tenant_id: String,
    pub acked_seqs: Option<Vec<AckedSeq>>,
}

#[derive(Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct AckedSeq {
    pub session_id: SessionId,
    pub last_seq: Seq,
}

/// The parameters of `stream.ack`, `workflow.ack` and `schedule.ack`.
#[derive(Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct Ack {
    pub session_id: Option<String>,
    pub workflow_id: Option<String>,
    pub run_id: Option<String>,
    pub last_seq: Option<Seq>,
    pub finished: Option<bool>,
}
