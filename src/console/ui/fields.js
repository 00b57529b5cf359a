// Form controls with their labels.

import { h } from "../lib/dom.js";
import { drafts } from "../lib/drafts.js";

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
 * Replaces the choices. The chosen one stays even if it is no longer among them: nothing is swapped unseen.
 * @param {HTMLSelectElement} select
 * @param {{ value: string, label: string }[]} choices
 */
export function offer(select, choices) {
  const chosen = select.value;
  const isMissing = chosen && !choices.some(({ value }) => value === chosen);
  const fresh = [...choices, ...(isMissing ? [choice(chosen)] : [])].map(({ value, label }) =>
    h("option", { value }, label),
  );
  if (fresh.length === select.length && fresh.every((each, n) => each.isEqualNode(select.options[n]))) return;
  select.replaceChildren(...fresh);
  if (chosen) select.value = chosen;
}

/** @typedef {HTMLInputElement | HTMLSelectElement | HTMLTextAreaElement} Control */

/**
 * @param {Control} control
 * @param {string | boolean} value
 */
export function setValue(control, value) {
  if (typeof value === "boolean") return void Object.assign(control, { checked: value });
  if (control instanceof HTMLSelectElement && value && ![...control.options].some((each) => each.value === value)) {
    control.append(h("option", { value }, value));
  }
  control.value = value;
}

/**
 * Makes what is typed or chosen in a control outlive a reload and a visit to another page.
 * @template {Control} Kind
 * @param {string} key
 * @param {Kind} control
 */
export function remembered(key, control) {
  const saved = drafts.get(key);
  if (saved !== undefined) setValue(control, saved);
  const isBox = control.type === "checkbox";
  control.addEventListener("input", () =>
    drafts.set(key, isBox && "checked" in control ? control.checked : control.value),
  );
  return control;
}

/**
 * A text box that grows with its text. Enter submits its form, and Shift+Enter breaks the line.
 * @param {Attributes} attributes
 */
export function promptBox(attributes) {
  const box = h("textarea", { rows: 1, ...attributes });
  box.addEventListener("keydown", (event) => {
    // An input method takes Enter to pick a candidate.
    if (event.key !== "Enter" || event.shiftKey || event.isComposing || event.defaultPrevented) return;
    event.preventDefault();
    box.form?.requestSubmit();
  });
  return box;
}
