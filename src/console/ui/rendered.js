// Markdown and diffs. The daemon makes a tree of each, and this builds it node by node.

import { post } from "../api/client.js";
import { h, patch } from "../lib/dom.js";
import { unmasked } from "../lib/format.js";
import { codeBlock } from "./code.js";

/** @import { RenderNode } from "../api/types.js" */
/** @import { Child } from "../lib/dom.js" */
/** @typedef {{ kind: "markdown" | "diff" | "edit", text: string, old?: string }} Source */

/** With three bytes to a character at most, these keep a request within the daemon's limits. */
const BATCH = { sources: 500, chars: 1_300_000 };
const RETRY_MS = 2000;
/** After each round, this many times its length is left for everything else. */
const REST_FACTOR = 2;
const MIN_REST_MS = 30;

/** Shows its source as plain text until the tree has come. */
class Rendered extends HTMLElement {
  /** @type {Source} */
  source = { kind: "markdown", text: "" };
  /** @type {Source | undefined} The one that is on show. */
  drawn;

  connectedCallback() {
    if (this.drawn !== this.source) ask(this);
  }

  /** @param {Source} source */
  show(source) {
    this.source = source;
    if (!this.drawn) this.replaceChildren(source.kind === "markdown" ? plain(source) : "");
    if (this.isConnected) ask(this);
    return this;
  }

  /** @param {Rendered} fresh */
  takeOver({ source, className }) {
    this.className = className;
    if (source.text !== this.source.text || source.old !== this.source.old) this.show(source);
  }
}
customElements.define("rendered-text", Rendered);

/** @typedef {Rendered} RenderedText */

/** @type {(look: string, source: Source) => Rendered} */
const rendered = (look, source) => Object.assign(new Rendered(), { className: look }).show(source);

/** @param {string} text */
export const markdown = (text) => rendered("markdown", { kind: "markdown", text });

/** @param {string} text A unified diff. */
export const diff = (text) => rendered("diff", { kind: "diff", text });

/** @type {(old: string, text: string) => Rendered} */
export const edit = (old, text) => rendered("diff", { kind: "edit", old, text });

/** @param {Source} source */
const plain = ({ text }) => h("p", { class: "plain" }, text);

/** @param {Source} source */
const size = ({ text, old = "" }) => text.length + old.length;

/** @type {Set<Rendered>} */
const stale = new Set();
let isWorking = false;

/** @param {Rendered} element */
function ask(element) {
  stale.add(element);
  if (!isWorking) queueMicrotask(work);
  isWorking = true;
}

/** One request at a time, so a reply that streams is drawn as often as it can be afforded. */
async function work() {
  while (stale.size) {
    const [began, batch] = [performance.now(), takeBatch()];
    const sources = batch.map(({ source }) => source);
    /** @type {{ trees: RenderNode[][] } | undefined} */
    const answer = await post("/api/render", { sources }).catch(() => undefined);
    batch.forEach((element, n) => {
      element.drawn = answer && sources[n];
      patch(
        element,
        answer ? answer.trees[n].map((tree) => build(tree, sources[n].kind !== "markdown")) : plain(element.source),
      );
      if (!answer) stale.add(element);
    });
    const rest = answer ? Math.max(MIN_REST_MS, (performance.now() - began) * REST_FACTOR) : RETRY_MS;
    await new Promise((done) => setTimeout(done, Math.min(rest, RETRY_MS)));
  }
  isWorking = false;
}

function takeBatch() {
  /** @type {Rendered[]} */
  const batch = [];
  let room = BATCH.chars;
  for (const element of stale) {
    const chars = size(element.source);
    if (batch.length === BATCH.sources || (chars > room && batch.length)) break;
    stale.delete(element);
    if (chars > BATCH.chars) patch(element, plain(element.source));
    else if (element.isConnected) {
      batch.push(element);
      room -= chars;
    }
  }
  return batch;
}

/**
 * @param {RenderNode} tree
 * @param {boolean} isExact Whether every character counts, as in what is being approved.
 * @returns {Child}
 */
function build(tree, isExact) {
  if (typeof tree === "string") return isExact ? unmasked(tree) : tree;
  const { tag, children } = tree;
  const attributes = Object.fromEntries(tree.attributes ?? []);
  if (tag === "pre") return codeBlock(children.join("").replace(/\n$/, ""), attributes.title);
  const element = h(
    /** @type {keyof HTMLElementTagNameMap} */ (tag),
    attributes,
    children.map((child) => build(child, isExact)),
  );
  return tag === "table" ? h("div", { class: "scroll-x" }, element) : element;
}
