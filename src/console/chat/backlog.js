// What a session has besides its turn: messages that wait, and commands that run in the background.

import { path, post } from "../api/client.js";
import { h } from "../lib/dom.js";
import { count } from "../lib/format.js";
import { button } from "../ui/buttons.js";
import { icon } from "../ui/icons.js";

/** @import { InputQueuedTurn, Session } from "../api/types.js" */

/** @type {(session: Session, queue: InputQueuedTurn[]) => HTMLElement | false} */
export function backlog({ sessionId, backgroundTasks, queuedCount }, queue) {
  const withdraw = async (/** @type {string} */ turnId) => {
    const { removed } = await post(path`/api/sessions/${sessionId}/dequeue`, { turnId });
    if (!removed) throw new Error("That message no longer waits. If it has begun, Stop ends it.");
  };
  const stop = (/** @type {string} */ taskId) => post(path`/api/sessions/${sessionId}/stop-task`, { taskId });
  /** @type {(key: string, lead: Element, kind: string, text: string, control: Element) => HTMLElement} */
  const item = (key, lead, kind, text, control) =>
    h(
      "li",
      { key, class: "row" },
      lead,
      h("small", {}, kind),
      h("span", { class: "grow clip", title: text }, text),
      control,
    );
  const items = [
    ...backgroundTasks.map(({ taskId, description }) =>
      item(
        taskId,
        icon("spinner"),
        "Background",
        description,
        button("Stop task", () => stop(taskId), { look: "small" }),
      ),
    ),
    ...queue.map(({ turnId, input }) =>
      item(
        turnId,
        icon("clock"),
        "Queued",
        input,
        button("Withdraw", () => withdraw(turnId), { look: "small" }),
      ),
    ),
  ];
  const unlisted = queue.length > 0 && queuedCount - queue.length;
  if (unlisted && unlisted > 0) items.push(h("li", { class: "row about" }, `and ${count(unlisted, "more message")}`));
  return items.length > 0 && h("ul", { class: "card rows", "aria-label": "Queued and background work" }, items);
}
