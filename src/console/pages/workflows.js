// Workflows, and one of them as a live graph.

import { get, path, post } from "../api/client.js";
import { loadWaiting } from "../api/waiting.js";
import { Asks } from "../ask/list.js";
import { outcomeOf } from "../ask/review.js";
import { h } from "../lib/dom.js";
import { count, dotted, duration, tokens, words } from "../lib/format.js";
import { refresh } from "../lib/tasks.js";
import { guardedButton } from "../ui/buttons.js";
import {
  ago,
  callout,
  code,
  empty,
  fold,
  heading,
  line,
  linkButton,
  page,
  projectName,
  row,
  rows,
  section,
} from "../ui/layout.js";
import { live, liveList, pagesOf } from "../ui/live.js";
import { markdown } from "../ui/rendered.js";
import { badge, statusIcon } from "../ui/status.js";
import { graph } from "../workflow/graph.js";

/** @import { Entry } from "../api/types.js" */
/** @import { Workflow, WorkflowNode } from "../workflow/graph.js" */
/** @import { Waiting } from "../api/waiting.js" */

const MODES = { dag: "DAG", graph: "Routed graph", discussion: "Discussion" };
const NAMES_SHOWN = 4;
const LATEST_ENTRIES = 300;
const CANCELLING = {
  question: "Cancel this workflow?",
  consequence: "Running nodes are stopped and no other starts. Whoever started it can resume it later.",
};

/** @param {AbortSignal} signal */
export function workflowsPage(signal) {
  const none = () =>
    empty("workflow", "No workflows yet", "A server or a script starts one with ", code("workflow.run"), ".");
  const stored = pagesOf("/api/workflows", "workflows");
  /** @type {typeof stored} */
  const pages = async (cursor) => {
    const [{ items, next }, waiting] = await Promise.all([stored(cursor), loadWaiting()]);
    return { items: items.map((workflow) => asSeen(workflow, waiting)), next };
  };
  return page(
    heading("Workflows", { about: "Several agents at work on one job." }),
    liveList(signal, pages, workflowRow, none),
  );
}

/**
 * A workflow has no name of its own, so its nodes stand in for one.
 * @param {Workflow} workflow
 */
function nameOf({ nodes }) {
  const names = nodes.slice(0, NAMES_SHOWN).map(({ nodeId }) => nodeId);
  return names.join(", ") + (nodes.length > NAMES_SHOWN ? ` and ${nodes.length - NAMES_SHOWN} more` : "");
}

/**
 * The wire's statuses say too little: "running" may be held up, and "completed" may hide failures.
 * @type {(workflow: Workflow, waiting: Waiting) => Workflow}
 */
function asSeen(workflow, { blocked }) {
  const nodes = workflow.nodes.map((node) =>
    node.status === "running" && blocked.has(node.sessionId) ? { ...node, status: "waiting" } : node,
  );
  const has = (/** @type {string} */ status) => nodes.some((node) => node.status === status);
  let { status } = workflow;
  if (status === "running" && blocked.has(workflow.workflowId)) status = "waiting";
  if (status === "completed" && has("failed")) {
    const isTotal = nodes.every((node) => node.status === "failed");
    status = isTotal ? "every node failed" : "completed with failures";
  }
  return { ...workflow, status, nodes };
}

/** @param {Workflow} workflow */
function workflowRow(workflow) {
  const { workflowId, tenant, projectDirs, mode, nodes, status, createdAt } = workflow;
  const done = nodes.filter((node) => node.status === "completed").length;
  return row({
    key: workflowId,
    href: path`#/workflows/${workflowId}`,
    title: nameOf(workflow),
    about: line(tenant, ...projectDirs.map(projectName), MODES[mode], `${done} of ${count(nodes.length, "node")} done`),
    aside: [ago(createdAt), badge(status)],
  });
}

/** @type {(signal: AbortSignal, id: string) => HTMLElement} */
export function workflowPage(signal, id) {
  const asks = new Asks();
  const load = async () => {
    const [stored, waiting] = await Promise.all([get(path`/api/workflows/${id}`), loadWaiting(id)]);
    const workflow = asSeen(stored, waiting);
    const unfolded = new Set([...state.querySelectorAll("details[open]")].map((each) => each.getAttribute("data-key")));
    const watched = workflow.nodes.filter((node) => isAtWork(node) && unfolded.has(node.nodeId));
    const said = new Map(
      await Promise.all(watched.map(async (node) => /** @type {const} */ ([node, await latestWords(node)]))),
    );
    return { workflow, waiting, said };
  };
  /** @type {HTMLElement} */
  const state = live(signal, load, ({ workflow, waiting, said }) => {
    const { tenant, projectDirs, mode, status, nodes, reviews, createdAt, completedAt, error, finalText } = workflow;
    const isLive = ["queued", "running", "waiting"].includes(status);
    const took = (isLive || completedAt) && duration(createdAt, completedAt);
    return [
      heading(nameOf(workflow), {
        back: ["Workflows", "#/workflows"],
        about: [badge(status), line(tenant, ...projectDirs.map(projectName), MODES[mode], took, ago(createdAt))],
        actions: isLive && guardedButton("Cancel workflow", CANCELLING, () => post(path`/api/workflows/${id}/cancel`)),
      }),
      graph(workflow, state.clientWidth),
      asks.show(waiting),
      error && callout("error", error),
      finalText && section("Result", h("div", { class: "card padded" }, markdown(finalText))),
      reviews && section("Reviews", rows(reviews.map(reviewRow))),
      section(
        "Nodes",
        h(
          "div",
          { class: "card rows" },
          nodes.map((node) => nodeDetails(node, said.get(node))),
        ),
      ),
    ];
  });
  state.addEventListener("toggle", refresh, true);
  addEventListener("resize", refresh, { signal });
  return page(state);
}

/** @param {WorkflowNode} node */
const isAtWork = ({ status }) => status === "running" || status === "waiting";

/**
 * The end of what a node has written in its present turn.
 * @param {WorkflowNode} node
 */
async function latestWords({ sessionId = "" }) {
  /** @type {{ entries: Entry[] }} */
  const { entries } = await get(path`/api/sessions/${sessionId}/transcript`, {
    before: "end",
    limit: LATEST_ENTRIES,
  }).catch(() => ({ entries: [] }));
  const start = entries.findLastIndex(({ type }) => type === "input" || type === "retract");
  const pieces = entries
    .slice(start + 1)
    .map((entry) => (entry.type === "message" && entry.role === "assistant" ? entry.text : ""));
  return (start < 0 && pieces.some(Boolean) ? "…" : "") + pieces.join("");
}

/** @param {NonNullable<Workflow["reviews"]>[number]} review */
function reviewRow(review) {
  const { at, feedback, reviewer } = review;
  const about = [
    feedback && h("p", { class: "plain notice-body" }, feedback),
    line(reviewer && `by ${reviewer}`, ago(at)),
  ];
  return row({ key: at, lead: statusIcon(outcomeOf(review)), title: words(outcomeOf(review)), about });
}

/** @type {(node: WorkflowNode, said?: string) => HTMLElement} */
function nodeDetails(node, said) {
  const { nodeId, status, role, agent, model, sessionId, startedAt, completedAt, iterations = 0, error, result } = node;
  const took = startedAt && (completedAt || isAtWork(node)) && duration(startedAt, completedAt);
  const turns = iterations > 1 ? [count(iterations, "turn"), took && `the last took ${took}`] : [took];
  const about = dotted(
    words(status),
    role,
    agent,
    model,
    ...turns,
    tokens(node.totalUsage ?? (iterations > 1 ? undefined : result?.usage)),
  );
  const summary = [
    statusIcon(status),
    h("div", { class: "grow" }, h("div", { class: "row-title" }, nodeId), h("div", { class: "about" }, about)),
  ];
  const silence = isAtWork(node)
    ? "It is at work. Its transcript has each step."
    : result
      ? "It wrote nothing."
      : "It has not run.";
  const text = isAtWork(node) ? said : result?.text;
  const outcome = error
    ? h("p", { class: "failure" }, error)
    : text
      ? markdown(text)
      : h("p", { class: "about" }, silence);
  return fold(summary, [outcome, sessionId && linkButton("Transcript", path`#/sessions/${sessionId}`, "small")], {
    key: nodeId,
  });
}
