// Everything that waits for the owner: tool calls, questions and the gates of runs.

import { get, path } from "../api/client.js";
import { loadWaiting } from "../api/waiting.js";
import { h } from "../lib/dom.js";
import { approvalCard } from "../ui/approval.js";
import { empty, heading, page, rows, section } from "../ui/layout.js";
import { live } from "../ui/live.js";
import { questionCard } from "../ui/question.js";
import { runRow } from "./runs.js";

/** @import { Approval, Form, RunSummary } from "../api/types.js" */

/** @param {AbortSignal} signal */
export function approvalsPage(signal) {
  const load = () =>
    Promise.all([loadWaiting(), /** @type {Promise<{ runs: RunSummary[] }>} */ (get("/api/agent/runs"))]);
  const waiting = live(signal, load, ([{ approvals, forms }, { runs }]) => {
    const gated = runs.filter(({ status }) => status.startsWith("AWAITING_"));
    if (approvals.length + forms.length + gated.length === 0) {
      return empty(
        "success",
        "Nothing is waiting",
        "When an agent asks to use a tool or has a question, you can answer it here.",
      );
    }
    return [
      approvals.map((approval) => approvalCard(approval, origin(approval))),
      forms.map((form) => questionCard(form, origin(form))),
      gated.length > 0 && section("Runs", rows(gated.map(runRow))),
    ];
  });
  return page(
    heading("Approvals", { about: "You may also answer what a server was asked. The first answer counts." }),
    waiting,
  );
}

/** @param {Approval | Form} asked */
function origin({ tenant, sessionId }) {
  if (!sessionId) return h("small", {}, tenant);
  // A workflow that asks for a review gives its own id as the session.
  const area = sessionId.startsWith("wf") ? "workflows" : "sessions";
  return h("a", { href: path`#/${area}/${sessionId}` }, `From ${tenant}`);
}
