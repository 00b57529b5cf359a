// Starts a plan-then-execute run, and lists the earlier ones.

import { path } from "../api/client.js";
import { loadWaiting } from "../api/waiting.js";
import { h } from "../lib/dom.js";
import { composer } from "../ui/composer.js";
import { checkbox, option, remembered } from "../ui/fields.js";
import { ago, empty, heading, line, page, projectName, row, section } from "../ui/layout.js";
import { liveList, pagesOf } from "../ui/live.js";
import { badge } from "../ui/status.js";
import { targetPicker } from "../ui/target.js";

/** @import { PlanRunReport } from "../api/types.js" */

/** @param {AbortSignal} signal */
export function runsPage(signal) {
  const target = targetPicker(signal, "run");
  const [plan, steps, replan] = [checkbox(true), checkbox(), checkbox()];
  for (const [name, box] of Object.entries({ plan, steps, replan })) remembered(`run.${name}`, box);
  const options = h(
    "div",
    { class: "run-options" },
    option("Review the plan first", plan),
    option("Ask before steps that change things", steps),
    option("Plan again if a step fails", replan),
  );
  const start = async (/** @type {string} */ goal) => {
    const config = {
      requirePlanApproval: plan.checked,
      requireStepApproval: steps.checked,
      replanOnFailure: replan.checked,
    };
    const { runId } = await target.start("/api/agent/run", { goal, config });
    if (!signal.aborted) location.hash = path`#/runs/${runId}`;
  };
  const none = () => empty("run", "No runs yet", "Describe a goal above. Nothing is changed while the agent plans.");
  const stored = pagesOf("/api/agent/runs", "runs");
  /** @type {typeof stored} */
  const pages = async (cursor) => {
    const [{ items, next }, { blocked }] = await Promise.all([stored(cursor), loadWaiting()]);
    return { items: items.map((run) => (blocked.has(run.sessionId) ? { ...run, status: "waiting" } : run)), next };
  };
  return page(
    heading("Runs", { about: "Give an agent a goal. It makes a plan, then carries it out step by step." }),
    composer(
      {
        draft: "run",
        label: "Goal",
        placeholder: "What should be done?",
        verb: "Start run",
        controls: [options, target.controls],
      },
      start,
    ).element,
    target.advice,
    section("Recent runs", liveList(signal, pages, runRow, none)),
  );
}

/** @param {PlanRunReport} run */
function runRow({ runId, goal, status, projectDir, agent, model, createdAt }) {
  return row({
    key: runId,
    href: path`#/runs/${runId}`,
    title: goal,
    about: line(projectName(projectDir), agent, model),
    aside: [ago(createdAt), badge(status)],
  });
}
