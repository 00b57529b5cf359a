// Starts a plan-then-execute run, and lists the earlier ones.

import { path, post } from "../api/client.js";
import { h } from "../lib/dom.js";
import { dotted } from "../lib/format.js";
import { composer } from "../ui/composer.js";
import { checkbox, option } from "../ui/fields.js";
import { ago, empty, heading, page, row, section } from "../ui/layout.js";
import { liveList, pagesOf } from "../ui/live.js";
import { badge } from "../ui/status.js";
import { targetPicker } from "../ui/target.js";

/** @import { RunSummary } from "../api/types.js" */

/** @param {AbortSignal} signal */
export function runsPage(signal) {
  const { controls, advice, chosen } = targetPicker(signal);
  const [plan, steps, replan] = [checkbox(true), checkbox(), checkbox()];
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
    const { runId } = await post("/api/agent/run", { ...chosen(), goal, config });
    location.hash = path`#/runs/${runId}`;
  };
  const none = () => empty("run", "No runs yet", "Describe a goal above. Nothing is changed while the agent plans.");
  return page(
    heading("Runs", { about: "Give an agent a goal. It makes a plan, then carries it out step by step." }),
    composer(
      {
        draft: "run",
        label: "Goal",
        placeholder: "What should be done?",
        verb: "Start run",
        controls: [options, controls],
      },
      start,
    ),
    advice,
    section("Recent runs", liveList(signal, pagesOf("/api/agent/runs", "runs"), runRow, none)),
  );
}

/** @param {RunSummary} run */
export function runRow({ runId, goal, status, agent, model, createdAt }) {
  return row({
    key: runId,
    href: path`#/runs/${runId}`,
    title: goal,
    about: dotted(agent, model),
    aside: [ago(createdAt), badge(status)],
  });
}
