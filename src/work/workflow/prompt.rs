//! Everything that a workflow says to its agents. Text from others always starts on its own line.

use serde::{Deserialize, Serialize};

use crate::protocol::fit;
use crate::protocol::workflow::{
    Discussion, Graph, Node, NodeId, NodeState, Placement, Review, SharedContext,
};
use crate::workspace::Workdir;

/// The most of one remark, and of all together, that a speaker is shown again.
const REMARK_BYTES: usize = 2000;
const TRANSCRIPT_BYTES: usize = 32_000;

const DIRECTIVES: &str = r#"Steer by putting directives in your reply. Each is a fenced block that holds one JSON object:

```phonon.workflow.route
{"to": "<worker id>", "message": "<what it is to do>"}
```

The end of the tag is the kind:
- route {"to", "message"}: gives a worker a task. "to" may be a list.
- feedback {"to", "message"}: asks a worker to revise its work.
- reply {"to", "keystroke"}: answers a question that a worker asked.
- human_review {"title", "summary", "artifacts"?: [{"path", "role"?}], "timeoutSeconds"?}: asks a person. Approval ends the workflow; a rejection comes back to you.
- done {"finalSummary"?}: ends the workflow at once, and drops the reply's other directives.

Each may also have a "reason". They are carried out in order, and then you are given the results. A reply without a directive fails the workflow."#;

/// What a node, or the reviewer, said in a round.
#[derive(Clone, Serialize, Deserialize)]
pub struct Remark {
    pub from: NodeId,
    pub text: String,
}

impl Remark {
    /// The node's reply, or a report of its failure.
    pub fn of(state: &NodeState) -> Self {
        let failure = || format!("[FAILED] {}", state.error.as_deref().unwrap_or_default());
        Self {
            from: state.node_id.clone(),
            text: state.text().map_or_else(failure, Into::into),
        }
    }

    pub fn rejection(review: &Review) -> Self {
        let parts = [
            ("Reviewer: ", &review.reviewer),
            ("Feedback:\n", &review.feedback),
        ];
        let given = parts.map(|(label, text)| Some(format!("\n{label}{}", text.as_ref()?)));
        let details: String = given.into_iter().flatten().collect();
        Self {
            from: "__human_review__".into(),
            text: format!("[HUMAN REVIEW REJECTED]{details}"),
        }
    }
}

fn listed<'a>(remarks: impl IntoIterator<Item = &'a Remark>) -> String {
    let entry = |Remark { from, text }: &Remark| format!("[{from}]\n{text}\n\n");
    remarks.into_iter().map(entry).collect()
}

/// A node's system context. `files` holds the path and text of each shared file.
pub fn system(
    node: &Node,
    workdir: &Workdir,
    shared: &SharedContext,
    files: &[(&str, String)],
) -> String {
    let role = node.role.as_deref().unwrap_or("n/a");
    let mut sections = vec![format!(
        "You are the node \"{}\" of a workflow.\nRole: {role}\nProject: {}\nWorking directory: {}",
        node.node_id,
        workdir.project(),
        workdir.dir.display()
    )];
    let text = shared.text.iter().filter(|text| !text.is_empty());
    sections.extend(text.map(|text| format!("# Shared Workflow Context\n\n{text}")));
    for (path, text) in files {
        let longest_run = text.split(|c| c != '`').map(str::len).max();
        let fence = "`".repeat(longest_run.unwrap_or(0).max(2) + 1);
        let text = text.strip_suffix('\n').unwrap_or(text);
        sections.push(format!("# Shared File: {path}\n\n{fence}\n{text}\n{fence}"));
    }
    if let Some(own) = node.system_prompt.clone() {
        match shared.placement {
            Some(Placement::Prepend) => sections.push(own),
            Some(Placement::Append) | None => sections.insert(0, own),
        }
    }
    sections.join("\n\n")
}

pub fn dag_input(input: &str, upstream: &[NodeState]) -> String {
    let results = upstream.iter().filter_map(|state| {
        let text = state.text().filter(|text| !text.is_empty())?;
        let (id, role) = (&state.node_id, state.role.as_deref().unwrap_or("n/a"));
        Some(format!(
            "\n\n[upstream node \"{id}\" (role={role}) result]\n{text}"
        ))
    });
    results.fold(input.to_owned(), |input, result| input + &result)
}

pub fn executor_opening(graph: &Graph, input: Option<&str>) -> String {
    let worker = |node: &Node| {
        let role = node.role.as_deref().unwrap_or("n/a");
        format!("- {} (role: {role}, agent: {})\n", node.node_id, node.agent)
    };
    let workers: String = graph.workers.iter().map(worker).collect();
    let edges = graph.communication_graph.edges.iter();
    let edges: String = edges
        .map(|edge| format!("- {} -> {}\n", edge.from, edge.to))
        .collect();
    let task: Vec<_> = input
        .into_iter()
        .chain(graph.executor.input.as_deref())
        .collect();
    format!(
        "You are \"{}\", the executor of a workflow, and have up to {} rounds to direct its workers.\n\n\
         Workers:\n{workers}\n\
         Allowed edges (you can reach only a worker that an edge leads to from you):\n{edges}\n\
         {DIRECTIVES}\n\nThe task:\n{}",
        graph.executor.node_id,
        graph.max_rounds(),
        task.join("\n\n")
    )
}

pub fn executor_results(round: u32, max_rounds: u32, results: &[Remark]) -> String {
    let next = if round == max_rounds {
        "That was the last round: only the directive `done` can follow."
    } else {
        "Give your next directives, or `done` if the task is complete."
    };
    format!(
        "Results of round {round} of {max_rounds}:\n\n{}{next}",
        listed(results)
    )
}

/// `said` is the discussion so far, of which the speaker is shown the end.
pub fn speaker(discussion: &Discussion, round: u32, me: &NodeId, said: &[Remark]) -> String {
    let others = said.iter().filter(|remark| remark.from != *me);
    let recent = latest(others, TRANSCRIPT_BYTES);
    let transcript = match listed(recent) {
        remarks if remarks.is_empty() => remarks,
        remarks => format!("What the others have said, shortened:\n\n{remarks}"),
    };
    let consensus = discussion.consensus_signal().map(|signal| {
        format!(" If, and only if, everyone is agreed, include {signal} to end the discussion.")
    });
    format!(
        "Round {round} of a discussion. The topic:\n{}\n\n{transcript}Give your contribution.{}",
        discussion.topic,
        consensus.unwrap_or_default()
    )
}

/// Adds a round to the discussion so far, which keeps little more than speakers are shown again.
pub fn remember(said: &mut Vec<Remark>, round: impl Iterator<Item = Remark>) {
    for mut remark in round {
        fit::cut(&mut remark.text, REMARK_BYTES);
        said.push(remark);
    }
    let kept = latest(said.iter(), 4 * TRANSCRIPT_BYTES).len();
    said.drain(..said.len() - kept);
}

/// The last remarks that fit in `budget` bytes, oldest first.
fn latest<'a>(said: impl DoubleEndedIterator<Item = &'a Remark>, budget: usize) -> Vec<&'a Remark> {
    let mut used = 0;
    let fitting = said.rev().take_while(|remark| {
        used += remark.from.len() + remark.text.len();
        used <= budget
    });
    let mut latest = Vec::from_iter(fitting);
    latest.reverse();
    latest
}

pub fn chairman<'a>(
    discussion: &Discussion,
    round: u32,
    contributions: impl Iterator<Item = &'a Remark>,
) -> String {
    format!(
        "You chair a discussion. The topic:\n{}\n\nThe contributions of round {round} of at most {}:\n\n{}\
         Sum them up. To end the discussion, give its conclusion and include {} in your reply. \
         Otherwise say what the next round should settle.",
        discussion.topic,
        discussion.max_rounds(),
        listed(contributions),
        discussion.chairman_signal()
    )
}
