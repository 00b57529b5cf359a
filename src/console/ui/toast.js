// Short messages in the corner of the window.

import { h } from "../lib/dom.js";
import { icon } from "./icons.js";

/** @import { NotificationLevel } from "../api/types.js" */

const SHOWN_MS = 7000;
const MAX_SHOWN = 3;

export const toasts = h("section", { class: "toasts", "aria-label": "Messages", "aria-live": "polite" });

/** @param {{ level: NotificationLevel, title: string, body?: string | null, open?: () => void }} message */
export function toast({ level, title, body, open }) {
  const dismiss = () => element.remove();
  const view = () => {
    open?.();
    dismiss();
  };
  /** @type {HTMLElement} */
  const element = h(
    "div",
    { class: `toast tone-${level}` },
    icon(level),
    h("div", { class: "grow" }, h("strong", {}, title), body && h("p", {}, body)),
    open && h("button", { class: "button small", onclick: view }, "View"),
    h("button", { class: "icon-button", "aria-label": "Dismiss", onclick: dismiss }, icon("close")),
  );
  toasts.append(element);
  if (toasts.childElementCount > MAX_SHOWN) toasts.firstElementChild?.remove();

  const expire = () => (element.matches(":hover, :focus-within") ? setTimeout(expire, SHOWN_MS) : dismiss());
  setTimeout(expire, SHOWN_MS);
  return dismiss;
}
