// The box in which a message or a goal is typed.

import { h } from "../lib/dom.js";
import { drafts } from "../lib/drafts.js";
import { action } from "./buttons.js";
import { promptBox, remembered } from "./fields.js";
import { icon } from "./icons.js";

/** @import { Child } from "../lib/dom.js" */

/**
 * What was typed stays until `send` has succeeded.
 * @param {{ draft: string, label: string, placeholder: string, verb: string, controls: Child }} parts
 * @param {(text: string) => Promise<unknown>} send
 * @param {() => boolean} hasMore Whether there is something to send besides text.
 */
export function composer({ draft, label, placeholder, verb, controls }, send, hasMore = () => false) {
  const box = remembered(`${draft}.text`, promptBox({ "aria-label": label, placeholder, autofocus: true }));
  const submit = action(async () => {
    const text = box.value;
    if (!text.trim() && !hasMore()) return box.focus();
    await send(text);
    if (box.value.startsWith(text)) box.value = box.value.slice(text.length);
    drafts.set(`${draft}.text`, box.value);
  });
  const go = h("button", { class: "button primary" }, verb, icon("up"));
  const bar = h("div", { class: "composer-bar" }, controls, go);
  return { box, element: h("form", { class: "card composer", onsubmit: submit }, box, bar) };
}
