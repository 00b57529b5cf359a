// Parts of a page that keep themselves up to date.

import { get, isNotFound, Refusal } from "../api/client.js";
import { h, patch } from "../lib/dom.js";
import { drafts } from "../lib/drafts.js";
import { reason } from "../lib/format.js";
import { poll } from "../lib/tasks.js";
import { button } from "./buttons.js";
import { callout, empty, rows } from "./layout.js";

/** @import { Query } from "../api/client.js" */
/** @import { Child } from "../lib/dom.js" */

/**
 * Shows what `load` gives, again and again. While the daemon is away the last answer stays.
 * @template Data
 * @param {AbortSignal} signal
 * @param {() => Promise<Data>} load
 * @param {(data: Data) => Child} draw
 */
export function live(signal, load, draw) {
  const element = h("div", { class: "stack" }, h("div", { class: "loading", role: "status", "aria-label": "Loading" }));
  /** @type {Data | undefined} */
  let data;
  poll(signal, async (shown) => {
    try {
      const loaded = await load();
      if (shown.aborted) return;
      data = loaded;
    } catch (error) {
      if (shown.aborted) return;
      const refusal = error instanceof Refusal ? error : undefined;
      if (data === undefined || isNotFound(error)) return patch(element, problem(error));
      // The shell says so when the daemon is away.
      return patch(element, [draw(data), refusal && callout("error", `This may be out of date: ${refusal.message}`)]);
    }
    patch(element, draw(data));
  });
  return element;
}

/** @param {unknown} error */
function problem(error) {
  if (isNotFound(error)) {
    return empty("warning", "Not found", "It may have passed its retention time, or the address is wrong.");
  }
  return empty("error", "This could not be loaded", `${reason(error)} Trying again…`);
}

/**
 * @template Item
 * @typedef {(cursor?: string) => Promise<{ items: Item[], next?: string }>} Pages
 */

/**
 * The pages of a route that answers `{FIELD: [...], nextCursor}`.
 * @param {string} route
 * @param {string} field
 * @param {() => Query} query
 * @returns {Pages<any>}
 */
export function pagesOf(route, field, query = () => ({})) {
  return async (cursor) => {
    const answer = await get(route, { ...query(), cursor });
    return { items: answer[field], next: answer.nextCursor };
  };
}

/**
 * A live list that grows by a page on request.
 * @template Item
 * @param {AbortSignal} signal
 * @param {Pages<Item>} pages
 * @param {(item: Item) => Child} draw
 * @param {() => Child} drawEmpty
 */
export function liveList(signal, pages, draw, drawEmpty) {
  const key = `pages.${location.hash}`;
  let wanted = drafts.get(key) ?? 1;
  const load = async () => {
    const list = await pages();
    for (let loaded = 1; loaded < wanted && list.next; loaded += 1) {
      const { items, next } = await pages(list.next);
      list.items.push(...items);
      list.next = next;
    }
    return list;
  };
  return live(signal, load, ({ items, next }) => [
    items.length ? rows(items.map(draw)) : drawEmpty(),
    next && button("Show more", () => drafts.set(key, (wanted += 1)), { look: "centered" }),
  ]);
}
