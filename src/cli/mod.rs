//! The command line. With no command it runs the daemon.

mod api;
mod approvals;
mod config_file;
mod demo;
mod doctor;
mod failure;
mod follow;
mod import;
mod open;
mod orchestration;
mod run;
mod server;
mod service;
mod sessions;
mod setup;
mod status;
mod stored;
mod terminal;

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use clap::{Args, CommandFactory, Parser, Subcommand};
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::agent;
use crate::app::{observe, restart};
use crate::config::Config;
use crate::daemon;
use api::Api;
use failure::{Failure, Result};

/// The daemon mostly waits, and the store has a thread of its own.
const WORKER_THREADS: usize = 2;

/// Runs orchestration servers' turns on this machine's coding agents, and loses nothing.
///
/// With no command, runs the daemon in the foreground.
#[derive(Parser)]
#[command(
    name = "phonond",
    version,
    after_help = "New here? Try `phonond demo`, then `phonond init`."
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
    /// Stream one turn, and exit with its outcome
    Run(run::Run),
    /// List the sessions of every tenant, newest first
    Sessions(sessions::List),
    /// Follow a session's transcript
    Tail(sessions::Tail),
    /// Stop a session's running turn
    Interrupt(sessions::One),
    /// End a session for good
    Terminate(sessions::One),
    /// List the tool calls that wait for approval
    Approvals(Format),
    /// Let a waiting tool call run
    Approve(approvals::Answer),
    /// Refuse a waiting tool call
    Deny(approvals::Denial),
    /// List workflows, or show or cancel one
    Workflows(orchestration::Workflows),
    /// List schedules, or show one's runs or fire it
    Schedules(orchestration::Schedules),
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
    /// Print JSON
    #[arg(long)]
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
    let Cli { config, command } = Cli::parse();
    let outcome = match command {
        None => block_on(serve(config.as_deref())),
        Some(Command::CodexHook { socket }) => return agent::relay_codex_hook(&socket),
        Some(Command::EchoAgent) => agent::echo::main().map_err(Into::into),
        Some(command) => block_on(execute(command, config.as_deref())),
    };
    outcome.map_or_else(Failure::report, |()| ExitCode::SUCCESS)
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
            Failure::from(error).report();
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
    let api = || Api::find(&Config::load(file)?);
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
        Command::Config(format) => setup::show_config(file, format),
        Command::Reload => setup::reload(&api()?).await,
        Command::Restart => setup::restart(&api()?).await,
        Command::Preflight { data_dir } => Ok(terminal::say(restart::preflight(
            &Config::load(file)?,
            &data_dir,
        )?)?),
        Command::Status(format) => status::daemon(&Config::load(file)?, format).await,
        Command::Agents(format) => status::agents(&api()?, format).await,
        Command::Run(run) => run.execute(&Config::load(file)?).await,
        Command::Sessions(list) => list.execute(&api()?).await,
        Command::Tail(tail) => tail.execute(&api()?).await,
        Command::Interrupt(session) => session.interrupt(&api()?).await,
        Command::Terminate(session) => session.terminate(&api()?).await,
        Command::Approvals(format) => approvals::list(&api()?, format).await,
        Command::Approve(answer) => answer.approve(&api()?).await,
        Command::Deny(denial) => denial.execute(&api()?).await,
        Command::Workflows(workflows) => workflows.execute(&api()?).await,
        Command::Schedules(schedules) => schedules.execute(&api()?).await,
        Command::Audit(audit) => audit.execute(&api()?).await,
        Command::Open(open) => open.execute(&api()?).await,
        Command::Backup { to } => stored::backup(&Config::load(file)?, &to),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "phonond", &mut script);
            Ok(terminal::say(String::from_utf8_lossy(&script))?)
        }
        // `main` runs these before there is a runtime.
        Command::CodexHook { .. } | Command::EchoAgent => Ok(()),
    }
}

/// The one id that is, or starts with, what the owner typed.
fn only_match<'a>(
    noun: &str,
    typed: &str,
    ids: impl IntoIterator<Item = &'a str>,
) -> Result<&'a str> {
    let fits = |id: &&str| !typed.is_empty() && id.starts_with(typed);
    match ids.into_iter().filter(fits).collect::<Vec<_>>()[..] {
        [id] => Ok(id),
        [] => Err(Failure::because(format!(
            "there is no {noun} {typed}: `phonond {noun}s` lists them"
        ))),
        _ => Err(Failure::because(format!(
            "more than one {noun} starts with {typed}"
        ))),
    }
}
