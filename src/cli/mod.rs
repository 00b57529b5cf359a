//! The command line. With no command it runs the daemon.

mod api;
mod approvals;
mod asks;
mod changes;
mod config_file;
mod demo;
mod doctor;
mod failure;
mod follow;
mod help;
mod import;
mod leaving;
mod names;
mod open;
mod plan_file;
mod projects;
mod rules;
mod run;
mod sandbox;
mod schedules;
mod server;
mod service;
mod sessions;
mod setup;
mod status;
mod stored;
mod terminal;
mod usage;
mod workflows;

use std::io::Read;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use clap::{Args, CommandFactory, FromArgMatches, Parser, Subcommand};
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::agent;
use crate::app::{observe, restart};
use crate::config::Config;
use crate::config::policy::from_home;
use crate::daemon;
use api::Api;
use failure::{Failure, Result};

/// The daemon mostly waits, and the store has a thread of its own.
const WORKER_THREADS: usize = 2;
/// As clap gives it.
const WRONG_COMMAND_LINE: u8 = 2;

/// Runs orchestration servers' turns on this machine's coding agents, and loses nothing.
///
/// With no command, runs the daemon in the foreground.
#[derive(Parser)]
#[command(
    name = "phonond",
    version,
    after_help = "New here? Try `phonond demo`, then `phonond init`. `phonond help COMMAND` says more."
)]
struct Cli {
    /// The config file [default: ~/.config/phonond/config.toml]
    #[arg(long, global = true, value_name = "FILE", env = "PHONOND_CONFIG")]
    config: Option<PathBuf>,
    #[command(subcommand)]
    command: Option<Command>,
}

#[derive(Subcommand)]
enum Command {
    /// Watch a turn survive a cut link and a killed daemon. Needs no account and no setup
    Demo {
        /// A real agent, such as claude-code, in place of the built-in one
        #[arg(long, short, value_name = "ID", default_value = demo::ECHO)]
        agent: String,
        /// What to send
        prompt: Vec<String>,
        /// Be the demo's daemon, with these settings
        #[arg(long, hide = true)]
        serve: Option<PathBuf>,
    },
    /// Write a commented config file
    Init(setup::Init),
    /// Add, list, rename and remove orchestration servers
    #[command(subcommand)]
    Server(server::Action),
    /// Take over the servers, agents and projects of agent-phonon
    Import(import::Import),
    /// Run the daemon unattended, under systemd or launchd
    Service(service::Service),
    /// Check the config, the agents and the servers, and say how to mend what fails
    Doctor(Format),
    /// Run a command in a tenant's sandbox, to see what a build lacks there
    Sandbox(sandbox::Sandbox),
    /// Show the settings, without their secrets
    Config(Format),
    /// Apply the config file to the running daemon, and dial each server that is down
    Reload,
    /// Have the daemon take up the binary that is now at its path. Running turns go on
    Restart,
    /// Show each link with its backlog, and what is running or waiting
    Status(Format),
    /// List the agents, and why one cannot be used
    Agents(Format),
    /// Ask an agent, in this directory, and stream its turn
    Run(run::Run),
    /// Show what the last turn changed
    Diff(changes::Diff),
    /// Put back the files that the last turn changed
    Undo(changes::Undo),
    /// Go on with a session in the agent's own interface
    Handoff(sessions::Which),
    /// List the /commands that `run` can give a session's agent
    Commands {
        #[command(flatten)]
        session: sessions::Which,
        #[command(flatten)]
        format: Format,
    },
    /// List or search the sessions of every tenant, the latest active first
    Sessions(sessions::List),
    /// Follow a session's transcript
    Tail(sessions::Tail),
    /// Stop a session's running turn
    Interrupt {
        /// The start of its id or title
        session: String,
    },
    /// End sessions for good, by name or by age
    Terminate(sessions::Terminate),
    /// List projects with their worktrees, or remove one
    Projects(projects::Projects),
    /// Show tokens, cost and the agents' quotas
    Usage(usage::Usage),
    /// Show the tool calls and questions that wait for you
    Approvals(Format),
    /// Let a waiting tool call run
    Approve(approvals::Approve),
    /// Refuse a waiting tool call
    Deny(approvals::Deny),
    /// Answer an agent's question
    Answer(approvals::Answer),
    /// List or revoke what you have always allowed
    Rules(rules::Rules),
    /// Run a plan from a file, or list, show or cancel workflows
    Workflows(workflows::Workflows),
    /// Add, pause, resume, remove or fire schedules, and show their results
    Schedules(schedules::Schedules),
    /// Show what each tenant asked, and what policy refused
    Audit(status::Audit),
    /// Open the web console, signed in
    Open(open::Open),
    /// Copy the database, also while the daemon runs
    Backup {
        /// A new or empty directory
        to: PathBuf,
    },
    /// Print a completion script for a shell
    Completions {
        #[arg(ignore_case = true)]
        shell: clap_complete::Shell,
    },
    /// Write a manual page for each command
    Man {
        /// Such as ~/.local/share/man/man1
        directory: PathBuf,
    },
    /// A daemon runs this on the new binary before it restarts
    #[command(hide = true)]
    Preflight { data_dir: PathBuf },
    /// Codex runs this before each tool call
    #[command(hide = true)]
    CodexHook { socket: PathBuf },
    /// The program of the built-in echo agent
    #[command(hide = true)]
    EchoAgent,
}

#[derive(Args, Clone, Copy)]
struct Format {
    /// Print JSON, errors included
    #[arg(long, global = true)]
    json: bool,
}

impl Format {
    /// Prints an answer of the API as it is, or has `for_people` show it.
    fn show<T: DeserializeOwned>(
        self,
        answer: Value,
        for_people: impl FnOnce(T) -> std::io::Result<()>,
    ) -> Result<()> {
        if self.json {
            return Ok(terminal::json(&answer)?);
        }
        Ok(for_people(serde_json::from_value(answer)?)?)
    }
}

pub fn main() -> ExitCode {
    // Read apart from the rest, since a wrong command line is an error too.
    let mut flags = std::env::args_os().take_while(|word| word != "--");
    let as_json = flags.any(|word| word == "--json");
    let matches = help::grouped(Cli::command()).try_get_matches();
    let Cli { config, command } = match matches.and_then(|found| Cli::from_arg_matches(&found)) {
        Ok(cli) => cli,
        Err(error) if as_json && error.use_stderr() => {
            let said = error.to_string();
            let fault = said.split("\n\n").next().unwrap_or_default();
            Failure::because(fault.trim_start_matches("error: ")).report(true);
            return WRONG_COMMAND_LINE.into();
        }
        Err(error) => error.exit(),
    };
    let outcome = match command {
        None => block_on(serve(config.as_deref())),
        Some(Command::CodexHook { socket }) => return agent::relay_codex_hook(&socket),
        Some(Command::EchoAgent) => agent::echo::main().map_err(Into::into),
        Some(command) => block_on(execute(command, config.as_deref())),
    };
    outcome.map_or_else(|failure| failure.report(as_json), |()| ExitCode::SUCCESS)
}

fn block_on(work: impl Future<Output = Result<()>>) -> Result<()> {
    let runtime = tokio::runtime::Builder::new_multi_thread()
        .worker_threads(WORKER_THREADS)
        .enable_all()
        .build()?;
    let outcome = runtime.block_on(work);
    // A name lookup or a read of the keyboard may block for ever.
    runtime.shutdown_background();
    outcome
}

async fn serve(file: Option<&Path>) -> Result<()> {
    let config = match Config::load(file) {
        Err(error) if service::relaunches_every_failure() => {
            Failure::from(error).report(false);
            return Ok(());
        }
        loaded => loaded?,
    };
    observe::start_logging(&config.log, terminal::Stream::Err.is_coloured());
    daemon::run(config).await.map_err(|error| {
        tracing::error!("{error}");
        Failure::Status(1)
    })
}

async fn execute(command: Command, file: Option<&Path>) -> Result<()> {
    let config = || Config::load(file);
    let api = || Api::find(&config()?);
    match command {
        Command::Demo {
            agent,
            serve: Some(settings),
            ..
        } => Ok(demo::serve(file, agent.into(), &settings).await?),
        Command::Demo { agent, prompt, .. } => {
            let prompt = Some(prompt.join(" ")).filter(|prompt| !prompt.trim().is_empty());
            Ok(demo::run(file, agent.into(), prompt).await?)
        }
        Command::Init(init) => init.execute(file),
        Command::Server(action) => action.execute(file).await,
        Command::Import(import) => import.execute(file).await,
        Command::Service(service) => service.execute(file).await,
        Command::Doctor(format) => doctor::execute(file, format).await,
        Command::Sandbox(sandbox) => sandbox.execute(&Config::load(file)?).await,
        Command::Config(format) => setup::show_config(file, format),
        Command::Reload => setup::reload(&api()?).await,
        Command::Restart => setup::restart(&api()?).await,
        Command::Preflight { data_dir } => {
            Ok(terminal::say(restart::preflight(&config()?, &data_dir)?)?)
        }
        Command::Status(format) => status::daemon(&config()?, format).await,
        Command::Agents(format) => status::agents(&api()?, format).await,
        Command::Run(run) => run.execute(&config()?).await,
        Command::Diff(diff) => diff.execute(&api()?, &config()?).await,
        Command::Undo(undo) => undo.execute(&api()?, &config()?).await,
        Command::Handoff(session) => session.hand_off(&api()?, &config()?).await,
        Command::Commands { session, format } => {
            session.commands(&api()?, &config()?, format).await
        }
        Command::Sessions(list) => list.execute(&api()?).await,
        Command::Tail(tail) => tail.execute(&api()?).await,
        Command::Interrupt { session } => sessions::interrupt(&api()?, &session).await,
        Command::Terminate(terminate) => terminate.execute(&api()?).await,
        Command::Projects(projects) => projects.execute(&api()?).await,
        Command::Usage(usage) => usage.execute(&api()?).await,
        Command::Approvals(format) => approvals::list(&api()?, format).await,
        Command::Approve(approve) => approve.execute(&api()?).await,
        Command::Deny(deny) => deny.execute(&api()?).await,
        Command::Answer(answer) => answer.execute(&api()?).await,
        Command::Rules(rules) => rules.execute(&api()?).await,
        Command::Workflows(workflows) => workflows.execute(&api()?, &config()?).await,
        Command::Schedules(schedules) => schedules.execute(&api()?, &config()?).await,
        Command::Audit(audit) => audit.execute(&api()?).await,
        Command::Open(open) => open.execute(&api()?).await,
        Command::Backup { to } => stored::backup(&config()?, &to),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "phonond", &mut script);
            Ok(terminal::say(String::from_utf8_lossy(&script))?)
        }
        Command::Man { directory } => {
            let directory = from_home(&directory);
            std::fs::create_dir_all(&directory)
                .and_then(|()| clap_mangen::generate_to(Cli::command(), &directory))
                .map_err(|error| Failure::file("write", &directory, error))
        }
        // `main` runs these before there is a runtime.
        Command::CodexHook { .. } | Command::EchoAgent => Ok(()),
    }
}

/// A file that the owner named. It may be a pipe or a device, whose size is not known beforehand.
fn read_file(path: &Path, max_mib: u64) -> Result<Vec<u8>> {
    let (mut bytes, limit) = (Vec::new(), max_mib << 20);
    let file = std::fs::File::open(from_home(path));
    let read = file.and_then(|file| file.take(limit + 1).read_to_end(&mut bytes));
    if read.map_err(|error| Failure::file("read", path, error))? as u64 > limit {
        let why = format!("it is over the limit of {max_mib} MiB");
        return Err(Failure::file("read", path, why));
    }
    Ok(bytes)
}
