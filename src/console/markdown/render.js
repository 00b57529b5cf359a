// Markdown as DOM nodes, whole or as it streams in.

import { h, patch } from "../lib/dom.js";
import { codeBlock } from "../ui/code.js";
import { icon } from "../ui/icons.js";
import { parseBlocks } from "./blocks.js";
import { inline } from "./inline.js";

/** @import { Block, Item } from "./blocks.js" */

const LINE_BREAK = /\r?\n/;
const HEADINGS = /** @type {const} */ (["h3", "h4", "h5", "h6"]);

/** @param {string} text */
export function markdown(text) {
  return h("div", { class: "markdown" }, parseBlocks(text.split(LINE_BREAK)).map(render));
}

/** Text that grows. Only its last blocks are parsed again, so a long reply streams as fast as a short one. */
export class GrowingMarkdown {
  #tail = h("div", { class: "markdown-tail" });
  element = h("div", { class: "markdown" }, this.#tail);
  #unsettled = "";

  /** @param {string} more */
  append(more) {
    const lines = (this.#unsettled + more).split(LINE_BREAK);
    const blocks = parseBlocks(lines);
    // A half-written last line can still turn out to belong to the block before it.
    const open = blocks.splice(-2);
    this.#unsettled = lines.slice(open[0]?.line).join("\n");
    for (const block of blocks) this.#tail.before(render(block));
    patch(this.#tail, open.map(render));
  }
}

/**
 * @param {Block} block
 * @returns {HTMLElement}
 */
function render(block) {
  switch (block.kind) {
    case "paragraph":
      return h("p", {}, inline(block.text));
    case "heading":
      return h(HEADINGS[block.level - 1] ?? "h6", {}, inline(block.text));
    case "code":
      return codeBlock(block.text, block.language);
    case "rule":
      return h("hr");
    case "quote":
      return h("blockquote", {}, block.blocks.map(render));
    case "list":
      return h(block.first === null ? "ul" : "ol", { start: block.first }, block.items.map(item));
    case "table": {
      /** @type {(tag: "th" | "td", cells: string[]) => HTMLElement} */
      const row = (tag, cells) =>
        h(
          "tr",
          {},
          cells.map((cell, column) => h(tag, { class: `align-${block.aligns[column]}` }, inline(cell))),
        );
      const rows = block.rows.map((cells) => row("td", cells));
      const table = h("table", {}, h("thead", {}, row("th", block.head)), h("tbody", {}, rows));
      return h("div", { class: "scroll-x" }, table);
    }
  }
}

/** @param {Item} item */
function item({ done, blocks }) {
  if (done === null) return h("li", {}, blocks.map(render));
  const box = h("span", { role: "img", "aria-label": done ? "Done" : "To do" }, icon(done ? "success" : "circle"));
  return h("li", { class: "task" }, box, blocks.map(render));
}
