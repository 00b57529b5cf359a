// Which page an address shows. Addresses are `#/AREA`, `#/AREA/ID` and `#/AREA/ID/edit`.

import { approvalsPage } from "../pages/approvals.js";
import { newChatPage } from "../pages/chat.js";
import { notificationsPage } from "../pages/notifications.js";
import { overviewPage } from "../pages/overview.js";
import { runPage } from "../pages/run.js";
import { runsPage } from "../pages/runs.js";
import { schedulePage, schedulesPage } from "../pages/schedules.js";
import { chatPage, sessionPage } from "../pages/session.js";
import { sessionsPage } from "../pages/sessions.js";
import { usagePage } from "../pages/usage.js";
import { workflowPage, workflowsPage } from "../pages/workflows.js";
import { scheduleEditor } from "../schedule/editor.js";
import { empty, heading, page } from "../ui/layout.js";

/** @import { IconName } from "../ui/icons.js" */

/**
 * A page's work ends when its signal aborts.
 * @typedef {object} Area
 * @property {string} name
 * @property {string} title
 * @property {IconName} symbol
 * @property {(signal: AbortSignal) => HTMLElement} index
 * @property {(signal: AbortSignal, id: string) => HTMLElement} [item]
 * @property {(signal: AbortSignal, id: string) => HTMLElement} [edit]
 * @property {string} [under] The area that stands for this one in the menu.
 */

/** @type {Area[]} */
export const AREAS = [
  { name: "", title: "Overview", symbol: "overview", index: overviewPage },
  { name: "chat", title: "Chat", symbol: "chat", index: newChatPage, item: chatPage },
  { name: "runs", title: "Runs", symbol: "run", index: runsPage, item: runPage },
  { name: "sessions", title: "Sessions", symbol: "terminal", index: sessionsPage, item: sessionPage },
  { name: "workflows", title: "Workflows", symbol: "workflow", index: workflowsPage, item: workflowPage },
  {
    name: "schedules",
    title: "Schedules",
    symbol: "clock",
    index: schedulesPage,
    item: schedulePage,
    edit: scheduleEditor,
  },
  { name: "approvals", title: "Approvals", symbol: "shield", index: approvalsPage },
  { name: "notifications", title: "Notifications", symbol: "bell", index: notificationsPage },
  { name: "usage", title: "Usage", symbol: "overview", index: usagePage, under: "" },
];

/** @param {AbortSignal} signal */
export function currentPage(signal) {
  const [, name = "", id, verb] = location.hash.split("/");
  const area = AREAS.find((candidate) => candidate.name === name);
  // Ids need no escaping, so one that has any is simply not found.
  const element = id ? area?.[verb === "edit" ? "edit" : "item"]?.(signal, id) : area?.index(signal);
  return {
    area,
    element:
      element ?? page(heading("Not found", {}), empty("warning", "There is no such page", "Pick one from the menu.")),
  };
}
