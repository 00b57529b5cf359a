// Every tenant's sessions.

import { get, path } from "../api/client.js";
import { h } from "../lib/dom.js";
import { words } from "../lib/format.js";
import { refresh } from "../lib/tasks.js";
import { choice, field, offer, remembered } from "../ui/fields.js";
import { ago, empty, heading, line, page, projectName, row } from "../ui/layout.js";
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
  const search = h("input", {
    type: "search",
    "aria-label": "Search",
    placeholder: "Search titles, projects and ids",
    oninput: refresh,
  });
  for (const [name, control] of Object.entries({ tenant, status, search })) remembered(`sessions.${name}`, control);

  const filters = () => ({ tenant: tenant.value, status: status.value, q: search.value.trim(), order: "activity" });
  const sessions = pagesOf("/api/sessions", "sessions", filters);
  /** @type {typeof sessions} */
  const pages = async (cursor) => {
    /** @type {Status} */
    const { links } = await get("/api/status");
    offer(tenant, [ANY, choice("local"), ...links.map(({ name }) => choice(name))]);
    return sessions(cursor);
  };
  const none = () =>
    tenant.value || status.value || search.value
      ? empty("terminal", "No session matches", "Try other filters.")
      : empty("terminal", "No sessions yet", "They appear here when a server, a chat or a run starts one.");
  return page(
    heading("Sessions", {
      about: "Every conversation with an agent on this machine, whoever started it.",
      actions: h("div", { class: "target" }, field("Tenant", tenant), field("Status", status)),
    }),
    search,
    liveList(signal, pages, (session) => sessionRow(session, "sessions"), none),
  );
}

/**
 * @param {Session} session
 * @param {"sessions" | "chat"} area Where it opens.
 */
export function sessionRow(session, area) {
  const { sessionId, title, tenant, projectDir, node, agent, model, status, waiting, lastActiveAt } = session;
  return row({
    key: sessionId,
    href: path`#/${area}/${sessionId}`,
    title: title || "No input yet",
    about: line(area === "sessions" && tenant, projectName(projectDir), node && `node ${node.nodeId}`, agent, model),
    aside: [ago(lastActiveAt), badge(waiting ? "waiting" : status)],
  });
}

/**
 * Whether the owner began it as a talk, here or with `phonond run`.
 * @param {Session} session
 */
export function isChat({ tenant, clientTag }) {
  return tenant === "local" && (clientTag === "chat" || clientTag === "cli");
}
