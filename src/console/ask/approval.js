// A tool call that waits for a verdict.

import { get, path } from "../api/client.js";
import { h } from "../lib/dom.js";
import { drafts } from "../lib/drafts.js";
import { date, unmasked } from "../lib/format.js";
import { argumentList, callDetails } from "../ui/arguments.js";
import { button } from "../ui/buttons.js";
import { remembered } from "../ui/fields.js";
import { callout, code, fold } from "../ui/layout.js";
import { diff } from "../ui/rendered.js";
import { Card, origin } from "./card.js";

/** @import { Approval, Entry, RuleGrant } from "../api/types.js" */

const ENTRIES_SEARCHED = 1000;

/** @param {Approval} approval */
export function approvalCard(approval) {
  const { approvalId, sessionId, payload, expiresAt, sandboxed, denialEndsTurn, grants } = approval;
  const draft = `reason.${approvalId}`;
  const why = remembered(
    draft,
    h("input", { "aria-label": "Reason for denying", placeholder: "Reason for denying (optional)" }),
  );
  /** @type {(reply: { approved: boolean, always?: string, reason?: string }, note?: string) => Promise<void>} */
  const decide = async (reply, note = reply.reason) => {
    await card.answer(path`/api/approvals/${approvalId}`, reply, {
      outcome: reply.approved ? "approved" : "denied",
      reason: note,
    });
    drafts.forget(draft);
  };
  const always = (/** @type {string} */ reach) => {
    const label = `Always in this ${reach}`;
    return button(label, () => decide({ approved: true, always: reach }, label), { look: "small" });
  };
  const afterDenial = denialEndsTurn ? "Denying ends the turn." : "If you deny it, the turn goes on.";
  const card = new Card({
    key: approvalId,
    symbol: "shield",
    title: `Allow ${payload.toolName}?`,
    origin: origin(
      approval,
      h("span", { class: sandboxed ? "confined" : "unconfined" }, sandboxed ? "Sandboxed" : "Not sandboxed"),
    ),
    body: details(approval),
    controls: [
      h(
        "div",
        { class: "actions" },
        button("Approve", () => decide({ approved: true }), { look: "primary", symbol: "check" }),
        button("Deny", () => decide({ approved: false, reason: why.value.trim() || undefined })),
        why,
      ),
      grants.length > 0 &&
        h(
          "div",
          { class: "actions" },
          always("session"),
          always("project"),
          h(
            "small",
            {},
            "Allows ",
            grants.map((grant, n) => [n > 0 && ", ", granted(grant)]),
          ),
        ),
      h("small", {}, `${afterDenial} It expires on ${date(expiresAt)}.`),
    ],
  });
  card.lookUp = async () => {
    /** @type {{ entries: Entry[] }} */
    const { entries } = await get(path`/api/sessions/${sessionId}/transcript`, {
      before: "end",
      limit: ENTRIES_SEARCHED,
    });
    const found = entries.filter((entry) => entry.type === "verdict").find(({ hookId }) => hookId === approvalId);
    return found && verdictOf(found);
  };
  return card;
}

/**
 * Every argument is there, since all of them are being approved.
 * @param {Approval} approval
 */
function details({ payload, diff: patch }) {
  const subject = payload.command ?? payload.filePath ?? payload.url;
  const { truncated, ...given } = payload.extra;
  const others = Object.entries(given).filter(([, value]) => value !== subject);
  return [
    subject && h("pre", {}, unmasked(subject)),
    patch
      ? [diff(patch), others.length > 0 && fold("Arguments", () => argumentList(others), { look: "bare" })]
      : callDetails(others),
    truncated === true && callout("warning", "This call is too large to show whole. Its end is missing here."),
  ];
}

/** @param {RuleGrant} grant */
export function granted(grant) {
  return grant.kind === "command" ? code(unmasked(grant.pattern)) : "all edits inside the project";
}

/** @param {Entry & { type: "verdict" }} entry */
export function verdictOf({ approved, outcome, reason }) {
  return { outcome: outcome ?? (approved ? "approved" : "denied"), reason };
}
