//! What a plan run says to its agent, and how it reads the replies.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::order;
use crate::protocol::plan::{Plan, Step};
use crate::protocol::{Error, Result, fence, params};
use crate::sys::rpc::parse_value;

/// Starts the last line of the reply to a step that the agent could not do.
const GIVING_UP: &str = "STEP FAILED:";

const PLAN_FORMAT: &str = "\
You may read whatever you need, but change nothing and carry out no step yet. \
End your reply with the plan as a fenced `json` block that holds one object:
- \"goal\": the goal in one line
- \"reasoning\": why you chose these steps
- \"steps\": as few steps as will do, each an object with
  - \"index\": 0 for the first, then 1, and so on
  - \"description\": an instruction that is complete in itself
  - \"requiresApproval\": true if the step changes anything, else false
  - \"dependsOn\" (optional): the indexes of the steps of this plan that it needs
  - \"toolName\" and \"args\" (optional): a tool that suits it, and its arguments";

/// Why a plan is needed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Occasion {
    Start,
    Failure { step: String, error: String },
}

pub fn planning(goal: &str, occasion: &Occasion, problem: Option<&str>) -> String {
    let request = match (problem, occasion) {
        (Some(problem), _) => {
            format!("Your reply held no valid plan ({problem}). Give the whole plan again.")
        }
        (None, Occasion::Start) => "Make a plan for the goal below.".into(),
        (None, Occasion::Failure { step, error }) => format!(
            "This step failed:\n> {}\n\nThe cause:\n> {}\n\n\
             Make a new plan for the work that remains. Leave out what is already done.",
            quoted(step),
            quoted(error)
        ),
    };
    format!("{request}\n\n{PLAN_FORMAT}\n\nThe goal:\n{goal}")
}

fn quoted(text: &str) -> String {
    text.trim().replace('\n', "\n> ")
}

/// `goal` is for an agent that has not heard it yet.
pub fn step(step: &Step, goal: Option<&str>) -> String {
    let mut parts =
        Vec::from_iter(goal.map(|goal| format!("The overall goal:\n> {}", quoted(goal))));
    parts.push(format!(
        "Carry out the one step below, as it is written here, and then say briefly what came of it. \
         You may make changes now. Leave the other steps for later. \
         If you cannot do it, end your reply with a line that starts with \"{GIVING_UP}\" and gives the reason."
    ));
    parts.extend(
        step.tool_name
            .iter()
            .map(|name| format!("Suggested tool: {name}")),
    );
    parts.extend(
        step.args
            .iter()
            .map(|args| format!("Suggested arguments: {args}")),
    );
    parts.push(format!("The step:\n{}", step.description));
    parts.join("\n\n")
}

/// The reason that an agent gave for not doing its step.
pub fn given_up(reply: &str) -> Option<&str> {
    let last_line = reply.trim_end().lines().next_back()?;
    let reason = last_line
        .trim_start_matches(['*', ' '])
        .strip_prefix(GIVING_UP)?;
    Some(reason.trim_matches(['*', ' ']))
}

/// The last valid plan in a reply, or else the fault in its last attempt at one.
pub fn read_plan(reply: &str) -> Result<Plan> {
    let is_json = |tag: &str| tag.is_empty() || tag.eq_ignore_ascii_case("json");
    let fenced = fence::blocks(reply).filter_map(|(tag, body)| is_json(tag).then_some(body));
    let bare = reply.trim_start().starts_with('{').then_some(reply);
    let none = Err(Error::invalid("it has no fenced json block"));
    bare.into_iter()
        .chain(fenced)
        .map(parse)
        .fold(none, |best, next| match (best, next) {
            (Ok(plan), Err(_)) => Ok(plan),
            (_, next) => next,
        })
}

fn parse(json: &str) -> Result<Plan> {
    let value = parse_value(json)?;
    let mut plan = params::decode(params::without_nulls(value))?;
    order::check(&mut plan, &BTreeSet::new())?;
    Ok(plan)
}

#[cfg(test)]
mod tests {
    use super::*;

    const PLAN: &str = r#"{"steps": [{"index": 0, "description": "Use ```", "toolName": null}]}"#;

    #[test]
    fn a_plan_is_found_however_the_reply_frames_it() {
        for reply in [
            PLAN.to_owned(),
            format!("Here:\r\n```JSON\r\n{PLAN}\r\n```\r\n"),
            format!("```\n{PLAN}\n```"),
            format!("```json\n{{\"draft\": 1}}\n```\n```json\n{PLAN}\n```\n```json\n[]\n```"),
        ] {
            assert_eq!(read_plan(&reply).unwrap().steps[0].description, "Use ```");
        }
    }

    #[test]
    fn our_own_request_is_not_mistaken_for_a_plan_or_a_failure() {
        assert!(read_plan(&planning("Tidy up", &Occasion::Start, None)).is_err());
        assert_eq!(given_up(&step(&parse(PLAN).unwrap().steps[0], None)), None);
    }

    #[test]
    fn only_the_last_line_gives_up() {
        assert_eq!(
            given_up("Tried.\n**STEP FAILED: no disk**\n"),
            Some("no disk")
        );
        assert_eq!(given_up("STEP FAILED: at first\nThen it worked."), None);
    }
}
