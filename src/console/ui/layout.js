// The pieces that pages are made of.

import { h, patch } from "../lib/dom.js";
import { date, folderName, reason, relative } from "../lib/format.js";
import { icon } from "./icons.js";

/** @import { NotificationLevel } from "../api/types.js" */
/** @import { Child } from "../lib/dom.js" */
/** @import { IconName } from "./icons.js" */

/** @param {Child[]} children */
export function page(...children) {
  return h("div", { class: "page" }, children);
}

/**
 * @param {string} title
 * @param {{ back?: [label: string, href: string], about?: Child, actions?: Child }} parts
 */
export function heading(title, { back, about, actions }) {
  return h(
    "header",
    { class: "heading" },
    back && h("a", { class: "back", href: back[1] }, icon("back"), back[0]),
    h("div", { class: "grow" }, h("h1", { title }, title), about && h("p", { class: "about" }, about)),
    actions && h("div", { class: "actions" }, actions),
  );
}

/**
 * @param {string} title
 * @param {Child[]} children
 */
export function section(title, ...children) {
  return h("section", { key: title, class: "stack tight", "aria-label": title }, h("h2", {}, title), children);
}

/** @param {Child} items */
export function rows(items) {
  return h("ul", { class: "card rows" }, items);
}

/** @param {{ key: string, href?: string, lead?: Child, title: Child, about?: Child, aside?: Child }} parts */
export function row({ key, href, lead, title, about, aside }) {
  return h(
    "li",
    { key },
    h(
      href ? "a" : "div",
      { class: "row", href },
      lead,
      h("div", { class: "grow" }, h("div", { class: "row-title clip" }, title), h("div", { class: "about" }, about)),
      aside && h("div", { class: "aside" }, aside),
    ),
  );
}

/**
 * A row that unfolds. A `body` that is a function is made when it is first unfolded.
 * @param {Child} summary
 * @param {Child | (() => Child | Promise<Child>)} body
 * @param {{ key?: string, look?: string }} options
 */
export function fold(summary, body, { key, look = "" } = {}) {
  const inside = h("div", { class: "fold-body" }, typeof body !== "function" && body);
  const element = h("details", { key, class: `fold ${look}` }, h("summary", {}, summary, icon("next")), inside);
  if (typeof body !== "function") return element;
  let isMade = false;
  element.addEventListener("toggle", async () => {
    if (!element.open || isMade) return;
    isMade = true;
    try {
      patch(inside, await body());
    } catch (error) {
      isMade = false;
      patch(inside, callout("error", reason(error)));
    }
  });
  return element;
}

/**
 * @param {IconName} symbol
 * @param {string} title
 * @param {Child[]} advice
 */
export function empty(symbol, title, ...advice) {
  return h("div", { class: "card empty" }, icon(symbol), h("strong", {}, title), h("p", {}, advice));
}

/**
 * @param {NotificationLevel} level
 * @param {Child} text
 * @param {Child} [control]
 */
export function callout(level, text, control) {
  return h("div", { class: `callout tone-${level}` }, icon(level), h("div", { class: "grow" }, text), control);
}

/** @param {[name: string, value: Child][]} pairs */
export function facts(pairs) {
  const fact = (/** @type {[string, Child]} */ [name, value]) => h("div", {}, h("dt", {}, name), h("dd", {}, value));
  return h("dl", { class: "facts" }, pairs.map(fact));
}

/** @param {string} time */
export function ago(time) {
  return h("time", { datetime: time, title: date(time) }, relative(time));
}

/** @param {string} text */
export function code(text) {
  return h("code", {}, text);
}

/**
 * @param {string} label
 * @param {string} href
 * @param {string} [look]
 */
export function linkButton(label, href, look = "") {
  return h("a", { class: `button ${look}`, href }, label);
}

/**
 * A project by its folder's name, with the whole path at hand.
 * @param {string} directory
 */
export function projectName(directory) {
  return h("span", { title: directory }, folderName(directory));
}

/**
 * The parts that are present, on one line.
 * @param {Child[]} parts
 */
export function line(...parts) {
  return parts.filter(Boolean).map((part, n) => [n > 0 && " · ", part]);
}
