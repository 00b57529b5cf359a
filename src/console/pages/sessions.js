// Every tenant's sessions.

import { get, path } from "../api/client.js";
import { h } from "../lib/dom.js";
import { dotted, words } from "../lib/format.js";
import { refresh } from "../lib/tasks.js";
import { choice, field, offer } from "../ui/fields.js";
import { ago, empty, heading, page, row } from "../ui/layout.js";
import { liveList, pagesOf } from "../ui/live.js";
import { badge } from "../ui/status.js";

/** @import { Session, Status } from "../api/types.js" */

const ANY = choice("", "Any");
const STATUSES = ["running", "idle", "paused", "terminated"];

/** @param {AbortSignal} signal */
export function sessionsPage(signal) {
  const [tenant, status] = [h("select", { onchange: refresh }), h("select", { onchange: refresh })];
  offer(tenant, [ANY]);
  offer(status, [ANY, ...STATUSES.map((name) => choice(name, words(name)))]);

  const sessions = pagesOf("/api/sessions", "sessions", () => ({ tenant: tenant.value, status: status.value }));
  /** @type {typeof sessions} */
  const pages = async (cursor) => {
    /** @type {Status} */
    const { links } = await get("/api/status");
    offer(tenant, [ANY, choice("local"), ...links.map(({ name }) => choice(name))]);
    return sessions(cursor);
  };
  const none = () =>
    tenant.value || status.value
      ? empty("terminal", "No session matches", "Try other filters.")
      : empty("terminal", "No sessions yet", "They appear here when a server, a chat or a run starts one.");
  return page(
    heading("Sessions", {
      about: "Every conversation with an agent on this machine, whoever started it.",
      actions: h("div", { class: "target" }, field("Tenant", tenant), field("Status", status)),
    }),
    liveList(signal, pages, (session) => sessionRow(session, "sessions"), none),
  );
}

/**
 * @param {Session} session
 * @param {"sessions" | "chat"} area Where it opens.
 */
export function sessionRow({ sessionId, title, tenant, agent, model, status, lastActiveAt }, area) {
  return row({
    key: sessionId,
    href: path`#/${area}/${sessionId}`,
    title: title || "No input yet",
    about: dotted(area === "sessions" && tenant, agent, model),
    aside: [ago(lastActiveAt), badge(status)],
  });
}
