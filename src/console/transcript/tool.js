// A tool call and its result, as one folded block.

import { h, patch } from "../lib/dom.js";
import { verbatim } from "../lib/format.js";
import { argumentList } from "../ui/approval.js";
import { codeBlock } from "../ui/code.js";
import { fold } from "../ui/layout.js";
import { statusIcon } from "../ui/status.js";

/** The arguments that best say what a call does, in the names that agents use. */
const TELLING = ["command", "file_path", "filePath", "pattern", "path", "url", "query", "description"];
const HINT_CHARS = 200;

export class ToolBlock {
  #status = h("span");
  #verdict = h("small");
  #body = h("div", { class: "stack tight" });

  /**
   * @param {string} name
   * @param {unknown} args
   */
  constructor(name, args) {
    const named = new Map(typeof args === "object" ? Object.entries(args ?? {}) : [["input", args]]);
    const hint = TELLING.map((key) => named.get(key)).find((value) => typeof value === "string") ?? "";
    const summary = [
      this.#status,
      h("strong", {}, name),
      h("code", { class: "grow clip" }, hint.slice(0, HINT_CHARS)),
      this.#verdict,
    ];
    this.element = fold(summary, this.#body, { look: "card tool" });
    patch(this.#body, argumentList([...named]));
    this.show("running");
  }

  /** @param {string} status */
  show(status) {
    patch(this.#status, statusIcon(status));
  }

  /** @param {boolean} approved */
  decided(approved) {
    this.#verdict.textContent = approved ? "Approved" : "Denied";
  }

  /**
   * @param {boolean} ok
   * @param {unknown} output
   */
  finish(ok, output) {
    this.show(ok ? "completed" : "failed");
    if (output) this.#body.append(codeBlock(verbatim(output), ok ? "Output" : "Error"));
  }
}
