//! `run --adopt`: choosing one of the conversations that the owner held in an agent's own terminal.

use std::cmp::Reverse;
use std::path::Path;

use futures_util::future::join_all;
use serde_json::json;

use crate::cli::names::{self, Named};
use crate::cli::terminal::{Keyboard, Stream, Style, one_line, relative, remark, shorten, tilde};
use crate::cli::{Api, Failure, Format, Result, status};
use crate::protocol::AgentId;
use crate::protocol::conversation::{ListResponse, Summary};

/// More than fit on a screen are reached by their title.
const OFFERED: usize = 15;
const SEARCHED: u32 = 100;

struct Found(AgentId, Summary);

impl Named for Found {
    const NOUN: &str = "conversation";
    const LISTED_BY: &str = "run --adopt";

    fn id(&self) -> &str {
        &self.1.conversation_id
    }

    fn names(&self) -> Vec<String> {
        vec![self.1.title.clone()]
    }
}

impl Found {
    fn describe(&self) -> String {
        let Self(agent, about) = self;
        let (title, age) = (shorten(&about.title, 60), relative(about.updated_at));
        let open = match about.in_use {
            true => ", open elsewhere, so a copy goes on",
            false => "",
        };
        one_line(&format!("{title} ({agent}, {age}{open})"))
    }
}

/// With no title given and nobody to ask, it is the latest.
pub async fn pick(
    api: &Api,
    directory: &Path,
    agent: &Option<AgentId>,
    typed: &Option<String>,
    format: Format,
) -> Result<(AgentId, String)> {
    let mut found = list(api, directory, agent, format).await?;
    found.sort_by_key(|one| Reverse(one.1.updated_at));
    let chosen = match (typed, Keyboard::open()) {
        (Some(typed), _) => names::pick(typed, found)?,
        (None, Some(mut keyboard)) if found.len() > 1 => {
            found.truncate(OFFERED);
            found.swap_remove(choose(&mut keyboard, &found).await?)
        }
        (None, _) => found.into_iter().next().ok_or_else(|| {
            Failure::because(format!(
                "no agent has a conversation of yours in {}",
                tilde(directory)
            ))
        })?,
    };
    if !format.json {
        remark(format!("Carrying on: {}", chosen.describe()))?;
    }
    Ok((chosen.0, chosen.1.conversation_id))
}

async fn list(
    api: &Api,
    directory: &Path,
    agent: &Option<AgentId>,
    format: Format,
) -> Result<Vec<Found>> {
    let agents = match agent {
        Some(agent) => vec![agent.clone()],
        None => {
            let available = status::available_agents(api, format).await?.into_iter();
            let able = available.filter(|agent| agent.capabilities.adoption);
            able.map(|agent| agent.agent_id).collect()
        }
    };
    let lists = agents.iter().map(async |agent| {
        let params =
            json!({"agent": agent, "project": directory.to_string_lossy(), "limit": SEARCHED});
        api.rpc::<ListResponse>("conversation.list", params).await
    });
    let (mut found, mut failure) = (Vec::new(), None);
    for (agent, list) in agents.iter().zip(join_all(lists).await) {
        match list {
            Ok(list) => {
                let each = list.conversations.into_iter();
                found.extend(each.map(|about| Found(agent.clone(), about)));
            }
            Err(error) => failure = Some(error),
        }
    }
    // One agent's failure must not hide the conversations of the others.
    failure.filter(|_| found.is_empty()).map_or(Ok(found), Err)
}

async fn choose(keyboard: &mut Keyboard, found: &[Found]) -> Result<usize> {
    keyboard.discard_typed();
    for (number, one) in (1..).zip(found) {
        let number = format!("{number:>3}. ");
        Stream::Err.line(&[(Style::Accent, &number), (Style::Plain, &one.describe())])?;
    }
    loop {
        let Some(line) = keyboard.ask("Which conversation?", "[1]").await? else {
            return Err(Failure::because("no conversation was chosen"));
        };
        match line.parse::<usize>() {
            _ if line.is_empty() => return Ok(0),
            Ok(number) if (1..=found.len()).contains(&number) => return Ok(number - 1),
            _ => remark(format!("Type a number from 1 to {}.", found.len()))?,
        }
    }
}
