// One run: its plan as it is written, its gates, and its steps as they are taken.

import { get, path, post } from "../api/client.js";
import { follow } from "../api/stream.js";
import { loadWaiting } from "../api/waiting.js";
import { h } from "../lib/dom.js";
import { count, dotted } from "../lib/format.js";
import { oncePerFrame, refresh, whileVisible } from "../lib/tasks.js";
import { GrowingMarkdown, markdown } from "../markdown/render.js";
import { gateForm } from "../run/gate.js";
import { approvalCard } from "../ui/approval.js";
import { guardedButton } from "../ui/buttons.js";
import { ago, callout, heading, linkButton, page, section } from "../ui/layout.js";
import { live } from "../ui/live.js";
import { questionCard } from "../ui/question.js";
import { badge, statusIcon } from "../ui/status.js";

/** @import { Subscription } from "../api/stream.js" */
/** @import { Run, RunStep } from "../api/types.js" */

const ENDED = ["COMPLETED", "FAILED", "CANCELLED"];
const PROGRESS = [
  "plan_approval_requested",
  "step_approval_requested",
  "step_start",
  "step_complete",
  "tool",
  "complete",
];
const CANCELLING = {
  question: "Cancel this run?",
  consequence: "The step under way is interrupted and no other starts. Changes already made stay.",
};

/** @type {(signal: AbortSignal, id: string) => HTMLElement} */
export function runPage(signal, id) {
  const ended = new AbortController();
  const draft = section("Planning", planStream(id, AbortSignal.any([signal, ended.signal])));
  draft.hidden = true;

  const load = async () => {
    /** @type {Run} */
    const run = await get(path`/api/agent/${id}`);
    return { run, ...(await loadWaiting([run.sessionId])) };
  };
  const state = live(signal, load, ({ run, approvals, forms }) => {
    draft.hidden = run.status !== "PLANNING";
    if (ENDED.includes(run.status)) ended.abort();
    const steps = run.gate ? run.steps.filter(({ status }) => status !== "pending") : run.steps;
    return [
      runHeading(run),
      run.error && callout("error", run.error),
      approvals.map((approval) => approvalCard(approval)),
      forms.map((form) => questionCard(form)),
      steps.length > 0 && section("Steps", progress(run.steps), h("ol", { class: "card rows" }, steps.map(stepRow))),
      run.gate && gateForm(run, run.gate),
      run.summary && section("Summary", h("div", { class: "card padded" }, markdown(run.summary))),
    ];
  });
  return page(state, draft);
}

/**
 * The planner's reply so far. The run's other events only say that it is time to load it again.
 * @param {string} runId
 * @param {AbortSignal} signal
 */
function planStream(runId, signal) {
  let reply = new GrowingMarkdown();
  let arrived = "";
  const element = h("div", { class: "card padded plan-draft" });
  const draw = oncePerFrame(() => {
    reply.append(arrived);
    arrived = "";
    if (!reply.element.parentNode) element.replaceChildren(reply.element);
  });
  const reload = oncePerFrame(refresh);
  /** @type {Subscription} */
  const subscription = {
    area: "agent",
    query: { runId },
    on: {
      ...Object.fromEntries(PROGRESS.map((name) => [name, reload])),
      plan_token: ({ text }) => {
        arrived += text;
        draw();
      },
      plan_ready: () => {
        [reply, arrived] = [new GrowingMarkdown(), ""];
        element.replaceChildren();
        reload();
      },
    },
  };
  whileVisible(signal, (shown) => follow(subscription, shown));
  return element;
}

/** @param {Run} run */
function runHeading({ runId, goal, status, agent, model, replans, sessionId, createdAt }) {
  return heading(goal, {
    back: ["Runs", "#/runs"],
    about: [badge(status), dotted(agent, model, replans && count(replans + 1, "plan")), " · ", ago(createdAt)],
    actions: [
      linkButton("Transcript", path`#/sessions/${sessionId}`),
      !ENDED.includes(status) && guardedButton("Cancel run", CANCELLING, () => post(path`/api/agent/${runId}/cancel`)),
    ],
  });
}

/** @param {RunStep[]} steps */
function progress(steps) {
  const done = steps.filter(({ status }) => status === "completed").length;
  const bar = h("progress", { class: "grow", value: done, max: steps.length, "aria-label": "Steps completed" });
  return h("div", { class: "actions" }, bar, h("small", {}, `${done} of ${steps.length} done`));
}

/** @param {RunStep} step */
function stepRow({ description, status, result, error }) {
  const outcome = error ? h("p", { class: "failure" }, error) : result && markdown(result);
  return h(
    "li",
    { class: "row step" },
    statusIcon(status),
    h("div", { class: "grow" }, h("div", { class: "row-title plain" }, description), outcome),
  );
}
