// What every request for the owner's answer has: who asks, controls, and later a verdict in their place.

import { get, isNotFound, path, post } from "../api/client.js";
import { isReview } from "../api/waiting.js";
import { h, patch } from "../lib/dom.js";
import { words } from "../lib/format.js";
import { icon } from "../ui/icons.js";
import { line } from "../ui/layout.js";
import { lookOf, statusIcon } from "../ui/status.js";

/** @import { OwnedWorkflowOverview, Session } from "../api/types.js" */
/** @import { Child } from "../lib/dom.js" */
/** @import { IconName } from "../ui/icons.js" */
/** @typedef {{ outcome: string, reason?: string }} Verdict */

export const GONE = { outcome: "no longer waiting" };

export class Card {
  /** @type {Verdict | undefined} */
  verdict;
  /** Finds out how a wait ended that was not answered here. @type {() => Promise<Verdict | undefined>} */
  lookUp = async () => GONE;
  #controls;
  #isAnswering = false;

  /**
   * @param {{ key: string, symbol: IconName, title: string, origin: Child, body: Child, controls: Child,
   *   submit?: (event: Event) => unknown }} parts With `submit` it is a form.
   */
  constructor({ key, symbol, title, origin, body, controls, submit }) {
    this.#controls = h("div", { class: "ask-controls" }, controls);
    this.element = h(
      submit ? "form" : "section",
      { key, class: "card ask", "aria-label": title, onsubmit: submit },
      h("header", {}, icon(symbol), h("div", { class: "grow" }, h("h3", {}, title), origin)),
      body,
      this.#controls,
    );
  }

  /**
   * @param {string} route
   * @param {object} reply
   * @param {Verdict} verdict What to show if the reply counts.
   */
  async answer(route, reply, verdict) {
    if (this.#isAnswering || this.verdict) return;
    this.#isAnswering = true;
    try {
      await post(route, reply);
      this.settle(verdict);
    } catch (error) {
      throw isNotFound(error) ? new Error("It was no longer waiting, so your answer did not count.") : error;
    } finally {
      this.#isAnswering = false;
    }
  }

  /**
   * The card keeps its size, so that nothing else moves under the pointer.
   * @param {Verdict} verdict
   */
  settle(verdict) {
    if (this.verdict && (this.verdict !== GONE || verdict === GONE)) return;
    this.verdict = verdict;
    const { outcome, reason } = verdict;
    this.#controls.style.minHeight = `${this.#controls.getBoundingClientRect().height}px`;
    const said = [
      statusIcon(outcome),
      h("strong", {}, words(outcome)),
      reason && h("small", { class: "clip" }, reason),
    ];
    const shown = h(
      "p",
      { class: `verdict tone-${lookOf(outcome).tone}`, role: "status", tabindex: -1, title: reason },
      said,
    );
    const hadFocus = this.#controls.contains(document.activeElement);
    this.#controls.replaceChildren(shown);
    if (hadFocus) shown.focus({ preventScroll: true });
    this.element.classList.add("settled");
    for (const input of this.element.querySelectorAll("input, textarea")) input.setAttribute("disabled", "");
  }
}

/**
 * Names who asks, in two lines that keep their height while the details load.
 * @param {{ tenant: string, sessionId: string, projectDir?: string, agent?: string }} asked
 * @param {Child} [more]
 */
export function origin(asked, more) {
  const { tenant, sessionId } = asked;
  const element = h("div", { class: "about" });
  /** @param {{ name: string, href: string, projectDir?: string, agent?: string }} known */
  const draw = ({ name, href, projectDir = asked.projectDir, agent = asked.agent }) =>
    patch(element, [
      h("p", { class: "clip" }, line(`From ${tenant}`, isHere(href) ? name : h("a", { href, title: name }, name))),
      h("p", {}, line(projectDir ?? "…", agent, more)),
    ]);
  const href = path`#/${isReview(asked) ? "workflows" : "sessions"}/${sessionId}`;
  draw({ name: sessionId, href });
  askerOf(asked).then(
    ({ title, node, projectDir, agent }) => {
      const name = node ? `Node ${node.nodeId}` : title || sessionId;
      draw({ name, href: node ? path`#/workflows/${node.workflowId}` : href, projectDir, agent });
    },
    () => {},
  );
  return element;
}

/** @param {string} href */
const isHere = (href) => href === location.hash.replace("#/chat/", "#/sessions/");

/**
 * The session that asks. For a review, that is the one of its workflow's executor.
 * @param {{ sessionId: string }} asked
 * @returns {Promise<Session>}
 */
export async function askerOf(asked) {
  /** @type {OwnedWorkflowOverview | false} */
  const workflow = isReview(asked) && (await get(path`/api/workflows/${asked.sessionId}`));
  return get(path`/api/sessions/${(workflow && workflow.nodes[0].sessionId) || asked.sessionId}`);
}
