// Event streams that outlive a lost connection and a restart of the daemon.

import { sleep } from "../lib/tasks.js";
import { post, withQuery } from "./client.js";

/** @import { Query } from "./client.js" */

/**
 * @typedef {object} Subscription
 * @property {"agent" | "notifications" | "sessions"} area
 * @property {Query} [query]
 * @property {string | number} [after] The id of the last event seen. It moves as events arrive.
 * @property {Record<string, (data: any) => void>} on
 * @property {() => Promise<void>} [opened] Runs on each connection. If it fails, the stream is opened anew.
 */

const RETRY_MS = 1500;

/**
 * Delivers events until the signal aborts or the daemon ends the stream with `end` or `error`.
 * @param {Subscription} subscription
 * @param {AbortSignal} signal
 */
export async function follow(subscription, signal) {
  while (!signal.aborted) {
    const outcome = await connect(subscription, signal).catch(() => "lost");
    if (outcome === "ended") return;
    await sleep(RETRY_MS, signal);
  }
}

/**
 * @param {Subscription} subscription
 * @param {AbortSignal} signal
 * @returns {Promise<"ended" | "lost">}
 */
async function connect(subscription, signal) {
  const { area, query, after, on, opened } = subscription;
  const { ticket } = await post(`/api/${area}/stream-ticket`);
  signal.throwIfAborted();
  const source = new EventSource(withQuery(`/api/${area}/stream`, { ...query, after, ticket }));
  return new Promise((resolve) => {
    // A ticket works once, so the browser must not reconnect by itself.
    const close = (/** @type {"ended" | "lost"} */ outcome) => {
      source.close();
      signal.removeEventListener("abort", leave);
      resolve(outcome);
    };
    const leave = () => close("ended");
    signal.addEventListener("abort", leave);
    source.addEventListener("open", () => opened?.().catch(() => close("lost")));
    source.addEventListener("end", leave);
    source.addEventListener("error", (event) => close(event instanceof MessageEvent ? "ended" : "lost"));
    for (const [name, handle] of Object.entries(on)) {
      source.addEventListener(name, ({ data, lastEventId }) => {
        subscription.after = lastEventId;
        handle(JSON.parse(data));
      });
    }
  });
}
