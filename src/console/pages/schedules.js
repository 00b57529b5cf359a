// Schedules, with their next and past runs.

import { get, path, post, postOnce } from "../api/client.js";
import { loadWaiting } from "../api/waiting.js";
import { h } from "../lib/dom.js";
import { date, dotted, duration, relative, tokens, words } from "../lib/format.js";
import { loadSchedule, NEW, scheduleEditor, timeList } from "../schedule/editor.js";
import { button, guardedButton } from "../ui/buttons.js";
import { codeBlock } from "../ui/code.js";
import { icon } from "../ui/icons.js";
import {
  ago,
  code,
  empty,
  facts,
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
import { live } from "../ui/live.js";
import { markdown } from "../ui/rendered.js";
import { badge } from "../ui/status.js";

/** @import { ScheduleOverview, ScheduledRun } from "../api/types.js" */
/** @import { Seen } from "../ui/status.js" */

const SHARED = { full: "Everything", summary: "The result", "status-only": "Only the status" };
const RUNS_PER_PAGE = 50;
const MAX_RUNS = 1000;

/** @type {() => Promise<{ schedules: ScheduleOverview[] }>} */
const loadSchedules = () => get("/api/schedules");

/** @param {AbortSignal} signal */
export function schedulesPage(signal) {
  const list = live(signal, loadSchedules, ({ schedules }) =>
    schedules.length
      ? rows(schedules.map(scheduleRow))
      : empty(
          "clock",
          "No schedules yet",
          "Make one for a nightly check or a weekly report. A server can add its own.",
        ),
  );
  return page(
    heading("Schedules", {
      about: "Work that starts on this machine's clock, with or without a server.",
      actions: linkButton("New schedule", `#/schedules/${NEW}`, "primary"),
    }),
    list,
  );
}

/** @param {ScheduleOverview} schedule */
function triggerOf({ trigger }) {
  return trigger.kind === "cron"
    ? [code(trigger.expr), trigger.tz && h("small", {}, ` ${trigger.tz}`)]
    : words(trigger.kind);
}

/** @param {ScheduleOverview} schedule */
function scheduleRow(schedule) {
  const { id, name, tenant, projectDir, enabled, nextRunAt, lastRunAt, lastRun } = schedule;
  const last = lastRunAt && dotted(`last ran ${relative(lastRunAt)}`, lastRun && words(lastRun.status).toLowerCase());
  return row({
    key: id,
    href: path`#/schedules/${id}`,
    lead: icon("clock"),
    title: name,
    about: line(tenant, projectDir && projectName(projectDir), triggerOf(schedule), last),
    aside: [nextRunAt && h("span", {}, "Next ", ago(nextRunAt)), badge(enabled ? "enabled" : "paused")],
  });
}

/** @type {(signal: AbortSignal, id: string) => HTMLElement} */
export function schedulePage(signal, id) {
  if (id === NEW) return scheduleEditor(signal, id);
  let limit = RUNS_PER_PAGE;
  const load = () =>
    Promise.all([
      loadSchedule(id),
      /** @type {Promise<{ runs: ScheduledRun[] }>} */ (get(path`/api/schedules/${id}/runs`, { limit })),
      loadWaiting(),
    ]);
  const state = live(signal, load, ([schedule, { runs }, { blocked }]) => {
    const seen = runs.map((run) =>
      blocked.has(run.workflowId ?? run.sessionId) ? { ...run, status: "waiting" } : run,
    );
    const history = runs.length
      ? h("div", { class: "card rows" }, seen.map(runDetails))
      : empty("clock", "It has not run yet", "Wait for its trigger, or run it now.");
    const hasMore = runs.length === limit && limit < MAX_RUNS;
    return [
      description(schedule),
      section(
        "Past runs",
        history,
        hasMore && button("Show more", () => (limit += RUNS_PER_PAGE), { look: "centered" }),
      ),
    ];
  });
  return page(state);
}

/** @param {ScheduleOverview} schedule */
function description(schedule) {
  const { id, name, tenant, enabled, projectDir, target, consent, nextRunAt, nextRuns } = schedule;
  const route = path`/api/schedules/${id}`;
  const deleting = {
    question: `Delete ${name}?`,
    consequence: "It never runs again, and its past runs are no longer listed.",
  };
  const remove = async () => {
    await post(`${route}/delete`);
    location.hash = "#/schedules";
  };
  return [
    heading(name, {
      back: ["Schedules", "#/schedules"],
      about: [
        badge(enabled ? "enabled" : "paused"),
        line(
          tenant,
          projectDir && [projectName(projectDir), target.worktree && " (worktree)"],
          target.runKind === "workflow" && "workflow",
          target.agent,
          target.model,
        ),
      ],
      actions: [
        guardedButton("Delete", deleting, remove),
        linkButton("Edit", path`#/schedules/${id}/edit`),
        button(enabled ? "Pause" : "Resume", () => post(route, { enabled: !enabled })),
        button("Run now", () => postOnce(`${route}/trigger`, {}), { look: "primary", symbol: "play" }),
      ],
    }),
    facts([
      [
        "Next run",
        nextRunAt ? [ago(nextRunAt), h("small", {}, date(nextRunAt))] : enabled ? "When triggered" : "Not planned",
      ],
      ["Trigger", triggerOf(schedule)],
      ["Reported to its tenant", SHARED[consent.push ?? "summary"]],
    ]),
    nextRuns.length > 1 && section("Next runs", timeList(nextRuns)),
    target.prompt && codeBlock(target.prompt, "Prompt"),
  ];
}

/** @param {Seen<ScheduledRun>} run */
function runDetails({
  id,
  status,
  triggerSource,
  sessionId,
  workflowId,
  startedAt,
  finishedAt,
  exitReason,
  error,
  resultText,
  usage,
  branch,
  worktreePath,
}) {
  const when = startedAt ?? finishedAt;
  const about = dotted(
    words(triggerSource),
    startedAt && duration(startedAt, finishedAt),
    exitReason && words(exitReason),
    tokens(usage),
  );
  const summary = [
    h(
      "div",
      { class: "grow" },
      h("div", { class: "row-title" }, when ? date(when) : "Waiting its turn"),
      h("div", { class: "about" }, about),
    ),
    badge(status),
  ];
  const isLive = ["pending", "running", "waiting"].includes(status);
  const links = [
    sessionId && linkButton("Transcript", path`#/sessions/${sessionId}`, "small"),
    workflowId && linkButton("Workflow", path`#/workflows/${workflowId}`, "small"),
    isLive && button("Cancel run", () => post(path`/api/schedules/runs/${id}/cancel`), { look: "small danger" }),
  ];
  const outcome = error
    ? h("p", { class: "failure" }, error)
    : markdown(resultText || (isLive ? "It has not ended yet." : "No output."));
  const left =
    branch &&
    h("p", {}, "Its work is on the branch ", code(branch), worktreePath && [", in ", code(worktreePath)], ".");
  return fold(summary, [outcome, left, h("div", { class: "actions" }, links)], { key: id });
}
