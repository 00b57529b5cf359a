// What waits for the owner.

import { get } from "./client.js";

/** @import { Approval, Form } from "./types.js" */

/**
 * @param {(string | undefined)[]} [askers] Only those of these sessions or workflows.
 * @returns {Promise<{ approvals: Approval[], forms: Form[] }>}
 */
export async function loadWaiting(askers) {
  const [{ approvals }, { forms }] = await Promise.all([get("/api/approvals"), get("/api/forms")]);
  const wanted = (/** @type {Approval | Form} */ { sessionId }) => !askers || (sessionId && askers.includes(sessionId));
  return { approvals: approvals.filter(wanted), forms: forms.filter(wanted) };
}
