//! What the demo's server does, told as it happens. Every figure is one that it observed.

use std::io;
use std::time::Duration;

use serde::de::IgnoredAny;
use serde_json::{Value, json};
use tokio::net::TcpListener;

use super::server::{Event, Incoming, Link};
use super::{DemoError, Result};
use crate::cli::terminal::{self, Stream, Style, Transcript, describe_call, plural, say, shorten};
use crate::protocol::discovery::{AgentDescriptor, DEFAULT_MODEL, ListResponse};
use crate::protocol::hook::FiredParams;
use crate::protocol::session::{Descriptor, Role};
use crate::protocol::stream::{Body, TurnStatus};
use crate::protocol::{AgentId, Code, Time};

/// Timed so that the cut falls after its first sentence, and the outage covers the second.
const ECHO_PROMPT: &str = "\
    These words stream live from an agent to a server, until the network fails. \
    The agent goes on, and what it says is kept on disk, then replayed in full. \
    Now it is live again, with nothing lost.";

const MODEL_PROMPT: &str =
    "In about 100 words, and with no tools, explain why a message queue needs acknowledgements.";

/// Nobody knows how long a model's reply will be. This is about half of one to `MODEL_PROMPT`.
const MODEL_HALFWAY_BYTES: usize = 250;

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
        }
    }

    pub async fn tell(mut self, agent: &AgentId) -> Result<()> {
        Stream::Out.line(&[(
            Style::Bold,
            "phonond demo: one turn, over a link that fails",
        )])?;
        say("A server and a real daemon run in this process, on a temporary directory.\n")?;
        self.narrate(
            "server",
            &format!("listens on ws://{}", self.listener.local_addr()?),
        )?;
        let mut link = Link::accept(&self.listener, &self.key, None).await?;
        self.narrate("daemon", "dials out, and is welcomed")?;
        self.start_turn(&mut link, agent).await?;
        self.follow_until_halfway(&mut link).await?;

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
        let mut link = Link::accept(&self.listener, &self.key, self.events.last()).await?;
        let replayed = self.follow_to_the_end(&mut link).await?;
        self.conclude(replayed)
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

    async fn follow_until_halfway(&mut self, link: &mut Link) -> Result<()> {
        let halfway = match self.is_echo {
            true => self.prompt.len() * 2 / 5,
            false => MODEL_HALFWAY_BYTES,
        };
        while self.reply.len() < halfway {
            let event = self.next_event(link).await?;
            // The reply was shorter than expected, so its end is what the cut takes.
            if event.body.ending().is_some() {
                break;
            }
            self.take(link, event).await?;
        }
        Ok(())
    }

    /// Gives the number of events that had waited in the daemon's database.
    async fn follow_to_the_end(&mut self, link: &mut Link) -> Result<usize> {
        let back = Time::now();
        self.narrate(
            "daemon",
            "has dialled again, and replays what it stored meanwhile\n",
        )?;
        let (mut replayed, mut is_live) = (0, false);
        loop {
            let event = self.next_event(link).await?;
            let is_last = event.body.ending().is_some();
            if event.at < back {
                replayed += 1;
            } else if !is_last && !std::mem::replace(&mut is_live, true) {
                self.interject(
                    "daemon",
                    &format!("has caught up: seq {} is live\n", event.seq),
                )?;
            }
            self.take(link, event).await?;
            if is_last {
                return Ok(replayed);
            }
        }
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

    fn conclude(&self, replayed: usize) -> Result<()> {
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
        let events = plural(self.events.len(), "event");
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
