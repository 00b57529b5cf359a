//! What the demo's server does, told as it happens. Every figure is one that it observed.

use std::io;
use std::time::Duration;

use serde::de::IgnoredAny;
use serde_json::{Value, json};
use tokio::net::TcpListener;

use super::daemon::Daemon;
use super::server::{Event, Incoming, Link};
use super::{DemoError, Result};
use crate::cli::terminal::{self, Stream, Style, Transcript, describe_call, plural, say, shorten};
use crate::protocol::discovery::{AgentDescriptor, DEFAULT_MODEL, ListResponse};
use crate::protocol::hook::FiredParams;
use crate::protocol::session::{Descriptor, Role};
use crate::protocol::stream::{Body, TurnStatus};
use crate::protocol::{AgentId, Code, Time};

/// Timed so that the cut falls after its first sentence, and the kill after its third.
const ECHO_PROMPT: &str = "\
    These words stream live from an agent until the network fails. \
    The agent goes on, and its words are kept, then replayed in full. \
    Now it is live, until the daemon dies. \
    The agent never notices, and a new daemon picks the turn up. Nothing is lost.";

const MODEL_PROMPT: &str =
    "In about 100 words, and with no tools, explain why a message queue needs acknowledgements.";

/// Nobody knows how long a model's reply will be. This is about that to `MODEL_PROMPT`.
const MODEL_REPLY_BYTES: usize = 500;

const OUTAGE: Duration = Duration::from_secs(1);

pub struct Story {
    listener: TcpListener,
    key: String,
    is_echo: bool,
    prompt: String,
    transcript: Transcript,
    /// Every event that the server has taken, in the order of arrival.
    events: Vec<Event>,
    reply: String,
    /// The events that had waited in the daemon's database.
    replayed: usize,
}

impl Story {
    pub fn new(listener: TcpListener, key: String, is_echo: bool, prompt: Option<String>) -> Self {
        let usual = if is_echo { ECHO_PROMPT } else { MODEL_PROMPT };
        Self {
            listener,
            key,
            is_echo,
            prompt: prompt.unwrap_or(usual.into()),
            transcript: Transcript::new(Stream::Out),
            events: Vec::new(),
            reply: String::new(),
            replayed: 0,
        }
    }

    pub async fn tell(mut self, agent: &AgentId, daemon: &mut Daemon) -> Result<()> {
        Stream::Out.line(&[(
            Style::Bold,
            "phonond demo: one turn, through a cut link and a killed daemon",
        )])?;
        say("A small server and a real daemon run on a temporary directory.\n")?;
        self.narrate(
            "server",
            &format!("listens on ws://{}", self.listener.local_addr()?),
        )?;
        let mut link = self.accept(daemon).await?;
        self.narrate("daemon", "dials out, and is welcomed")?;
        self.start_turn(&mut link, agent).await?;
        let reply_bytes = if self.is_echo {
            self.prompt.len()
        } else {
            MODEL_REPLY_BYTES
        };
        self.follow(&mut link, Some(reply_bytes / 4)).await?;

        drop(link);
        let cut = match self.events.last() {
            Some(last) => format!("cuts the link after seq {}", last.seq),
            None => "cuts the link, and loses the event in flight".into(),
        };
        self.interject(
            "server",
            &format!("{cut}, and stays away for {} s", OUTAGE.as_secs()),
        )?;
        tokio::time::sleep(OUTAGE).await;
        let mut link = self.accept(daemon).await?;
        self.narrate(
            "daemon",
            "has dialled again, and replays what it stored meanwhile\n",
        )?;
        self.follow(&mut link, Some(reply_bytes * 2 / 3)).await?;

        daemon.kill().await?;
        self.interject("daemon", "is killed with SIGKILL")?;
        daemon.start_again()?;
        let mut link = self.accept(daemon).await?;
        self.narrate(
            "daemon",
            "is started again, and goes on from its last commit\n",
        )?;
        self.follow(&mut link, None).await?;
        self.conclude()
    }

    async fn accept(&self, daemon: &mut Daemon) -> Result<Link> {
        tokio::select! {
            link = Link::accept(&self.listener, &self.key, self.events.last()) => Ok(link?),
            () = daemon.exited() => Err(DemoError::DaemonStopped),
        }
    }

    async fn start_turn(&mut self, link: &mut Link, wanted: &AgentId) -> Result<()> {
        let ListResponse { agents } = link.call("discovery.list", json!({})).await?;
        let agent = choose(agents, wanted)?;
        let project = json!({"name": "demo", "git": false});
        let project: Value = link.call("project.create", project).await?;
        let session = json!({
            "project": project["project"]["projectId"],
            "agent": agent.agent_id,
            "model": DEFAULT_MODEL,
            "verbosity": "tools",
        });
        let session: Descriptor = link.call("session.create", session).await?;
        self.narrate(
            "server",
            &format!("opens a session on {}", agent.display_name),
        )?;
        let input = json!({"sessionId": session.session_id, "input": self.prompt});
        let IgnoredAny = link.call("session.send", input).await?;
        let sent = match self.is_echo {
            true => "sends a prompt, which this agent only repeats\n".into(),
            false => format!("sends: {}\n", shorten(&self.prompt, 100)),
        };
        Ok(self.narrate("server", &sent)?)
    }

    /// Takes events until the reply has `bytes`, or with None to the turn's end.
    async fn follow(&mut self, link: &mut Link, bytes: Option<usize>) -> Result<()> {
        let connected_at = Time::now();
        while bytes.is_none_or(|bytes| self.reply.len() < bytes) {
            let event = self.next_event(link).await?;
            let is_last = event.body.ending().is_some();
            // The reply was shorter than expected, so its end is what the next fault takes.
            if is_last && bytes.is_some() {
                break;
            }
            self.replayed += usize::from(event.at < connected_at);
            self.take(link, event).await?;
            if is_last {
                break;
            }
        }
        Ok(())
    }

    async fn next_event(&mut self, link: &mut Link) -> Result<Event> {
        loop {
            match link.next().await? {
                Incoming::Event(event) => return Ok(event),
                Incoming::Hook(id, hook) => link.answer(&id, &self.review(&hook).await?).await?,
            }
        }
    }

    async fn review(&mut self, hook: &FiredParams) -> io::Result<Value> {
        self.transcript.close_line()?;
        if terminal::confirm(&format!("Allow {}?", describe_call(&hook.payload))).await? {
            return Ok(json!({"action": "continue"}));
        }
        self.narrate("server", "refuses the tool call")?;
        Ok(json!({"action": "abort", "reason": "The user did not approve this call."}))
    }

    async fn take(&mut self, link: &mut Link, event: Event) -> Result<()> {
        if let Body::Message {
            role: Role::Assistant,
            text,
            ..
        } = &event.body
        {
            self.reply.push_str(text);
        }
        self.transcript.show(&event.body)?;
        link.acknowledge(&event).await?;
        self.events.push(event);
        Ok(())
    }

    fn conclude(&self) -> Result<()> {
        let Some(Body::Result {
            text,
            status: TurnStatus::Completed,
            ..
        }) = self.events.last().map(|event| &event.body)
        else {
            return Err(DemoError::TurnFailed);
        };
        let in_order = (0..).zip(&self.events).all(|(seq, event)| event.seq == seq);
        if !in_order || *text != self.reply {
            return Err(DemoError::Lossy);
        }
        say("")?;
        let (events, replayed) = (plural(self.events.len(), "event"), self.replayed);
        for finding in [
            &format!(
                "The server got {events} in order, {replayed} of them replayed: none lost, none twice."
            ),
            "Joined, they are exactly the agent's final reply.",
        ] {
            Stream::Out.line(&[(Style::Good, "✓ "), (Style::Plain, finding)])?;
        }
        say("\nNext:")?;
        if self.is_echo {
            say(
                "  phonond demo --agent claude-code   the same with a real agent; also codex, gemini, opencode",
            )?;
        }
        Ok(say(
            "  phonond init                       set this machine up",
        )?)
    }

    fn narrate(&self, who: &str, does: &str) -> io::Result<()> {
        Stream::Out.line(&[(Style::Accent, &format!("  {who}  ")), (Style::Dim, does)])
    }

    /// Narrates in the middle of the reply.
    fn interject(&mut self, who: &str, does: &str) -> io::Result<()> {
        self.transcript.aside(Style::Plain, "")?;
        self.narrate(who, does)
    }
}

/// `hermes` stands for its first profile.
fn choose(mut agents: Vec<AgentDescriptor>, wanted: &AgentId) -> Result<AgentDescriptor> {
    let named = agents.iter().position(|agent| agent.agent_id == *wanted);
    let first = (!agents.is_empty() && !wanted.contains(':')).then_some(0);
    let Some(at) = named.or(first) else {
        let ids: Vec<_> = agents.iter().map(|agent| &*agent.agent_id).collect();
        return Err(DemoError::UnknownAgent(wanted.clone(), ids.join(", ")));
    };
    let agent = agents.swap_remove(at);
    match &agent.unavailable_reason {
        Some(why) => Err(Code::AgentUnavailable
            .because(format!("{wanted} is unavailable: {why}"))
            .into()),
        None => Ok(agent),
    }
}
