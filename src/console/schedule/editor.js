// Makes a schedule, or changes one, and shows when it would run.

import { get, path, post, postOnce, Refusal } from "../api/client.js";
import { h, patch } from "../lib/dom.js";
import { drafts } from "../lib/drafts.js";
import { date, reason } from "../lib/format.js";
import { action, button } from "../ui/buttons.js";
import { checkbox, field, option, remembered } from "../ui/fields.js";
import { heading, page } from "../ui/layout.js";
import { live } from "../ui/live.js";
import { targetPicker } from "../ui/target.js";

/** @import { ScheduleOverview } from "../api/types.js" */

export const NEW = "new";
const EXAMPLES = [
  ["Hourly", "0 * * * *"],
  ["Nightly", "0 3 * * *"],
  ["Weekday mornings", "0 9 * * 1-5"],
  ["Mondays", "0 9 * * 1"],
];

/** @param {string} id */
export async function loadSchedule(id) {
  /** @type {{ schedules: ScheduleOverview[] }} */
  const { schedules } = await get("/api/schedules");
  const found = schedules.find((each) => each.id === id);
  if (!found) throw new Refusal(404, "There is no such schedule.");
  return found;
}

/** @type {(signal: AbortSignal, id: string) => HTMLElement} */
export function scheduleEditor(signal, id) {
  if (id === NEW) return page(heading("New schedule", { back: ["Schedules", "#/schedules"] }), form(signal));
  /** @type {HTMLElement | undefined} */
  let made;
  const draw = (/** @type {ScheduleOverview} */ schedule) => [
    heading("Edit schedule", { back: [schedule.name, path`#/schedules/${id}`] }),
    (made ??= form(signal, schedule)),
  ];
  return page(live(signal, () => loadSchedule(id), draw));
}

/** @type {(signal: AbortSignal, old?: ScheduleOverview) => HTMLElement} */
function form(signal, old) {
  const draft = `schedule.${old?.id ?? NEW}`;
  const cron = old?.trigger.kind === "cron" ? old.trigger : undefined;
  // A webhook keeps its token, and a workflow its plan: neither is edited here.
  const [hasTimes, hasPrompt] = [!old || !!cron, old?.target.runKind !== "workflow"];
  const zone = old ? cron?.tz : Intl.DateTimeFormat().resolvedOptions().timeZone;
  const controls = {
    name: h("input", { required: true, value: old?.name }),
    prompt: h("textarea", { required: true, rows: 4 }, old?.target.prompt),
    expr: h("input", { required: true, value: cron?.expr ?? "0 9 * * 1-5", spellcheck: "false" }),
    tz: h("input", { value: zone, placeholder: "This machine's", spellcheck: "false" }),
    unattended: checkbox(),
  };
  for (const [key, control] of Object.entries(controls)) remembered(`${draft}.${key}`, control);
  const { name, prompt, expr, tz, unattended } = controls;
  const target = targetPicker(signal, draft, old?.target);

  const trigger = () => ({ kind: "cron", expr: expr.value.trim(), tz: tz.value.trim() || undefined });
  const times = h("div", { role: "status", "aria-label": "Next runs" });
  const preview = async () => {
    const asked = JSON.stringify(trigger());
    const shown = await post("/api/schedules/preview", { trigger: trigger() }).then(
      ({ nextRuns }) => timeList(nextRuns),
      (error) => h("p", { class: "failure" }, reason(error)),
    );
    if (asked === JSON.stringify(trigger())) patch(times, shown);
  };
  for (const input of [expr, tz]) input.addEventListener("input", preview);
  if (hasTimes) preview();
  const example = (/** @type {string[]} */ [label, value]) =>
    button(label, () => Object.assign(expr, { value }).dispatchEvent(new Event("input")), { look: "small harmless" });

  const save = async () => {
    const { agent, model = "default", project = "" } = await target.chosen();
    const work = { ...old?.target, agent, model, project, prompt: prompt.value, worktree: target.wantsWorktree() };
    const fields = {
      name: name.value.trim(),
      ...(hasTimes && { trigger: trigger() }),
      ...(hasPrompt && { target: work }),
    };
    const { schedule } = await (old
      ? postOnce(path`/api/schedules/${old.id}`, fields)
      : postOnce("/api/schedules", { ...fields, unattended: unattended.checked }));
    drafts.forget(...Object.keys(controls).map((key) => `${draft}.${key}`));
    target.forget();
    if (!signal.aborted) location.hash = path`#/schedules/${schedule.id}`;
  };
  return h(
    "form",
    { key: draft, class: "card padded stack editor", onsubmit: action(save) },
    field("Name", name),
    hasPrompt && [field("Prompt", prompt), target.controls, target.advice],
    hasTimes && [
      h(
        "div",
        { class: "columns" },
        field("When", expr, "Cron: minute, hour, day, month, weekday"),
        field("Time zone", tz),
      ),
      h("div", { class: "actions" }, EXAMPLES.map(example)),
      h("div", {}, h("h2", {}, "Next runs"), times),
    ],
    !old &&
      option("Run unattended", unattended, "Nobody is asked to approve its tool calls, and it runs in the sandbox."),
    h("div", { class: "actions" }, h("button", { class: "button primary" }, old ? "Save" : "Create schedule")),
  );
}

/** @param {string[]} times */
export function timeList(times) {
  return h(
    "ol",
    { class: "times about" },
    times.map((time) => h("li", {}, h("time", { datetime: time }, date(time)))),
  );
}
