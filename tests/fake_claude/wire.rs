//! The lines that the fake writes.

use std::io::{self, Write};

use serde_json::{Value, json};

use crate::launch::Launch;

pub fn write(bytes: &[u8]) {
    let mut out = io::stdout().lock();
    // A closed pipe ends nothing: the real CLI also works on after its parent has died.
    let _ = out.write_all(bytes).and_then(|()| out.flush());
}

pub fn fresh_id(prefix: &str) -> String {
    format!("{prefix}_{}", uuid::Uuid::new_v4().simple())
}

pub fn assistant(message_id: &str, block: Value) -> Value {
    let mut line = json!({
        "type": "assistant", "parent_tool_use_id": null,
        "message": {"id": message_id, "type": "message", "role": "assistant", "content": [null]},
    });
    line["message"]["content"][0] = block;
    line
}

pub fn tool_result(call_id: &str, output: &str, is_error: bool) -> Value {
    let block = json!({"type": "tool_result", "tool_use_id": call_id, "content": output, "is_error": is_error});
    json!({"type": "user", "parent_tool_use_id": null, "message": {"role": "user", "content": [block]}})
}

impl Launch {
    pub fn line(&self, mut message: Value) -> Vec<u8> {
        message["session_id"] = self.conversation.as_str().into();
        let mut line = serde_json::to_vec(&message).expect("JSON values serialise");
        line.push(b'\n');
        line
    }

    pub fn emit(&self, message: Value) {
        write(&self.line(message));
    }

    pub fn system(&self, subtype: &str, mut fields: Value) {
        fields["type"] = "system".into();
        fields["subtype"] = subtype.into();
        self.emit(fields);
    }

    pub fn lifecycle(&self, uuid: Option<&str>, state: &str) {
        if let Some(uuid) = uuid {
            self.emit(json!({"type": "command_lifecycle", "command_uuid": uuid, "state": state}));
        }
    }

    pub fn session_state(&self, state: &str) {
        if std::env::var_os("CLAUDE_CODE_EMIT_SESSION_STATE_EVENTS").is_some() {
            self.system("session_state_changed", json!({"state": state}));
        }
    }
}
