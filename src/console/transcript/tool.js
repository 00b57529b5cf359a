// A tool call and its result, as one folded block.

import { h, patch } from "../lib/dom.js";
import { unmasked, verbatim, words } from "../lib/format.js";
import { callDetails } from "../ui/arguments.js";
import { codeBlock } from "../ui/code.js";
import { fold } from "../ui/layout.js";
import { statusIcon } from "../ui/status.js";

/** @import { Verdict } from "../ask/card.js" */

/** The arguments that best say what a call does, in the names that agents use. */
const TELLING = ["command", "file_path", "filePath", "pattern", "path", "url", "query", "description"];
const HINT_CHARS = 200;

export class ToolBlock {
  #icon = h("span");
  #note = h("small");
  #result = h("div", { class: "stack tight" });
  /** @type {"asking" | "running" | "refused" | "cancelled" | "completed" | "failed"} */
  #state = "running";
  #isInTurn;

  /**
   * @param {string} name
   * @param {unknown} args
   * @param {boolean} isInTurn
   */
  constructor(name, args, isInTurn) {
    const named = new Map(typeof args === "object" ? Object.entries(args ?? {}) : [["input", args]]);
    const hint = TELLING.map((key) => named.get(key)).find((value) => typeof value === "string") ?? "";
    const summary = [
      this.#icon,
      h("strong", {}, name),
      h("code", { class: "grow clip" }, unmasked(hint.slice(0, HINT_CHARS))),
      this.#note,
    ];
    this.element = fold(summary, () => [callDetails([...named]), this.#result], { look: "card tool" });
    this.#isInTurn = isInTurn;
    this.#draw();
  }

  wait() {
    this.#state = "asking";
    this.#draw();
  }

  /** @param {Verdict} verdict */
  settle({ outcome, reason }) {
    this.#note.textContent = words(outcome);
    if (reason) this.#result.append(h("p", { class: "about plain" }, `${words(outcome)}: ${reason}`));
    if (this.#state === "asking") this.#state = outcome === "approved" ? "running" : "refused";
    this.#draw();
  }

  /**
   * Its turn has ended. Only one that was cut short says anything of the calls that it leaves.
   * @param {boolean} isCompleted
   */
  leave(isCompleted) {
    this.#isInTurn = false;
    if (this.#state === "running" && !isCompleted) this.#state = "cancelled";
    this.#draw();
  }

  /**
   * @param {boolean} ok
   * @param {unknown} output
   */
  finish(ok, output) {
    if (this.#state !== "refused") this.#state = ok ? "completed" : "failed";
    if (output) this.#result.append(codeBlock(verbatim(output), ok ? "Output" : "Error"));
    this.#draw();
  }

  #draw() {
    const names = { asking: "waiting", refused: "not run", running: this.#isInTurn ? "running" : "no result reported" };
    patch(
      this.#icon,
      statusIcon({ cancelled: "cancelled", completed: "completed", failed: "failed", ...names }[this.#state]),
    );
  }
}
