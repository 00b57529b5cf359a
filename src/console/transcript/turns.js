// Draws transcript entries, in order, as they come.

import { h } from "../lib/dom.js";
import { date, dotted, duration, tokens, words } from "../lib/format.js";
import { GrowingMarkdown, markdown } from "../markdown/render.js";
import { approvalCard } from "../ui/approval.js";
import { icon } from "../ui/icons.js";
import { callout, fold } from "../ui/layout.js";
import { ToolBlock } from "./tool.js";

/** @import { Entry, EntryOf } from "../api/types.js" */

/** A longer input is folded. */
const SHORT_INPUT_CHARS = 700;

export class Turns {
  element = h("div", { class: "turns" });
  /** @type {Map<string | undefined, Turn>} */
  #open = new Map();

  /** @param {Entry[]} entries */
  add(entries) {
    for (const entry of joinDeltas(entries)) {
      const turn = this.#open.get(entry.turnId) ?? new Turn(entry);
      if (!turn.element.parentNode) this.element.append(turn.element);
      turn.add(entry);
      if (!entry.turnId || entry.type === "result" || entry.type === "error") this.#open.delete(entry.turnId);
      else this.#open.set(entry.turnId, turn);
    }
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
 * @returns {entry is EntryOf<"message" | "thinking">}
 */
function isDelta(entry) {
  return (entry.type === "thinking" || (entry.type === "message" && entry.role === "assistant")) && entry.delta;
}

class Turn {
  element = h("article", { class: "turn" });
  /** @type {{ type: string, text: GrowingMarkdown } | undefined} The block that the next delta may continue. */
  #growing;
  /** @type {Map<string | undefined, ToolBlock>} */
  #runningTools = new Map();
  /** @type {Map<string, { card: HTMLElement, tool?: ToolBlock }>} */
  #approvals = new Map();
  #hasReply = false;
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
      case "tool_call":
        return this.#call(entry.toolCallId, entry.toolName, entry.args);
      case "tool_result":
        return this.#finishCall(entry);
      case "approval":
        return this.#ask(entry);
      case "verdict":
        return this.#settle(entry);
      case "result":
      case "error":
        return this.#end(entry);
    }
  }

  /** @param {HTMLElement} block */
  #show(block) {
    this.#growing = undefined;
    this.element.append(block);
  }

  /** @param {EntryOf<"message" | "thinking">} entry */
  #write({ type, text, delta }) {
    let block = delta && this.#growing?.type === type ? this.#growing : undefined;
    if (!block) {
      block = { type, text: new GrowingMarkdown() };
      this.#show(type === "thinking" ? aside("thought", "Thinking", block.text.element) : block.text.element);
    }
    block.text.append(text);
    this.#growing = delta ? block : undefined;
    this.#hasReply ||= type === "message";
  }

  /** @type {(id: string, name: string, args: unknown) => void} */
  #call(id, name, args) {
    const tool = new ToolBlock(name, args);
    this.#runningTools.set(id, tool);
    this.#show(tool.element);
  }

  /** @param {EntryOf<"tool_result">} entry */
  #finishCall({ toolCallId, toolName, ok, output }) {
    // The call may be on an earlier page.
    if (!this.#runningTools.has(toolCallId)) this.#call(toolCallId, toolName, null);
    this.#runningTools.get(toolCallId)?.finish(ok, output);
    this.#runningTools.delete(toolCallId);
  }

  /** @param {EntryOf<"approval">} entry */
  #ask({ hook, toolCallId, expiresAt }) {
    const card = approvalCard({ approvalId: hook.hookId, payload: hook.payload, expiresAt });
    const tool = this.#runningTools.get(toolCallId);
    tool?.show("waiting");
    this.#approvals.set(hook.hookId, { card, tool });
    this.#show(card);
  }

  /** @param {EntryOf<"verdict">} entry */
  #settle({ hookId, approved }) {
    const { card, tool } = this.#approvals.get(hookId) ?? {};
    this.#approvals.delete(hookId);
    card?.remove();
    tool?.decided(approved);
    if (tool && [...this.#runningTools.values()].includes(tool)) tool.show(approved ? "running" : "cancelled");
  }

  /** @param {EntryOf<"result" | "error">} entry */
  #end(entry) {
    for (const { card } of this.#approvals.values()) card.remove();
    for (const tool of this.#runningTools.values()) tool.show("cancelled");
    const result = entry.type === "result" ? entry : undefined;
    if (entry.type === "error") this.#show(callout("error", plain(entry.message)));
    else if (!this.#hasReply && entry.text) this.#show(markdown(entry.text));
    const outcome = dotted(
      words(entry.status),
      result?.reason,
      duration(this.#startedAt, entry.at),
      tokens(result?.usage),
    );
    this.#show(h("footer", { class: "turn-note", title: date(entry.at) }, outcome));
  }
}

/** @param {EntryOf<"input">} entry */
function input({ text, at }) {
  if (text.length <= SHORT_INPUT_CHARS) return h("div", { class: "input plain", title: date(at) }, text);
  return fold(h("span", { class: "grow clip" }, text.slice(0, SHORT_INPUT_CHARS)), plain(text), { look: "input" });
}

/** @type {(symbol: "info" | "thought", title: string, body: HTMLElement) => HTMLElement} */
function aside(symbol, title, body) {
  return fold([icon(symbol), h("span", { class: "grow" }, title)], body, { look: "card quiet" });
}

/** @param {string} text */
function plain(text) {
  return h("div", { class: "plain" }, text);
}
