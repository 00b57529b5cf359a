// Controls that do something, and say so when it fails.

import { h } from "../lib/dom.js";
import { reason } from "../lib/format.js";
import { refresh } from "../lib/tasks.js";
import { icon } from "./icons.js";
import { toast } from "./toast.js";

/** @import { IconName } from "./icons.js" */
/** @typedef {() => unknown} Work */

/**
 * A handler that ignores a second press while the first is at work.
 * @param {Work} work
 */
export function action(work) {
  return async (/** @type {Event} */ event) => {
    event.preventDefault();
    const control = /** @type {HTMLElement} */ (event.currentTarget);
    if (control.ariaBusy) return;
    control.ariaBusy = "true";
    try {
      await work();
    } catch (error) {
      toast({ level: "error", title: "That did not work", body: reason(error) });
    } finally {
      control.ariaBusy = null;
      refresh();
    }
  };
}

/**
 * @param {string} label
 * @param {Work} work
 * @param {{ look?: string, symbol?: IconName }} options `look` is any of `primary`, `danger` and `small`.
 */
export function button(label, work, { look = "", symbol } = {}) {
  return h("button", { type: "button", class: `button ${look}`, onclick: action(work) }, symbol && icon(symbol), label);
}

/**
 * @param {IconName} symbol
 * @param {string} label
 * @param {Work} work
 */
export function iconButton(symbol, label, work) {
  const attributes = { type: "button", class: "icon-button", title: label, "aria-label": label };
  return h("button", { ...attributes, onclick: action(work) }, icon(symbol));
}

/**
 * A button for what cannot be undone: it asks first.
 * @param {string} label
 * @param {{ question: string, consequence: string }} warning
 * @param {Work} work
 */
export function guardedButton(label, { question, consequence }, work) {
  const ask = async () => {
    const choices = h(
      "form",
      { method: "dialog", class: "actions" },
      h("button", { class: "button" }, "Go back"),
      h("button", { class: "button primary danger", value: "yes" }, label),
    );
    const dialog = h("dialog", { "aria-label": question }, h("h2", {}, question), h("p", {}, consequence), choices);
    document.body.append(dialog);
    dialog.showModal();
    await new Promise((closed) => dialog.addEventListener("close", closed));
    dialog.remove();
    if (dialog.returnValue === "yes") await work();
  };
  return button(label, ask, { look: "danger" });
}
