//! `project.exec`

use std::time::{Duration, Instant};

use crate::config::policy::{Permission, hijacks_programs};
use crate::protocol::project::{ExecParams, ExecResponse};
use crate::protocol::{Error, Result, fit};
use crate::sys::process::{Capture, Spec};
use crate::workspace::disk::{blocking, fitted_text};
use crate::workspace::files::Tree;
use crate::workspace::limits::check_words;
use crate::workspace::{Caller, Workspace};

const KILLED: i32 = 128;

impl Workspace {
    pub async fn exec(&self, caller: &Caller, params: ExecParams) -> Result<ExecResponse> {
        caller
            .policy()
            .require(Permission::Exec, "running commands")?;
        let timeout_ms = bounded("timeoutMs", params.timeout_ms, 120_000, 1_800_000)?;
        let asked = bounded("maxOutputBytes", params.max_output_bytes, 1 << 20, 10 << 20)?;
        check_characters(&params)?;
        let variables = params.env.iter().flat_map(|(name, value)| [name, value]);
        let words = params.args.iter().chain([&params.command]).chain(variables);
        check_words("command, args and env", words)?;
        let workdir = self
            .workdir(caller, &params.project_id, params.worktree_id.as_ref())
            .await?;
        let sandbox = self.session_sandbox(caller, &workdir).await?;
        let cwd = params.cwd.unwrap_or_default();
        let cwd = blocking(move || Tree::open(workdir.dir)?.working_directory(&cwd)).await?;

        let env = params
            .env
            .into_iter()
            .filter(|(name, _)| !hijacks_programs(name));
        let command = Spec::new(params.command)
            .args(params.args)
            .envs(env)
            .cwd(cwd);
        let budget = caller.payload_bytes;
        let kept = budget.min(asked as usize);
        let limits = Capture {
            timeout: Duration::from_millis(timeout_ms.into()),
            max_bytes: kept + 1,
        };
        let began = Instant::now();
        let output = self.run(sandbox, &command, limits).await?;
        let duration_ms = began.elapsed().as_millis();

        // The two streams share one frame. Either may use what the other leaves of its half.
        let text = |bytes: &[u8], budget| {
            fitted_text(&bytes[..bytes.len().min(kept)], bytes.len() > kept, budget)
        };
        let left_by = |text: &String| budget.saturating_sub(fit::json_len(text));
        let (stdout, stdout_cut) =
            text(&output.stdout, left_by(&text(&output.stderr, budget / 2).0));
        let (stderr, stderr_cut) = text(&output.stderr, left_by(&stdout));
        Ok(ExecResponse {
            exit_code: output
                .status
                .and_then(|status| status.code())
                .unwrap_or(KILLED),
            stdout,
            stderr,
            duration_ms,
            truncated: stdout_cut || stderr_cut,
        })
    }
}

fn bounded(field: &str, asked: Option<u32>, default: u32, max: u32) -> Result<u32> {
    Some(asked.unwrap_or(default))
        .filter(|number| (1..=max).contains(number))
        .ok_or_else(|| Error::invalid(format!("{field} must be between 1 and {max}")))
}

fn check_characters(params: &ExecParams) -> Result<()> {
    let bad_name = |name: &String| name.is_empty() || name.contains(['=', '\0']);
    let fault = if params.command.is_empty() || params.command.contains(['\r', '\n', '\0']) {
        "command must not be empty, or hold CR, LF or NUL"
    } else if params.args.iter().any(|arg| arg.contains('\0')) {
        "args must not hold NUL"
    } else if params
        .env
        .iter()
        .any(|(name, value)| bad_name(name) || value.contains('\0'))
    {
        "env must not hold NUL, or a name that is empty or has `=`"
    } else {
        return Ok(());
    };
    Err(Error::invalid(fault))
}
