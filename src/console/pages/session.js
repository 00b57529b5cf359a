// One session, live: watched from outside, or as a chat.

import { get, path, post, postOnce } from "../api/client.js";
import { loadWaiting } from "../api/waiting.js";
import { Asks } from "../ask/list.js";
import { backlog } from "../chat/backlog.js";
import { messageBox } from "../chat/message.js";
import { h, patch } from "../lib/dom.js";
import { number } from "../lib/format.js";
import { transcript } from "../transcript/view.js";
import { button, guardedButton } from "../ui/buttons.js";
import { icon } from "../ui/icons.js";
import { heading, line, linkButton, projectName } from "../ui/layout.js";
import { live } from "../ui/live.js";
import { badge } from "../ui/status.js";
import { toast } from "../ui/toast.js";
import { isChat } from "./sessions.js";

/** @import { DiscoveryAgentDescriptor, InputQueuedTurn, Session } from "../api/types.js" */
/** @import { Child } from "../lib/dom.js" */

const ENDING = {
  question: "End this session?",
  consequence: "Its agent stops and queued messages are dropped. The transcript stays, but nobody can continue it.",
};

/** @type {(signal: AbortSignal, id: string) => HTMLElement} */
export function sessionPage(signal, id) {
  const { element } = conversation(signal, id, ["Sessions", "#/sessions"], (session) => [
    stopButton(session),
    isChat(session) && linkButton("Continue", path`#/chat/${id}`),
  ]);
  return element;
}

/** @type {(signal: AbortSignal, id: string) => HTMLElement} */
export function chatPage(signal, id) {
  const controls = h("div", { class: "actions grow" });
  const fork = async () => {
    const { sessionId } = await postOnce("/api/rpc/session.fork", { sessionId: id });
    toast({ level: "success", title: "Forked", body: "The agent knows what was said. The original chat shows it." });
    if (!signal.aborted) location.hash = path`#/chat/${sessionId}`;
  };
  const { element, scroller } = conversation(signal, id, ["Chat", "#/chat"], (session) => {
    const hint = h("small", { class: "grow clip key-hint" }, "Shift+Enter starts a new line, and / offers commands");
    patch(controls, [hint, stopButton(session)]);
    return session.status !== "running" && [button("Compact", () => compact(session)), button("Fork", fork)];
  });
  const parts = { draft: id, placeholder: "Reply…", controls, session: async () => id };
  element.append(
    messageBox(signal, parts, async (request) => {
      await postOnce("/api/ai/chat", { sessionId: id, ...request });
      scroller.scrollTop = 0;
    }),
  );
  return element;
}

/** @param {Session} session */
async function compact({ sessionId, agent }) {
  /** @type {{ agents: DiscoveryAgentDescriptor[] }} */
  const { agents } = await get("/api/agents");
  const isNative = agents.find(({ agentId }) => agentId === agent)?.capabilities.nativeCompression;
  const how = isNative ? { mode: "native" } : { mode: "custom", strategy: "summary" };
  const { tokensBefore, tokensAfter } = await postOnce("/api/rpc/session.compress", { sessionId, ...how });
  const body = tokensBefore && tokensAfter ? `From ${number(tokensBefore)} tokens to ${number(tokensAfter)}.` : null;
  toast({ level: "success", title: "Compacted", body });
}

/** @param {string} id */
async function load(id) {
  const [session, waiting] = await Promise.all([
    /** @type {Promise<Session>} */ (get(path`/api/sessions/${id}`)),
    loadWaiting(id),
  ]);
  /** @type {InputQueuedTurn[]} */
  const queue = session.queuedCount ? (await get(path`/api/sessions/${id}/queue`)).turns : [];
  return { session, waiting, queue };
}

/**
 * It stops the turn that was running when it was drawn, and no later one.
 * @param {Session} session
 */
function stopButton({ sessionId, status, currentTurnId: turnId }) {
  const stop = () => post(path`/api/sessions/${sessionId}/interrupt`, { turnId });
  return status === "running" && button("Stop", stop, { symbol: "stop", key: turnId });
}

/**
 * @param {AbortSignal} signal
 * @param {string} id
 * @param {[label: string, href: string]} back
 * @param {(session: Session) => Child} actions Asked each time that a session which is not over is loaded.
 */
function conversation(signal, id, back, actions) {
  const asks = new Asks();
  const [state, beside] = [h("p", { class: "turn-note state" }), h("div", { class: "backlog" })];
  const top = live(
    signal,
    () => load(id),
    ({ session, waiting, queue }) => {
      const { title, tenant, projectDir, worktreeId, node, agent, model, status, context } = session;
      const isOver = status === "terminated";
      element.classList.toggle("over", isOver);
      asks.show(waiting);
      patch(beside, backlog(session, queue));
      patch(state, [
        status === "running" && !waiting.total && [icon("spinner"), "Working…"],
        !title && status === "idle" && "Nothing has been said here yet.",
        isOver && "This session has ended.",
      ]);
      const used = context?.usagePercent !== undefined && `context ${Math.round(context.usagePercent)}% full`;
      const workflow = node && h("a", { href: path`#/workflows/${node.workflowId}` }, `node ${node.nodeId}`);
      return heading(title || "Session", {
        back,
        about: [
          badge(waiting.total ? "waiting" : status),
          line(tenant, [projectName(projectDir), worktreeId && " (worktree)"], workflow, agent, model, used),
        ],
        actions: !isOver && [
          actions(session),
          guardedButton("End session", ENDING, () => post(path`/api/sessions/${id}/terminate`)),
        ],
      });
    },
  );
  const log = h(
    "div",
    { class: "stack", role: "log", "aria-label": "Transcript" },
    transcript(id, asks, signal),
    asks.element,
    state,
  );
  const scroller = h("div", { class: "scroller", tabindex: 0 }, log);
  /** @type {HTMLElement} */
  const element = h("div", { class: "conversation" }, top, scroller, beside);
  return { element, scroller };
}
