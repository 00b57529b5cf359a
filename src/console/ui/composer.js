// The box in which a message or a goal is typed.

import { h } from "../lib/dom.js";
import { action } from "./buttons.js";
import { promptBox } from "./fields.js";
import { icon } from "./icons.js";

/** @import { Child } from "../lib/dom.js" */

/**
 * What was typed stays until `send` has succeeded, and outlives a visit to another page.
 * @param {{ draft: string, label: string, placeholder: string, verb: string, controls: Child }} parts
 * @param {(text: string) => Promise<unknown>} send
 */
export function composer({ draft, label, placeholder, verb, controls }, send) {
  const key = `phonond.draft.${draft}`;
  const box = promptBox({ "aria-label": label, placeholder, autofocus: true });
  box.value = sessionStorage.getItem(key) ?? "";
  box.addEventListener("input", () => sessionStorage.setItem(key, box.value));
  const submit = action(async () => {
    const text = box.value;
    if (!text.trim()) return;
    await send(text);
    sessionStorage.removeItem(key);
    if (box.value.startsWith(text)) box.value = box.value.slice(text.length);
  });
  const go = h("button", { class: "button primary" }, verb, icon("up"));
  return h(
    "form",
    { class: "card composer", onsubmit: submit },
    box,
    h("div", { class: "composer-bar" }, controls, go),
  );
}
