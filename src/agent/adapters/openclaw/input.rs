//! What is sent to the Gateway for an input, and how the model gets at its attached files.

use std::path::Path;

use serde_json::{Value, json};

use crate::agent::adapters::attachments;
use crate::agent::{Effect, Prompt, ToolRequest};

/// The Gateway closes a connection on which a frame is over 25 MiB.
const MAX_INPUT_BYTES: usize = 24 << 20;
const HOW_TO_READ: &str =
    "\n\n[Your file tools cannot reach attached files. Read one with the command `cat PATH`.]";

/// The parameters of `chat.send`, less the session and the run. Input with no `prompt` steers.
pub fn params(text: &str, prompt: Option<&Prompt>, attached_in: &Path) -> Result<Value, String> {
    let images = prompt.map_or(&[][..], |prompt| &prompt.images);
    if images.iter().map(|it| it.base64.len()).sum::<usize>() + text.len() > MAX_INPUT_BYTES {
        let limit = MAX_INPUT_BYTES >> 20;
        return Err(format!(
            "OpenClaw takes at most {limit} MiB of text and base64 images at once"
        ));
    }
    let has_files = text.matches(&*attached_in.to_string_lossy()).count() > images.len();
    let images = images.iter();
    let images =
        images.map(|it| json!({"type": "image", "mimeType": it.media_type, "content": it.base64}));
    Ok(json!({
        "message": format!("{text}{}", if has_files { HOW_TO_READ } else { "" }),
        "attachments": images.collect::<Vec<_>>(),
        // A prompt that crosses a run of the Gateway's own must not be steered into that.
        "queueMode": if prompt.is_some() { "followup" } else { "steer" },
        "suppressCommandInterpretation": true,
    }))
}

pub fn reads_attachment(request: &ToolRequest, attached_in: &Path) -> bool {
    let is_read = |command: &str| attachments::is_read(command, &attached_in.to_string_lossy());
    request.args.get("envKeys").is_none()
        && matches!(&request.effect, Effect::Command(command) if is_read(command))
}
