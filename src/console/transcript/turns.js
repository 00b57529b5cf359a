// Draws transcript entries, in order, as they come.

import { verdictOf } from "../ask/approval.js";
import { h } from "../lib/dom.js";
import { date, dotted, duration, tokens, words } from "../lib/format.js";
import { icon } from "../ui/icons.js";
import { callout, fold } from "../ui/layout.js";
import { markdown } from "../ui/rendered.js";
import { changesFold } from "./changes.js";
import { ToolBlock } from "./tool.js";

/** @import { Entry } from "../api/types.js" */
/** @import { Asks } from "../ask/list.js" */
/** @import { RenderedText } from "../ui/rendered.js" */

/** A longer input is folded. */
const SHORT_INPUT_CHARS = 700;
/** Turns before these are laid out only when they come into view. */
const RECENT_TURNS = 20;

export class Turns {
  element = h("div", { class: "turns" });
  /** @type {Map<string | undefined, Turn>} */
  #open = new Map();
  /** Calls with no result yet. A sub-agent's may outlast its turn. @type {Map<string | undefined, ToolBlock>} */
  #calls = new Map();
  /** Calls that wait for a verdict, by its id. @type {Map<string, ToolBlock>} */
  #asked = new Map();
  #asks;

  /** @param {Asks} [asks] The cards below these turns. An answered one is taken in, so that what follows comes after it. */
  constructor(asks) {
    this.#asks = asks;
  }

  /** @param {Entry[]} entries */
  add(entries) {
    for (const entry of joinDeltas(entries)) {
      this.element.lastElementChild?.append(...(this.#asks?.takeSettled() ?? []));
      if (entry.type === "verdict") this.#settle(entry);
      else if (entry.type === "tool_call") this.#call(entry, entry.toolCallId, entry.toolName, entry.args);
      else if (entry.type === "tool_result") this.#finishCall(entry);
      else if (entry.type === "approval") this.#ask(entry);
      else this.#turnOf(entry).add(entry);
      if (entry.type === "result" || entry.type === "error") this.#open.delete(entry.turnId);
    }
  }

  /** @param {Entry} entry */
  #turnOf(entry) {
    const turn = this.#open.get(entry.turnId) ?? new Turn(entry);
    if (entry.turnId) this.#open.set(entry.turnId, turn);
    if (!turn.element.parentNode) {
      this.element.append(turn.element);
      this.element.children[this.element.childElementCount - RECENT_TURNS - 1]?.classList.add("old");
    }
    return turn;
  }

  /** @type {(entry: Entry, id: string | undefined, name: string, args: unknown) => ToolBlock} */
  #call(entry, id, name, args) {
    const tool = new ToolBlock(name, args, entry.turnId !== undefined);
    if (id) this.#calls.set(id, tool);
    this.#turnOf(entry).addTool(tool);
    return tool;
  }

  /** @param {Entry & { type: "tool_result" }} entry */
  #finishCall(entry) {
    const { toolCallId, toolName, ok, output } = entry;
    // The call may be on an earlier page.
    (this.#calls.get(toolCallId) ?? this.#call(entry, toolCallId, toolName, null)).finish(ok, output);
    this.#calls.delete(toolCallId);
  }

  /** @param {Entry & { type: "approval" }} entry */
  #ask(entry) {
    const [hook, toolCallId] = [entry.hook, entry.toolCallId ?? undefined];
    const { toolName, extra, ...subject } = hook.payload;
    const args = Object.keys(extra).length ? extra : subject;
    const tool = this.#calls.get(toolCallId) ?? this.#call(entry, toolCallId, toolName, args);
    tool.wait();
    this.#asked.set(hook.hookId, tool);
  }

  /** @param {Entry & { type: "verdict" }} entry */
  #settle(entry) {
    this.#asked.get(entry.hookId)?.settle(verdictOf(entry));
    this.#asked.delete(entry.hookId);
    this.#asks?.settle(entry.hookId, verdictOf(entry));
  }
}

/**
 * Makes one entry of each run of deltas, so that its Markdown is parsed once.
 * @param {Entry[]} entries
 */
function joinDeltas(entries) {
  /** @type {Entry[]} */
  const joined = [];
  for (const entry of entries) {
    const last = joined.at(-1);
    const continues = last?.type === entry.type && last.turnId === entry.turnId;
    if (continues && isDelta(last) && isDelta(entry)) last.text += entry.text;
    else joined.push({ ...entry });
  }
  return joined;
}

/**
 * @param {Entry} entry
 * @returns {entry is Entry & { type: "message" | "thinking" }}
 */
function isDelta(entry) {
  return (entry.type === "thinking" || (entry.type === "message" && entry.role === "assistant")) && entry.delta;
}

class Turn {
  element = h("article", { class: "turn" });
  /** @type {{ type: string, text: RenderedText } | undefined} The block that the next delta may continue. */
  #growing;
  /** @type {RenderedText[]} */
  #reply = [];
  /** @type {ToolBlock[]} */
  #tools = [];
  #startedAt;

  /** @param {Entry} first */
  constructor(first) {
    this.#startedAt = first.at;
    if (first.source) this.#show(h("p", { class: "turn-note" }, `Started by the agent · ${words(first.source)}`));
  }

  /** @param {Entry} entry */
  add(entry) {
    switch (entry.type) {
      case "input":
        return this.#show(input(entry));
      case "context":
        return this.#show(aside("info", `Context from the ${entry.speaker}`, plain(entry.text)));
      case "message":
        return entry.role === "assistant" ? this.#write(entry) : this.#show(callout("info", plain(entry.text)));
      case "thinking":
        return this.#write(entry);
      case "retract":
        return this.#retract(entry.bytes);
      case "result":
      case "error":
        return this.#end(entry);
    }
  }

  /** @param {ToolBlock} tool */
  addTool(tool) {
    this.#tools.push(tool);
    this.#show(tool.element);
  }

  /** @param {HTMLElement} block */
  #show(block) {
    this.#growing = undefined;
    this.element.append(block);
  }

  /** @param {Entry & { type: "message" | "thinking" }} entry */
  #write({ type, text, delta }) {
    let block = delta && this.#growing?.type === type ? this.#growing : undefined;
    if (!block) {
      block = { type, text: markdown("") };
      this.#show(type === "thinking" ? aside("thought", "Thinking", block.text) : block.text);
      if (type === "message") this.#reply.push(block.text);
    }
    block.text.show({ kind: "markdown", text: block.text.source.text + text });
    this.#growing = delta ? block : undefined;
  }

  /** @param {number} bytes How much of the reply's end is void, because the agent began it again. */
  #retract(bytes) {
    for (let last; bytes > 0 && (last = this.#reply.at(-1));) {
      const written = new TextEncoder().encode(last.source.text);
      if (bytes < written.length)
        last.show({ kind: "markdown", text: new TextDecoder().decode(written.slice(0, -bytes)) });
      else this.#reply.pop()?.remove();
      bytes -= written.length;
    }
    this.#growing = undefined;
  }

  /** @param {Entry & { type: "result" | "error" }} entry */
  #end(entry) {
    const { sessionId, turnId, status, at, usage, changes } = entry;
    for (const tool of this.#tools) tool.leave(status === "completed");
    if (entry.type === "error") {
      const reset = entry.resetsAt && h("small", {}, `The quota opens again on ${date(entry.resetsAt)}.`);
      this.#show(callout("error", [plain(entry.message), reset]));
    } else if (!this.#reply.length && entry.text) this.#show(markdown(entry.text));
    if (turnId && changes?.filesChanged) this.#show(changesFold(sessionId, turnId, changes));
    const outcome = dotted(
      words(status),
      entry.type === "result" && entry.reason,
      duration(this.#startedAt, at),
      tokens(usage),
    );
    this.#show(h("footer", { class: "turn-note", title: date(at) }, outcome));
  }
}

/** @param {Entry & { type: "input" }} entry */
function input({ text, at, attachments = [] }) {
  const files =
    attachments.length > 0 &&
    h(
      "div",
      { class: "actions" },
      attachments.map((name) => h("span", { class: "chip" }, icon("clip"), name)),
    );
  if (text.length <= SHORT_INPUT_CHARS) return h("div", { class: "input plain", title: date(at) }, text, files);
  return fold(h("span", { class: "grow clip" }, text.slice(0, SHORT_INPUT_CHARS)), [plain(text), files], {
    look: "input",
  });
}

/** @type {(symbol: "info" | "thought", title: string, body: HTMLElement) => HTMLElement} */
function aside(symbol, title, body) {
  return fold([icon(symbol), h("span", { class: "grow" }, title)], body, { look: "card quiet" });
}

/** @param {string} text */
function plain(text) {
  return h("div", { class: "plain" }, text);
}
