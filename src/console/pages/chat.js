// Starts a chat, or returns to an earlier one.

import { get, path, post } from "../api/client.js";
import { composer } from "../ui/composer.js";
import { empty, heading, page, rows, section } from "../ui/layout.js";
import { live } from "../ui/live.js";
import { targetPicker } from "../ui/target.js";
import { sessionRow } from "./sessions.js";

/** @import { Session } from "../api/types.js" */

/** The owner's sessions include those of runs, workflows and schedules. */
const SESSIONS_SEARCHED = 200;
const CHATS_SHOWN = 30;

/** @param {AbortSignal} signal */
export function newChatPage(signal) {
  const { controls, advice, chosen } = targetPicker(signal);
  const parts = { draft: "chat", label: "Message", placeholder: "Ask anything…", verb: "Send", controls };
  const start = async (/** @type {string} */ content) => {
    const { sessionId } = await post("/api/ai/chat", { ...chosen(), messages: [{ role: "user", content }] });
    location.hash = path`#/chat/${sessionId}`;
  };
  return page(
    heading("Chat", { about: "Talk to an agent on this machine." }),
    composer(parts, start),
    advice,
    section(
      "Recent chats",
      live(signal, () => get("/api/sessions", { tenant: "local", limit: SESSIONS_SEARCHED }), recent),
    ),
  );
}

/** @param {{ sessions: Session[] }} answer */
function recent({ sessions }) {
  const chats = sessions.filter(({ clientTag }) => clientTag === "chat").slice(0, CHATS_SHOWN);
  if (chats.length) return rows(chats.map((chat) => sessionRow(chat, "chat")));
  return empty(
    "chat",
    "No recent chats",
    "A chat goes on when you close this window, and will be here when you return.",
  );
}
