// Schedules, with their next and past runs.

import { get, path, post } from "../api/client.js";
import { h } from "../lib/dom.js";
import { date, dotted, duration, relative, words } from "../lib/format.js";
import { markdown } from "../markdown/render.js";
import { button } from "../ui/buttons.js";
import { codeBlock } from "../ui/code.js";
import { icon } from "../ui/icons.js";
import { ago, code, empty, facts, fold, heading, linkButton, page, row, rows, section } from "../ui/layout.js";
import { live } from "../ui/live.js";
import { badge } from "../ui/status.js";

/** @import { Schedule, ScheduleRun } from "../api/types.js" */

const SHARED = { full: "Everything", summary: "The result", "status-only": "Only the status" };
const RUNS_PER_PAGE = 50;
const MAX_RUNS = 1000;

/** @type {() => Promise<{ schedules: Schedule[] }>} */
const loadSchedules = () => get("/api/schedules");

/** @param {AbortSignal} signal */
export function schedulesPage(signal) {
  const list = live(signal, loadSchedules, ({ schedules }) =>
    schedules.length
      ? rows(schedules.map(scheduleRow))
      : empty("clock", "No schedules yet", "A server or a script adds one with ", code("schedule.create"), "."),
  );
  return page(
    heading("Schedules", { about: "Work that starts on this machine's clock, with or without a server." }),
    list,
  );
}

/** @param {Schedule} schedule */
function triggerOf({ trigger }) {
  return trigger.kind === "cron"
    ? [code(trigger.expr), trigger.tz && h("small", {}, ` ${trigger.tz}`)]
    : words(trigger.kind);
}

/** @param {Schedule} schedule */
function scheduleRow(schedule) {
  const { id, name, tenant, enabled, nextRunAt, lastRunAt } = schedule;
  return row({
    key: id,
    href: path`#/schedules/${id}`,
    lead: icon("clock"),
    title: name,
    about: [`${tenant} · `, triggerOf(schedule), lastRunAt && ` · last ran ${relative(lastRunAt)}`],
    aside: [nextRunAt && h("span", {}, "Next ", ago(nextRunAt)), badge(enabled ? "enabled" : "disabled")],
  });
}

/** @type {(signal: AbortSignal, id: string) => HTMLElement} */
export function schedulePage(signal, id) {
  let limit = RUNS_PER_PAGE;
  const load = () =>
    Promise.all([
      loadSchedules(),
      /** @type {Promise<{ runs: ScheduleRun[] }>} */ (get(path`/api/schedules/${id}/runs`, { limit })),
    ]);
  const state = live(signal, load, ([{ schedules }, { runs }]) => {
    const schedule = schedules.find((each) => each.id === id);
    const history = runs.length
      ? h("div", { class: "card rows" }, runs.map(runDetails))
      : empty("clock", "It has not run yet", "Wait for its trigger, or run it now.");
    const hasMore = runs.length === limit && limit < MAX_RUNS;
    return [
      schedule && description(schedule),
      section(
        "Past runs",
        history,
        hasMore && button("Show more", () => (limit += RUNS_PER_PAGE), { look: "centered" }),
      ),
    ];
  });
  return page(state);
}

/** @param {Schedule} schedule */
function description(schedule) {
  const { id, name, tenant, enabled, target, consent, nextRunAt } = schedule;
  return [
    heading(name, {
      back: ["Schedules", "#/schedules"],
      about: [
        badge(enabled ? "enabled" : "disabled"),
        dotted(tenant, target.runKind === "workflow" && "workflow", target.agent, target.model),
      ],
      actions: button("Run now", () => post(path`/api/schedules/${id}/trigger`), { look: "primary", symbol: "play" }),
    }),
    facts([
      [
        "Next run",
        nextRunAt ? [ago(nextRunAt), h("small", {}, date(nextRunAt))] : enabled ? "When triggered" : "Not planned",
      ],
      ["Trigger", triggerOf(schedule)],
      ["Reported to its tenant", SHARED[consent.push ?? "summary"]],
    ]),
    target.prompt && codeBlock(target.prompt, "Prompt"),
  ];
}

/** @param {ScheduleRun} run */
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
}) {
  const when = startedAt ?? finishedAt;
  const about = dotted(
    words(triggerSource),
    startedAt && duration(startedAt, finishedAt),
    exitReason && words(exitReason),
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
  const isLive = status === "pending" || status === "running";
  const links = [
    sessionId && linkButton("Transcript", path`#/sessions/${sessionId}`, "small"),
    workflowId && linkButton("Workflow", path`#/workflows/${workflowId}`, "small"),
    isLive && button("Cancel run", () => post(path`/api/schedules/runs/${id}/cancel`), { look: "small danger" }),
  ];
  const outcome = error ? h("p", { class: "failure" }, error) : markdown(resultText || "No output.");
  return fold(summary, [outcome, h("div", { class: "actions" }, links)], { key: id });
}
