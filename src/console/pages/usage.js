// What the turns cost, and how much of each agent's quota is used.

import { get } from "../api/client.js";
import { h } from "../lib/dom.js";
import { count, dollars, dotted, folderName, number, relative, tokens } from "../lib/format.js";
import { refresh } from "../lib/tasks.js";
import { choice, field, offer, remembered } from "../ui/fields.js";
import { empty, facts, heading, page, row, rows, section } from "../ui/layout.js";
import { live } from "../ui/live.js";

/** @import { UsageGetResponse, UsageTotal } from "../api/types.js" */

const DAY = new Intl.DateTimeFormat(undefined, { month: "short", day: "numeric", timeZone: "UTC" });
const GROUPS_SHOWN = 10;

/** @param {AbortSignal} signal */
export function usagePage(signal) {
  const period = h("select", { onchange: refresh });
  offer(
    period,
    ["30", "7", "90"].map((days) => choice(days, `Last ${days} days`)),
  );
  remembered("usage.period", period);
  const load = async () => {
    const days = lastDays(Number(period.value));
    /** @type {UsageGetResponse[]} */
    const reports = await Promise.all(
      ["day", "agent", "project"].map((groupBy) => get("/api/usage", { since: days[0], groupBy })),
    );
    return { days, reports };
  };
  return page(
    heading("Usage", {
      back: ["Overview", "#/"],
      about: "Of every tenant. Cost is each agent's own estimate, and some give none.",
      actions: h("div", { class: "target" }, field("Period", period)),
    }),
    live(signal, load, ({ days, reports: [byDay, byAgent, byProject] }) => {
      const { turns, costUsd, inputTokens = 0, outputTokens = 0 } = byDay.total;
      const quotas = byDay.quotas.flatMap(({ agentId, windows }) => windows.map((each) => quotaRow(agentId, each)));
      return [
        facts([
          ["Cost", costUsd === undefined ? "Not reported" : dollars(costUsd)],
          ["Turns", number(turns)],
          ["Tokens", number(inputTokens + outputTokens)],
        ]),
        turns ? chart(days, byDay) : empty("overview", "No turns in this period", "Usage is counted when a turn ends."),
        section(
          "Quotas",
          quotas.length ? rows(quotas) : h("p", { class: "card row about" }, "No agent has reported one."),
        ),
        turns > 0 && [breakdown("By agent", byAgent), breakdown("By project", byProject)],
      ];
    }),
  );
}

/**
 * As `YYYY-MM-DD`, oldest first.
 * @param {number} length
 */
function lastDays(length) {
  const now = new Date();
  const day = (/** @type {number} */ back) =>
    new Date(Date.UTC(now.getFullYear(), now.getMonth(), now.getDate() - back));
  return Array.from({ length }, (_, n) =>
    day(length - 1 - n)
      .toISOString()
      .slice(0, 10),
  );
}

/** @param {UsageTotal} total */
const described = (total) => dotted(count(total.turns, "turn"), tokens(total));

/**
 * Where no agent reported a cost, it shows tokens.
 * @type {(days: string[], report: UsageGetResponse) => HTMLElement}
 */
function chart(days, { total, groups = [] }) {
  const hasCost = total.costUsd !== undefined;
  const totals = new Map(groups.map((group) => [group.key, group]));
  const amount = (/** @type {UsageTotal} */ { costUsd = 0, inputTokens = 0, outputTokens = 0 }) =>
    hasCost ? costUsd : inputTokens + outputTokens;
  const highest = Math.max(0, ...groups.map(amount));
  const name = (/** @type {string} */ day) => DAY.format(new Date(day));
  const bars = days.map((day) => {
    const used = totals.get(day) ?? { turns: 0 };
    const label = `${name(day)}: ${described(used)}`;
    const bar = h("progress", { value: amount(used), max: highest || 1, "aria-hidden": "true" });
    return h("li", { key: day, title: label, "aria-label": label }, bar);
  });
  return section(
    hasCost ? "Cost by day" : "Tokens by day",
    h(
      "figure",
      { class: "card padded chart" },
      h("small", {}, hasCost ? dollars(highest) : number(highest)),
      h("ol", {}, bars),
      h(
        "figcaption",
        { class: "about" },
        [0, days.length >> 1, days.length - 1].map((n) => h("span", {}, name(days[n]))),
      ),
    ),
  );
}

/** @type {(agentId: string, quota: UsageGetResponse["quotas"][number]["windows"][number]) => HTMLElement} */
function quotaRow(agentId, { minutes, usedPercent, resetsAt }) {
  const span =
    minutes % 1440 === 0
      ? count(minutes / 1440, "day")
      : minutes % 60 === 0
        ? count(minutes / 60, "hour")
        : count(minutes, "minute");
  const isPast = resetsAt !== undefined && Date.parse(resetsAt) < Date.now();
  return row({
    key: `${agentId} ${minutes}`,
    title: agentId,
    about: dotted(span, resetsAt && `${isPast ? "was reset" : "resets"} ${relative(resetsAt)}`),
    aside: isPast
      ? "Not reported since"
      : [h("progress", { value: usedPercent, max: 100, "aria-label": "Used" }), `${Math.round(usedPercent)}% used`],
  });
}

/** @type {(title: string, report: UsageGetResponse) => HTMLElement} */
function breakdown(title, { groups = [] }) {
  const costliest = groups.toSorted((a, b) => (b.costUsd ?? 0) - (a.costUsd ?? 0) || b.turns - a.turns);
  const items = costliest.slice(0, GROUPS_SHOWN).map(({ key, costUsd, ...rest }) =>
    row({
      key,
      title: h("span", { title: key }, folderName(key)),
      about: described(rest),
      aside: costUsd !== undefined && dollars(costUsd),
    }),
  );
  return section(title, rows(items));
}
