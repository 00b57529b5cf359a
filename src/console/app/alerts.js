// Tells the owner of each new notification, once: with a toast, or through the system if no tab is visible.
//
// A browser allows six connections to a host, so one tab holds the stream and passes items on to the rest.

import { get, path, post } from "../api/client.js";
import { follow } from "../api/stream.js";
import { safeUrl } from "../lib/dom.js";
import { refresh, whileVisible } from "../lib/tasks.js";
import { toast } from "../ui/toast.js";
import { titleOf } from "./titles.js";

/** @import { Notification as Notice } from "../api/types.js" */

const STREAM_LOCK = "phonond.stream";
const VISIBLE_LOCK = "phonond.visible";
const PAGE_ITEMS = 200;

/** @param {AbortSignal} signal */
export function startAlerts(signal) {
  const tabs = new BroadcastChannel("phonond.notifications");
  signal.addEventListener("abort", () => tabs.close());
  /** @type {number | undefined} The id of the last item told. What came before the console opened is history. */
  let told;

  /** @param {Notice} notice */
  const show = (notice) => {
    told = notice.id;
    refresh();
    if (document.hidden) return;
    // A request for an answer is already on show on the page that it links to.
    const isRequest = notice.source === "agent" && notice.level === "warning";
    if (isRequest && notice.link === `/${location.hash.replace("#/chat/", "#/sessions/")}`)
      return void markRead(notice);
    // It would only cover the card that it tells of.
    if (isRequest && location.hash === "#/approvals") return;
    const open = destinationOf(notice) ? () => openNotice(notice) : undefined;
    const dismiss = toast({ level: notice.level, title: titleOf(notice), body: notice.body, open });
    if (isRequest) addEventListener("hashchange", dismiss, { once: true });
  };
  tabs.addEventListener("message", ({ data }) => show(data));

  /** @param {Notice} notice */
  const tell = (notice) => {
    if (notice.id <= (told ?? 0)) return;
    tabs.postMessage(notice);
    show(notice);
    notifyIfUnseen(notice);
  };

  /** @type {Notice[] | undefined} Live items wait here while the missed ones load. */
  let heldBack;
  const opened = async () => {
    const held = (heldBack = /** @type {Notice[]} */ ([]));
    const missed = told === undefined ? [] : await itemsAfter(told);
    if (told === undefined) {
      const [newest] = await get("/api/notifications", { limit: 1 });
      told = held.length ? held[0].id - 1 : (newest?.id ?? 0);
    }
    [...missed, ...held].forEach(tell);
    if (heldBack === held) heldBack = undefined;
  };
  const notification = (/** @type {Notice} */ notice) => (heldBack ? heldBack.push(notice) : tell(notice));

  navigator.locks.request(STREAM_LOCK, () => follow({ area: "notifications", opened, on: { notification } }, signal));
  whileVisible(signal, (shown) =>
    navigator.locks.request(VISIBLE_LOCK, { mode: "shared" }, async () => {
      if (!shown.aborted) await new Promise((hidden) => shown.addEventListener("abort", hidden));
    }),
  );
}

/**
 * Oldest first.
 * @param {number} id
 */
async function itemsAfter(id) {
  /** @type {Notice[]} */
  const items = [];
  for (;;) {
    /** @type {Notice[]} */
    const page = await get("/api/notifications", { limit: PAGE_ITEMS, before: items.at(-1)?.id });
    const newer = page.filter((item) => item.id > id);
    items.push(...newer);
    if (newer.length < PAGE_ITEMS) return items.reverse();
  }
}

/** @param {Notice} notice */
async function notifyIfUnseen(notice) {
  if (window.Notification?.permission !== "granted") return;
  const { held = [] } = await navigator.locks.query();
  if (held.some(({ name }) => name === VISIBLE_LOCK)) return;
  const shown = new Notification(titleOf(notice), {
    body: notice.body ?? "",
    tag: `phonond-${notice.id}`,
    icon: "/console/icon.svg",
  });
  shown.addEventListener("click", () => {
    window.focus();
    shown.close();
    openNotice(notice);
  });
}

/**
 * Where a notification leads: a page of the console, a safe address elsewhere, or nowhere.
 * @param {Notice} notice
 */
export function destinationOf({ link }) {
  return link?.startsWith("/#/") ? link.slice(1) : safeUrl(link ?? "")?.href;
}

/** @param {Notice} notice */
export async function openNotice(notice) {
  const destination = destinationOf(notice);
  if (destination?.startsWith("#")) location.hash = destination;
  else if (destination) window.open(destination, "_blank", "noopener,noreferrer");
  await markRead(notice);
}

/** @param {Notice} notice */
export async function markRead({ id }) {
  await post(path`/api/notifications/${id}/read`);
  refresh();
}
