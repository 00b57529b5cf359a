// One run: its plan as it is written, its gates, and its steps as they are taken.

import { get, path, post } from "../api/client.js";
import { follow } from "../api/stream.js";
import { loadWaiting } from "../api/waiting.js";
import { Asks } from "../ask/list.js";
import { h, patch } from "../lib/dom.js";
import { count } from "../lib/format.js";
import { oncePerFrame, refresh, whileVisible } from "../lib/tasks.js";
import { gateForm } from "../run/gate.js";
import { guardedButton } from "../ui/buttons.js";
import { ago, callout, heading, line, linkButton, page, projectName, section } from "../ui/layout.js";
import { live } from "../ui/live.js";
import { markdown } from "../ui/rendered.js";
import { badge, statusIcon } from "../ui/status.js";

/** @import { Subscription } from "../api/stream.js" */
/** @import { PlanStepReport } from "../api/types.js" */
/** @import { Run } from "../run/gate.js" */
/** @import { Seen } from "../ui/status.js" */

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

  const asks = new Asks();
  const load = async () => {
    /** @type {Run} */
    const run = await get(path`/api/agent/${id}`);
    return { run, ...(await loadWaiting(run.sessionId)) };
  };
  const state = live(signal, load, ({ run, approvals, forms, total }) => {
    draft.hidden = run.status !== "PLANNING";
    if (ENDED.includes(run.status)) ended.abort();
    const steps = run.gate ? run.steps.filter(({ status }) => status !== "pending") : run.steps;
    return [
      runHeading(total ? { ...run, status: "waiting" } : run),
      run.error && callout("error", run.error),
      asks.show({ approvals, forms }),
      steps.length > 0 &&
        section(
          "Steps",
          progress(run),
          h(
            "ol",
            { class: "card rows" },
            steps.map((step, n) => stepRow(step, n, total > 0)),
          ),
        ),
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
  const reply = markdown("");
  let text = "";
  const element = h("div", { class: "card padded plan-draft" });
  const draw = oncePerFrame(() => patch(element, text && reply.show({ kind: "markdown", text })));
  const reload = oncePerFrame(refresh);
  /** @type {Subscription} */
  const subscription = {
    area: "agent",
    query: { runId },
    on: {
      ...Object.fromEntries(PROGRESS.map((name) => [name, reload])),
      plan_token: (token) => {
        text += token.text;
        draw();
      },
      plan_ready: () => {
        text = "";
        draw();
        reload();
      },
    },
  };
  whileVisible(signal, (shown) => follow(subscription, shown));
  return element;
}

/** @param {Seen<Run>} run */
function runHeading({ runId, goal, status, projectDir, agent, model, replans, sessionId, createdAt }) {
  return heading(goal, {
    back: ["Runs", "#/runs"],
    about: [
      badge(status),
      line(projectName(projectDir), agent, model, replans && count(replans + 1, "plan"), ago(createdAt)),
    ],
    actions: [
      linkButton("Transcript", path`#/sessions/${sessionId}`),
      !ENDED.includes(status) && guardedButton("Cancel run", CANCELLING, () => post(path`/api/agent/${runId}/cancel`)),
    ],
  });
}

/**
 * A step that failed and was planned again is no longer part of the work.
 * @param {Run} run
 */
function progress({ steps, replans }) {
  const having = (/** @type {string} */ wanted) => steps.filter(({ status }) => status === wanted).length;
  const [done, all] = [having("completed"), steps.length - Math.min(replans, having("failed"))];
  const bar = h("progress", { class: "grow", value: done, max: all, "aria-label": "Steps completed" });
  return h("div", { class: "actions" }, bar, h("small", {}, `${done} of ${all} done`));
}

/** @type {(step: PlanStepReport, place: number, isHeldUp: boolean) => HTMLElement} */
function stepRow({ description, status, result, error }, place, isHeldUp) {
  const outcome = error ? h("p", { class: "failure" }, error) : result && markdown(result);
  return h(
    "li",
    { class: "row step" },
    statusIcon(status === "running" && isHeldUp ? "waiting" : status),
    h("small", {}, `${place + 1}.`),
    h("div", { class: "grow" }, h("div", { class: "row-title plain" }, description), outcome),
  );
}
