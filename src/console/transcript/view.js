// A session's transcript: its newest turns, then whatever follows, and older ones on request.

import { get, path } from "../api/client.js";
import { follow } from "../api/stream.js";
import { h } from "../lib/dom.js";
import { oncePerFrame, poll, refresh, whileVisible } from "../lib/tasks.js";
import { button } from "../ui/buttons.js";
import { Turns } from "./turns.js";

/** @import { Subscription } from "../api/stream.js" */
/** @import { Asks } from "../ask/list.js" */
/** @import { Entry } from "../api/types.js" */

const PAGE_ENTRIES = 1000;
/** How far back to look for the start of a turn before showing it from its middle. */
const MAX_PAGES = 10;
const CHANGES_STATUS = ["input", "approval", "verdict", "result", "error"];

/**
 * @param {string} sessionId
 * @param {Asks} asks The cards that follow it.
 * @param {AbortSignal} signal
 */
export function transcript(sessionId, asks, signal) {
  const element = h("div", { class: "turns" });

  /** @param {number | "end"} before */
  const showEarlier = async (before) => {
    const { entries, more } = await turnsBefore(sessionId, before);
    const turns = new Turns(before === "end" ? asks : undefined);
    turns.add(entries);
    element.prepend(turns.element);
    if (more) {
      const earlier = button("Show earlier turns", () => showEarlier(entries[0].pos).then(() => earlier.remove()), {
        look: "centered small harmless",
      });
      element.prepend(earlier);
    }
    return { turns, last: entries.at(-1)?.pos };
  };

  // The page's heading reports a failure; this only tries again.
  const loaded = new AbortController();
  /** @type {Promise<void> | undefined} */
  let loading;
  const start = async () => {
    const { turns, last } = await showEarlier("end");
    loaded.abort();
    keepUp(sessionId, last, turns, signal);
  };
  poll(AbortSignal.any([signal, loaded.signal]), () => (loading ??= start().catch(() => (loading = undefined))));
  return element;
}

/**
 * @param {string} sessionId
 * @param {number | undefined} after
 * @param {Turns} turns
 * @param {AbortSignal} signal
 */
function keepUp(sessionId, after, turns, signal) {
  /** @type {Entry[]} */
  const arrived = [];
  const draw = oncePerFrame(() => {
    if (arrived.some(({ type }) => CHANGES_STATUS.includes(type))) refresh();
    turns.add(arrived.splice(0));
  });
  const entry = (/** @type {Entry} */ next) => {
    arrived.push(next);
    draw();
  };
  /** @type {Subscription} */
  const subscription = { area: "sessions", query: { sessionId }, after, on: { entry } };
  whileVisible(signal, (shown) => follow(subscription, shown));
}

/**
 * The entries ahead of a position, beginning where a turn does.
 * @param {string} sessionId
 * @param {number | "end"} before
 */
async function turnsBefore(sessionId, before) {
  /** @type {Entry[]} */
  let entries = [];
  for (let pages = 0; pages < MAX_PAGES; pages += 1) {
    const page = await get(path`/api/sessions/${sessionId}/transcript`, {
      before: entries[0]?.pos ?? before,
      limit: PAGE_ENTRIES,
    });
    entries = [...page.entries, ...entries];
    if (!page.more) return { entries, more: false };
    const start = entries.findIndex(({ type }) => type === "input");
    if (start >= 0) return { entries: entries.slice(start), more: true };
  }
  return { entries, more: true };
}
