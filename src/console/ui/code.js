// Verbatim text, with a button that copies it.

import { h } from "../lib/dom.js";
import { iconButton } from "./buttons.js";
import { toast } from "./toast.js";

/**
 * @param {string} text
 * @param {string} [label]
 */
export function codeBlock(text, label) {
  const toClipboard = async () => {
    await navigator.clipboard.writeText(text);
    toast({ level: "success", title: "Copied" });
  };
  const copy = iconButton("copy", "Copy", toClipboard, "harmless");
  const caption = h("figcaption", {}, h("span", { class: "clip" }, label || "text"), copy);
  return h("figure", { class: "code" }, caption, h("pre", {}, h("code", {}, text)));
}
