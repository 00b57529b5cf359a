// How the state of anything looks: a link, session, run, step, workflow or node.

import { h } from "../lib/dom.js";
import { words } from "../lib/format.js";
import { icon } from "./icons.js";

/** @import { IconName } from "./icons.js" */
/** @typedef {"success" | "active" | "warning" | "error" | "neutral"} Tone */

/** @type {[Tone, IconName, string[]][]} */
const LOOKS = [
  ["success", "success", ["completed", "success", "connected", "ready to use", "enabled", "approved", "answered"]],
  ["active", "spinner", ["running", "planning", "executing", "connecting"]],
  ["warning", "shield", ["waiting", "awaiting_plan_approval", "awaiting_step_approval"]],
  ["warning", "warning", ["down", "completed with failures", "expired"]],
  ["error", "error", ["failed", "timeout", "held", "every node failed", "denied", "rejected", "not approved"]],
  ["neutral", "close", ["cancelled", "skipped", "interrupted", "aborted", "withdrawn", "not run", "dismissed"]],
];

/** @param {string} status */
export function lookOf(status) {
  const [tone = "neutral", symbol = "circle"] = LOOKS.find(([, , all]) => all.includes(status.toLowerCase())) ?? [];
  return { tone, symbol };
}

/** @param {string} status */
export function badge(status) {
  return h("span", { class: `badge tone-${lookOf(status).tone}` }, words(status));
}

/** @param {string} status */
export function statusIcon(status) {
  const { tone, symbol } = lookOf(status);
  return h("span", { class: `status-icon tone-${tone}`, role: "img", "aria-label": words(status) }, icon(symbol));
}

/**
 * A record whose `status` may be one of the console's own words, such as "waiting".
 * @template Item
 * @typedef {Omit<Item, "status"> & { status: string }} Seen
 */
