// Form controls with their labels.

import { h } from "../lib/dom.js";

/** @import { Attributes, Child } from "../lib/dom.js" */

/**
 * @param {string} label
 * @param {Child} control
 * @param {string} [help]
 */
export function field(label, control, help) {
  return h("label", { class: "field" }, h("span", {}, label), control, help && h("small", {}, help));
}

/**
 * @param {string} label
 * @param {HTMLInputElement} input
 * @param {string} [help]
 */
export function option(label, input, help) {
  return h("label", { class: "option" }, input, h("span", {}, label, help && h("small", {}, help)));
}

/** @param {boolean} [checked] */
export function checkbox(checked) {
  return h("input", { type: "checkbox", checked });
}

/** @param {string} value */
export function choice(value, label = value) {
  return { value, label };
}

/**
 * Replaces the choices, and keeps the chosen one if it is still among them.
 * @param {HTMLSelectElement} select
 * @param {{ value: string, label: string }[]} choices
 */
export function offer(select, choices) {
  const chosen = select.value;
  const fresh = choices.map(({ value, label }) => h("option", { value }, label));
  if (fresh.length === select.length && fresh.every((each, n) => each.isEqualNode(select.options[n]))) return;
  select.replaceChildren(...fresh);
  if (choices.some(({ value }) => value === chosen)) select.value = chosen;
}

/**
 * A text box that grows with its text. Enter submits its form, and Shift+Enter breaks the line.
 * @param {Attributes} attributes
 */
export function promptBox(attributes) {
  const box = h("textarea", { rows: 1, required: true, ...attributes });
  box.addEventListener("keydown", (event) => {
    // An input method takes Enter to pick a candidate.
    if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
    event.preventDefault();
    box.form?.requestSubmit();
  });
  return box;
}
