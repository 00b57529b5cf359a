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
  const submit = (/** @type {string} */ text) =>
    files.sendWith(async (attachments) => {
      /** @type {(content: string, command?: string) => Promise<unknown>} */
      const say = (content, command) => send({ messages: [{ role: "user", content }], command, attachments });
      const [, command, rest] = /^\/([^\s/]+)(?:\s+|$)(.*)$/s.exec(text) ?? [];
      if (!command) return say(text);
      return say(rest, command).catch((error) => (isNoCommand(error) ? say(text) : Promise.reject(error)));
    });
  const parts = { draft, label: "Message", placeholder, verb: "Send", controls: [controls, files.control] };
  const { element, box } = composer(parts, submit, () => !files.isEmpty());
  const menu = commandMenu(box, async () => {
    const sessionId = await session();
    return sessionId ? (await call("session.commands", { sessionId })).commands : [];
  });
  box.after(menu, files.list);
  return element;
}

/**
 * Only the daemon knows whether `/tmp is full` starts with a command.
 * @param {unknown} error
 */
function isNoCommand(error) {
  return (
    error instanceof Refusal && (error.code === "errCapabilityUnsupported" || error.message.startsWith("command:"))
  );
}
