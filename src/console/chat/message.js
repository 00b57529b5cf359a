// The box for a chat's message, with its files and commands.

import { call, Refusal } from "../api/client.js";
import { composer } from "../ui/composer.js";
import { attachments } from "./attachments.js";
import { commandMenu } from "./commands.js";

/** @import { Child } from "../lib/dom.js" */

/**
 * @param {AbortSignal} signal
 * @param {{ draft: string, placeholder: string, controls: Child, session: () => Promise<string | undefined> }} parts
 *   `session` is the one whose commands are offered.
 * @param {(request: object) => Promise<unknown>} send
 */
export function messageBox(signal, { draft, placeholder, controls, session }, send) {
  const files = attachments(draft, signal);
  const submit = async (/** @type {string} */ text) => {
    const { command, content } = await menu.read(text);
    await files.sendWith((attachments) => send({ messages: [{ role: "user", content }], command, attachments }));
  };
  const parts = { draft, label: "Message", placeholder, verb: "Send", controls: [controls, files.control] };
  const { element, box } = composer(parts, submit, () => !files.isEmpty());
  const menu = commandMenu(box, async () => {
    const sessionId = await session();
    try {
      return sessionId && (await call("session.commands", { sessionId })).commands;
    } catch (error) {
      if (error instanceof Refusal) return [];
      throw error;
    }
  });
  box.after(menu.element, files.list);
  return element;
}
