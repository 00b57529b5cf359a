// Starts a chat, or returns to an earlier one: the console's own, or one held in the agent's terminal.

import { call, get, path, postOnce } from "../api/client.js";
import { messageBox } from "../chat/message.js";
import { h, patch } from "../lib/dom.js";
import { button } from "../ui/buttons.js";
import { ago, empty, heading, line, page, row, rows, section } from "../ui/layout.js";
import { live } from "../ui/live.js";
import { targetPicker } from "../ui/target.js";
import { isChat, sessionRow } from "./sessions.js";

/** @import { ConversationSummary, Session } from "../api/types.js" */
/** @import { TargetPicker } from "../ui/target.js" */

/** The owner's sessions include those of runs, workflows and schedules. */
const SESSIONS_SEARCHED = 200;
const CHATS_SHOWN = 30;

/** @param {AbortSignal} signal */
export function newChatPage(signal) {
  const target = targetPicker(signal, "chat");
  const open = (/** @type {Session} */ { sessionId }) => {
    if (!signal.aborted) location.hash = path`#/chat/${sessionId}`;
  };
  const session = async () => (await target.similar())?.sessionId;
  const parts = { draft: "chat", placeholder: "Ask anything…", controls: target.controls, session };
  const load = () => get("/api/sessions", { tenant: "local", order: "activity", limit: SESSIONS_SEARCHED });
  return page(
    heading("Chat", { about: "Talk to an agent on this machine." }),
    messageBox(signal, parts, (request) => target.start("/api/ai/chat", request).then(open)),
    target.advice,
    fromTerminal(target, open),
    section("Recent chats", live(signal, load, recent)),
  );
}

/** @type {(target: TargetPicker, open: (session: Session) => void) => HTMLElement} */
function fromTerminal(target, open) {
  const found = h("div", { class: "stack" });
  target.controls.addEventListener("input", () => found.replaceChildren());
  /** @type {(cursor?: string, earlier?: ConversationSummary[]) => Promise<void>} */
  const list = async (cursor, earlier = []) => {
    const { agent, project, model = "default" } = await target.chosen();
    if (!project) throw new Error("First choose the project in which you talked to the agent.");
    const { conversations, nextCursor } = await call("conversation.list", { agent, project, cursor });
    const params = { agent, project, model, clientTag: "chat", trackChanges: true };
    /** @param {ConversationSummary} conversation */
    const item = ({ conversationId, title, updatedAt, inUse }) =>
      row({
        key: conversationId,
        title,
        about: line(ago(updatedAt), inUse && "open in a terminal, so a copy is carried on"),
        aside: button("Carry on", () => postOnce("/api/rpc/session.create", { ...params, conversationId }).then(open), {
          look: "small",
        }),
      });
    const all = [...earlier, ...conversations];
    patch(found, [
      all.length
        ? rows(all.map(item))
        : h("p", { class: "card row about" }, "This agent has no conversation in that project."),
      nextCursor && button("Show more", () => list(nextCursor, all), { look: "centered" }),
    ]);
  };
  const look = button("Carry on a terminal's conversation", () => list(), { look: "small", symbol: "terminal" });
  return h("div", { class: "stack tight" }, h("div", {}, look), found);
}

/** @param {{ sessions: Session[] }} answer */
function recent({ sessions }) {
  const chats = sessions.filter(isChat).slice(0, CHATS_SHOWN);
  if (chats.length) return rows(chats.map((chat) => sessionRow(chat, "chat")));
  return empty(
    "chat",
    "No recent chats",
    "A chat goes on when you close this window, and will be here when you return.",
  );
}
