// The notifications kept by the daemon.

import { get, path, post, remove } from "../api/client.js";
import { destinationOf, markRead, openNotice } from "../app/alerts.js";
import { titleOf } from "../app/titles.js";
import { h } from "../lib/dom.js";
import { refresh } from "../lib/tasks.js";
import { button, iconButton } from "../ui/buttons.js";
import { checkbox, option, remembered } from "../ui/fields.js";
import { icon } from "../ui/icons.js";
import { ago, callout, code, empty, heading, page, row } from "../ui/layout.js";
import { live, liveList } from "../ui/live.js";

/** @import { Notification as Notice } from "../api/types.js" */
/** @import { Pages } from "../ui/live.js" */

const PAGE_ITEMS = 50;

/** @param {AbortSignal} signal */
export function notificationsPage(signal) {
  const unreadOnly = remembered("notifications.unread", checkbox());
  unreadOnly.addEventListener("change", refresh);
  /** @type {Pages<Notice>} */
  const pages = async (before) => {
    const items = await get("/api/notifications", { limit: PAGE_ITEMS, unreadOnly: unreadOnly.checked, before });
    return { items, next: items.length === PAGE_ITEMS ? String(items.at(-1).id) : undefined };
  };
  const none = () =>
    empty(
      "bell",
      "You are up to date",
      "Finished runs, waiting approvals and lost links show here. Scripts can post to ",
      code("/api/notifications"),
      ".",
    );
  return page(
    heading("Notifications", {
      actions: [option("Unread only", unreadOnly), button("Mark all read", () => post("/api/notifications/read-all"))],
    }),
    live(signal, async () => window.Notification?.permission, permissionOffer),
    liveList(signal, pages, noticeRow, none),
  );
}

/** @param {NotificationPermission} [permission] */
function permissionOffer(permission) {
  if (permission === "denied") {
    return callout(
      "info",
      "This browser blocks system notifications from the console. Its site settings can allow them.",
    );
  }
  const allow = button("Turn on", () => Notification.requestPermission(), { look: "small" });
  return permission === "default" && callout("info", "Get a system notification while this window is hidden.", allow);
}

/** @param {Notice} notice */
function noticeRow(notice) {
  const { id, level, source, body, read, createdAt } = notice;
  return row({
    key: String(id),
    lead: h("span", { class: `status-icon tone-${level}`, role: "img", "aria-label": level }, icon(level)),
    title: h("span", { class: read ? "read" : "unread" }, titleOf(notice)),
    about: [body && h("p", { class: "plain notice-body" }, body), `${source} · `, ago(createdAt)],
    aside: h(
      "div",
      { class: "actions" },
      destinationOf(notice) && button("View", () => openNotice(notice), { look: "small" }),
      !read && iconButton("check", "Mark read", () => markRead(notice)),
      iconButton("trash", "Delete", () => remove(path`/api/notifications/${id}`)),
    ),
  });
}
