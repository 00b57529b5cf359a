// Controls that do something, and say so when it fails.

import { h } from "../lib/dom.js";
import { reason } from "../lib/format.js";
import { refresh } from "../lib/tasks.js";
import { icon } from "./icons.js";
import { toast } from "./toast.js";

/** @import { IconName } from "./icons.js" */
/** @typedef {(event: Event) => unknown} Work */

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
      await work(event);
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
 * @param {{ look?: string, symbol?: IconName, key?: string }} options `look` is any of `primary`, `danger`, `small` and
 *   `harmless`. A redraw reuses a button only for the same `key`, so what has the focus never changes its meaning.
 */
export function button(label, work, { look = "", symbol, key = label } = {}) {
  const attributes = { key, type: "button", class: `button ${look}`, onclick: action(work) };
  return h("button", attributes, symbol && icon(symbol), label);
}

/**
 * @param {IconName} symbol
 * @param {string} label
 * @param {Work} work
 * @param {string} [look]
 */
export function iconButton(symbol, label, work, look = "") {
  const attributes = { key: label, type: "button", class: `icon-button ${look}`, title: label, "aria-label": label };
  return h("button", { ...attributes, onclick: action(work) }, icon(symbol));
}

/**
 * A button for what cannot be undone: it asks first. The question goes when the button does.
 * @param {string} label
 * @param {{ question: string, consequence: string }} warning
 * @param {Work} work
 * @param {string} [look]
 */
export function guardedButton(label, { question, consequence }, work, look = "") {
  const ask = async (/** @type {Event} */ event) => {
    const opener = /** @type {Node} */ (event.currentTarget);
    const choices = h(
      "form",
      { method: "dialog", class: "actions" },
      h("button", { class: "button harmless" }, "Go back"),
      h("button", { class: "button primary danger", value: "yes" }, label),
    );
    const dialog = h("dialog", { "aria-label": question }, h("h2", {}, question), h("p", {}, consequence), choices);
    const watcher = new MutationObserver(() => opener.isConnected || dialog.close());
    watcher.observe(document.body, { childList: true, subtree: true });
    document.body.append(dialog);
    dialog.showModal();
    await new Promise((closed) => dialog.addEventListener("close", closed));
    watcher.disconnect();
    dialog.remove();
    if (dialog.returnValue === "yes") await work(event);
  };
  return button(label, ask, { look: `danger ${look}` });
}
