// What waits for the owner.

import { get } from "./client.js";

/** @import { Approval, Form, PlanRunReport } from "./types.js" */
/** @typedef {Awaited<ReturnType<typeof loadWaiting>>} Waiting */

/** @param {string} [asker] Only what this session or workflow waits for. */
export async function loadWaiting(asker) {
  /** @type {{ approvals: Approval[], forms: Form[], runs: PlanRunReport[], workflows: Record<string, string> }} */
  const all = await get("/api/waiting");
  const workflowOf = (/** @type {string} */ id) => all.workflows[id] ?? id;
  const wanted = (/** @type {{ sessionId: string }} */ { sessionId }) =>
    !asker || asker === sessionId || asker === workflowOf(sessionId);
  const [approvals, forms, runs] = [all.approvals.filter(wanted), all.forms.filter(wanted), all.runs.filter(wanted)];
  const items = [...approvals, ...forms, ...runs];
  return {
    approvals,
    forms,
    runs,
    total: items.length,
    /** The sessions and workflows that are held up. @type {Set<string | undefined>} */
    blocked: new Set(items.flatMap(({ sessionId }) => [sessionId, workflowOf(sessionId)])),
  };
}

/**
 * A workflow that asks for a review gives its own id as the session.
 * @param {{ sessionId: string }} asked
 */
export const isReview = ({ sessionId }) => sessionId.startsWith("wf");
