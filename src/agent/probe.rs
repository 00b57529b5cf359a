//! What an adapter finds out about its agent, and helpers for finding it.

use std::collections::{HashMap, HashSet};
use std::path::PathBuf;
use std::time::Duration;

use crate::config::AgentConfig;
use crate::protocol::discovery::{Capabilities, DEFAULT_MODEL, Model};
use crate::protocol::{AgentId, fit};
use crate::sys::process::{Capture, Captured, Scope, Spec};

const COMMAND_LIMITS: Capture = Capture {
    timeout: Duration::from_secs(30),
    max_bytes: 1 << 20,
};

const MAX_MODELS: usize = 2000;
const MAX_MODEL_NAME_BYTES: usize = 256;

#[derive(Clone, Debug)]
pub struct Probe {
    pub id: AgentId,
    pub display_name: String,
    /// Why the agent cannot be used, and what would mend that.
    pub unavailable: Option<String>,
    /// Set when a login is all that the agent lacks. A tenant that sets one of these can use it.
    pub login_variables: &'static [&'static str],
    pub version: Option<String>,
    /// `default` is added, and the entry's `models` replace the list.
    pub models: Vec<Model>,
    /// `context_injection`, `skill_management` and `workflow_roles` are filled in by discovery.
    pub capabilities: Capabilities,
    pub traits: Traits,
}

impl Probe {
    pub fn new(
        id: AgentId,
        display_name: &str,
        capabilities: Capabilities,
        traits: Traits,
    ) -> Self {
        Self {
            id,
            display_name: display_name.into(),
            unavailable: None,
            login_variables: &[],
            version: None,
            models: Vec::new(),
            capabilities,
            traits,
        }
    }
}

/// What the session must know about an agent, beyond what servers are told.
#[derive(Clone, Debug, Default)]
pub struct Traits {
    /// It takes `Launch::instructions`. Otherwise they lead a conversation's first prompt.
    pub system_prompt: bool,
    /// A running process sees new skills. Otherwise it is relaunched and resumed.
    pub reloads_skills: bool,
    /// The conversation lives on without us, so it is attached at start-up and never evicted.
    pub outlives_daemon: bool,
    /// It remembers nothing between turns, so each prompt carries the history.
    pub stateless: bool,
    /// The model is shown the reason of a `Decision::Refuse`. Otherwise the next prompt carries it.
    pub passes_refusal_reason: bool,
    /// A known side effect of switching the model.
    pub switch_warning: Option<&'static str>,
    pub skill_dirs: Option<SkillDirs>,
    /// Where it keeps its login. A process that is older than this file is launched again.
    pub login_file: Option<PathBuf>,
}

/// The directories from which the agent really loads `NAME/SKILL.md`.
#[derive(Clone, Debug)]
pub struct SkillDirs {
    pub global: PathBuf,
    /// Relative to the project. None if the agent loads no project skills.
    pub project: Option<&'static str>,
}

/// The entry's own models, or else those that were `found`, with `default` and with distinct names.
pub(super) fn offered_models(config: &AgentConfig, found: Vec<Model>) -> Vec<Model> {
    let listed = config.models.as_ref();
    let mut models = listed.map_or(found, |ids| {
        ids.iter().map(|id| Model::new(id, None)).collect()
    });
    let mut ids = HashSet::new();
    models.retain(|model| model.id.len() <= MAX_MODEL_NAME_BYTES && ids.insert(model.id.clone()));
    models.truncate(MAX_MODELS);
    if models.iter().all(|model| model.id != DEFAULT_MODEL) {
        models.insert(0, Model::new(DEFAULT_MODEL, None));
    }
    let mut uses = HashMap::<String, usize>::new();
    for name in models.iter_mut().filter_map(|it| it.display_name.as_mut()) {
        fit::cut(name, MAX_MODEL_NAME_BYTES);
        *uses.entry(name.clone()).or_default() += 1;
    }
    for model in &mut models {
        if let Some(name) = model.display_name.as_mut().filter(|name| uses[*name] > 1) {
            *name = format!("{name} ({})", model.id);
        }
    }
    models
}

/// The home directory as the agent will see it.
pub(super) fn home(program: &Spec) -> PathBuf {
    program
        .variable("HOME")
        .map(PathBuf::from)
        .or_else(|| etcetera::home_dir().ok())
        .unwrap_or_default()
}

/// Hands the command back if its program exists, or says how to mend that.
pub(super) async fn find(command: Spec) -> Result<Spec, String> {
    let name = command.program.display().to_string();
    let found = tokio::task::spawn_blocking(move || command.locate().map(|_| command)).await;
    found.ok().flatten().ok_or_else(|| {
        format!("{name} was not found: install it, or set its `command` in [[agents]]")
    })
}

/// Runs a short command of the agent's. A failure is the reason why the agent is unavailable.
pub(super) async fn run(scope: &Scope, command: Spec) -> Result<Captured, String> {
    let name = command.program.display().to_string();
    let command = find(command).await?;
    let output = scope
        .run(&command, COMMAND_LIMITS)
        .await
        .map_err(|error| error.to_string())?;
    match output.status {
        Some(_) => Ok(output),
        None => Err(format!(
            "{name} did not answer within {} s",
            COMMAND_LIMITS.timeout.as_secs()
        )),
    }
}

/// The version number that `program --version` prints.
pub(super) async fn version(scope: &Scope, program: Spec) -> Result<String, String> {
    let name = program.program.display().to_string();
    let output = run(scope, program.args(["--version"])).await?;
    if !output.succeeded() {
        let stderr = String::from_utf8_lossy(&output.stderr);
        return Err(format!(
            "{name} --version failed: {}",
            fit::prefix(stderr.trim(), 300)
        ));
    }
    let text = String::from_utf8_lossy(&output.stdout);
    let mut words = text
        .split_whitespace()
        .map(|word| word.trim_start_matches('v'));
    let number = words.find(|word| word.starts_with(|first: char| first.is_ascii_digit()));
    Ok(number.unwrap_or("unknown").to_owned())
}
