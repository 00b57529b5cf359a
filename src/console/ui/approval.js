// A tool call that waits for a verdict.

import { path, post } from "../api/client.js";
import { h } from "../lib/dom.js";
import { date, verbatim } from "../lib/format.js";
import { button } from "./buttons.js";
import { icon } from "./icons.js";
import { callout } from "./layout.js";

/** @import { Approval } from "../api/types.js" */
/** @import { Child } from "../lib/dom.js" */

/**
 * Shows every argument, since all of them are being approved.
 * @param {Approval} approval
 * @param {Child} [origin] Who asks, where the page does not already say.
 */
export function approvalCard({ approvalId, payload, expiresAt }, origin) {
  const decide = (/** @type {boolean} */ approved) => () => post(path`/api/approvals/${approvalId}`, { approved });
  const subject = payload.command ?? payload.filePath ?? payload.url;
  const { truncated, ...given } = payload.extra;
  const others = Object.entries(given).filter(([, value]) => value !== subject);
  return h(
    "section",
    { key: approvalId, class: "card ask", "aria-label": `Allow ${payload.toolName}?` },
    h("header", {}, icon("shield"), h("h3", { class: "grow" }, `Allow ${payload.toolName}?`), origin),
    subject && h("pre", {}, subject),
    argumentList(others),
    truncated === true && callout("warning", "This call is too large to show whole."),
    h(
      "div",
      { class: "actions" },
      button("Approve", decide(true), { look: "primary", symbol: "check" }),
      button("Deny", decide(false)),
      h("small", {}, `Denied if unanswered by ${date(expiresAt)}`),
    ),
  );
}

/** @param {[name: string, value: unknown][]} pairs */
export function argumentList(pairs) {
  const items = pairs.map(([name, value]) => [h("dt", {}, name), h("dd", {}, h("pre", {}, verbatim(value)))]);
  return items.length > 0 && h("dl", { class: "arguments" }, items);
}
