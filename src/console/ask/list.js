// The cards of what waits. A new one goes last, and an answered one stays where it is.

import { path } from "../api/client.js";
import { isReview } from "../api/waiting.js";
import { h } from "../lib/dom.js";
import { linkButton } from "../ui/layout.js";
import { approvalCard } from "./approval.js";
import { Card, GONE, origin } from "./card.js";
import { questionCard } from "./question.js";
import { reviewCard } from "./review.js";

/** @import { PlanRunReport } from "../api/types.js" */
/** @import { Waiting } from "../api/waiting.js" */
/** @import { Verdict } from "./card.js" */

/** A verdict is stored a moment after its wait has ended. */
const LOOK_UPS = 3;
const LOOK_UP_GAP_MS = 500;

export class Asks {
  element = h("div", { key: "asks", class: "stack asks" });
  /** @type {Map<string, Card>} */
  #shown = new Map();
  /** Those that are over. A list that was already on its way may still have them. @type {Set<string>} */
  #seen = new Set();

  /** @param {Pick<Waiting, "approvals" | "forms"> & Partial<Waiting>} waiting */
  show({ approvals, forms, runs = [] }) {
    const items = [
      ...approvals.map((it) => ({ id: it.approvalId, at: it.createdAt, make: () => approvalCard(it) })),
      ...forms.map((it) => ({
        id: it.requestId,
        at: it.createdAt,
        make: () => (isReview(it) ? reviewCard : questionCard)(it),
      })),
      ...runs.map((it) => ({ id: `${it.gate?.gateId}`, at: it.updatedAt, make: () => gateCard(it) })),
    ];
    const ids = new Set(items.map(({ id }) => id));
    for (const [id, card] of this.#shown) {
      if (!ids.has(id)) this.#close(card);
      // It was missing only while the daemon started.
      else if (card.verdict === GONE) {
        card.element.remove();
        this.#shown.delete(id);
      }
    }
    for (const { id, make } of items.toSorted((a, b) => Date.parse(a.at) - Date.parse(b.at))) {
      if (this.#seen.has(id) || this.#shown.has(id)) continue;
      const card = make();
      this.#shown.set(id, card);
      this.element.append(card.element);
    }
    return this.element;
  }

  /** @type {(id: string, verdict: Verdict) => void} */
  settle(id, verdict) {
    this.#seen.add(id);
    this.#shown.get(id)?.settle(verdict);
  }

  /** Gives up the answered cards at the top, for a transcript to keep where they stand. */
  takeSettled() {
    const taken = [];
    for (const [id, card] of this.#shown) {
      if (!card.verdict) break;
      if (card.verdict !== GONE) this.#seen.add(id);
      this.#shown.delete(id);
      taken.push(card.element);
    }
    return taken;
  }

  /** @param {Card} card */
  async #close(card) {
    if (card.verdict) return;
    card.settle(GONE);
    for (let tries = 0; tries < LOOK_UPS && card.verdict === GONE; tries += 1) {
      const verdict = await card.lookUp().catch(() => undefined);
      if (verdict) return card.settle(verdict);
      await new Promise((done) => setTimeout(done, LOOK_UP_GAP_MS));
    }
  }
}

/**
 * A plan is approved on its run's page, where all of it is on show.
 * @param {PlanRunReport} run
 */
function gateCard(run) {
  return new Card({
    key: `${run.gate?.gateId}`,
    symbol: "run",
    title: run.gate?.kind === "plan" ? "A plan needs your approval" : "A step needs your approval",
    origin: origin({ ...run, tenant: "local" }),
    body: h("p", { class: "plain" }, run.goal),
    controls: h("div", { class: "actions" }, linkButton("Review", path`#/runs/${run.runId}`, "primary")),
  });
}
