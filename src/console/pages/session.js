// One session, live: watched from outside, or as a chat.

import { get, path, post } from "../api/client.js";
import { loadWaiting } from "../api/waiting.js";
import { h, patch } from "../lib/dom.js";
import { count, dotted } from "../lib/format.js";
import { transcript } from "../transcript/view.js";
import { button, guardedButton } from "../ui/buttons.js";
import { composer } from "../ui/composer.js";
import { icon } from "../ui/icons.js";
import { heading, linkButton } from "../ui/layout.js";
import { live } from "../ui/live.js";
import { questionCard } from "../ui/question.js";
import { badge } from "../ui/status.js";

/** @import { Project, Session } from "../api/types.js" */
/** @import { Child } from "../lib/dom.js" */

const ENDING = {
  question: "End this session?",
  consequence: "Its agent stops and queued messages are dropped. The transcript stays, but nobody can continue it.",
};

/** @type {(signal: AbortSignal, id: string) => HTMLElement} */
export function sessionPage(signal, id) {
  const { element } = conversation(signal, id, ["Sessions", "#/sessions"], (session) => [
    session.status === "running" && stopButton(id),
    session.tenant === "local" && session.clientTag === "chat" && linkButton("Continue", path`#/chat/${id}`),
  ]);
  return element;
}

/** @type {(signal: AbortSignal, id: string) => HTMLElement} */
export function chatPage(signal, id) {
  const controls = h("div", { class: "actions grow" });
  const { element, scroller } = conversation(signal, id, ["Chat", "#/chat"], ({ status, queuedCount }) => {
    const hint = queuedCount
      ? h("small", { class: "grow clip" }, `${count(queuedCount, "message")} queued`)
      : h("small", { class: "grow clip key-hint" }, "Shift+Enter starts a new line");
    patch(controls, [hint, status === "running" && stopButton(id)]);
    return null;
  });
  const parts = { draft: id, label: "Message", placeholder: "Reply…", verb: "Send", controls };
  element.append(
    composer(parts, async (content) => {
      await post("/api/ai/chat", { sessionId: id, messages: [{ role: "user", content }] });
      scroller.scrollTop = 0;
    }),
  );
  return element;
}

/** @param {string} id */
async function load(id) {
  /** @type {Session} */
  const session = await get(path`/api/sessions/${id}`);
  /** @type {{ projects: Project[] }} */
  const { projects } = await get("/api/projects", { tenant: session.tenant });
  // A session names its project by id or by path.
  const project =
    projects.find(({ projectId }) => projectId === session.project)?.name ?? session.project.split("/").at(-1);
  return { session, project, ...(await loadWaiting([id])) };
}

/** @param {string} id */
function stopButton(id) {
  return button("Stop", () => post(path`/api/sessions/${id}/interrupt`), { symbol: "stop" });
}

/**
 * @param {AbortSignal} signal
 * @param {string} id
 * @param {[label: string, href: string]} back
 * @param {(session: Session) => Child} actions Asked each time that a session which is not over is loaded.
 */
function conversation(signal, id, back, actions) {
  const tail = h("div", { class: "stack tight" });
  const top = live(
    signal,
    () => load(id),
    ({ session, project, approvals, forms }) => {
      const { title, tenant, agent, model, status, context } = session;
      const isOver = status === "terminated";
      const isWaiting = approvals.length + forms.length > 0;
      element.classList.toggle("over", isOver);
      patch(tail, [
        forms.map((form) => questionCard(form)),
        status === "running" && !isWaiting && h("p", { class: "turn-note" }, icon("spinner"), "Working…"),
        !title && status === "idle" && h("p", { class: "turn-note" }, "Nothing has been said yet."),
        isOver && h("p", { class: "turn-note" }, "This session has ended."),
      ]);
      const used = context?.usagePercent !== undefined && `context ${Math.round(context.usagePercent)}% full`;
      return heading(title || "Session", {
        back,
        about: [badge(isWaiting ? "waiting" : status), dotted(tenant, project, agent, model, used)],
        actions: !isOver && [
          actions(session),
          guardedButton("End session", ENDING, () => post(path`/api/sessions/${id}/terminate`)),
        ],
      });
    },
  );
  const scroller = h(
    "div",
    { class: "scroller", tabindex: 0 },
    h("div", { class: "stack" }, transcript(id, signal), tail),
  );
  /** @type {HTMLElement} */
  const element = h("div", { class: "conversation" }, top, scroller);
  return { element, scroller };
}
