// Workflows, and one of them as a live graph.

import { get, path, post } from "../api/client.js";
import { loadWaiting } from "../api/waiting.js";
import { h } from "../lib/dom.js";
import { count, dotted, duration, tokens } from "../lib/format.js";
import { markdown } from "../markdown/render.js";
import { approvalCard } from "../ui/approval.js";
import { guardedButton } from "../ui/buttons.js";
import { ago, callout, code, empty, fold, heading, linkButton, page, row, section } from "../ui/layout.js";
import { live, liveList, pagesOf } from "../ui/live.js";
import { questionCard } from "../ui/question.js";
import { badge, statusIcon } from "../ui/status.js";
import { graph } from "../workflow/graph.js";

/** @import { Workflow, WorkflowNode } from "../api/types.js" */

const MODES = { dag: "DAG", graph: "Routed graph", discussion: "Discussion" };
const NAMES_SHOWN = 4;
const CANCELLING = {
  question: "Cancel this workflow?",
  consequence: "Running nodes are stopped and no other starts. Whoever started it can resume it later.",
};

/** @param {AbortSignal} signal */
export function workflowsPage(signal) {
  const none = () =>
    empty("workflow", "No workflows yet", "A server or a script starts one with ", code("workflow.run"), ".");
  return page(
    heading("Workflows", { about: "Several agents at work on one job." }),
    liveList(signal, pagesOf("/api/workflows", "workflows"), workflowRow, none),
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

/** @param {Workflow} workflow */
function workflowRow(workflow) {
  const { workflowId, tenant, mode, nodes, status, createdAt } = workflow;
  const done = nodes.filter((node) => node.status === "completed").length;
  return row({
    key: workflowId,
    href: path`#/workflows/${workflowId}`,
    title: nameOf(workflow),
    about: dotted(tenant, MODES[mode], `${done} of ${count(nodes.length, "node")} done`),
    aside: [ago(createdAt), badge(status)],
  });
}

/** @type {(signal: AbortSignal, id: string) => HTMLElement} */
export function workflowPage(signal, id) {
  const load = async () => {
    /** @type {Workflow} */
    const workflow = await get(path`/api/workflows/${id}`);
    return { workflow, ...(await loadWaiting([id, ...workflow.nodes.map(({ sessionId }) => sessionId)])) };
  };
  const state = live(signal, load, ({ workflow, approvals, forms }) => {
    const { tenant, mode, status, nodes, createdAt, completedAt, error, finalText } = workflow;
    const isLive = status === "queued" || status === "running";
    return [
      heading(nameOf(workflow), {
        back: ["Workflows", "#/workflows"],
        about: [
          badge(status),
          dotted(tenant, MODES[mode], (isLive || completedAt) && duration(createdAt, completedAt)),
          " · ",
          ago(createdAt),
        ],
        actions: isLive && guardedButton("Cancel workflow", CANCELLING, () => post(path`/api/workflows/${id}/cancel`)),
      }),
      graph(workflow),
      error && callout("error", error),
      approvals.map((approval) => approvalCard(approval)),
      forms.map((form) => questionCard(form)),
      finalText && section("Result", h("div", { class: "card padded" }, markdown(finalText))),
      section("Nodes", h("div", { class: "card rows" }, nodes.map(nodeDetails))),
    ];
  });
  return page(state);
}

/** @param {WorkflowNode} node */
function nodeDetails({
  nodeId,
  status,
  role,
  agent,
  model,
  sessionId,
  startedAt,
  completedAt,
  iterations = 0,
  error,
  result,
}) {
  const took = startedAt && (completedAt || status === "running") && duration(startedAt, completedAt);
  const about = dotted(role, agent, model, iterations > 1 && count(iterations, "turn"), took, tokens(result?.usage));
  const summary = [
    statusIcon(status),
    h("div", { class: "grow" }, h("div", { class: "row-title clip" }, nodeId), h("div", { class: "about" }, about)),
  ];
  const outcome = error ? h("p", { class: "failure" }, error) : markdown(result?.text || "No output so far.");
  return fold(summary, [outcome, sessionId && linkButton("Transcript", path`#/sessions/${sessionId}`, "small")], {
    key: nodeId,
  });
}
