// A workflow's request that a person look over its work.

import { call, get, path } from "../api/client.js";
import { h } from "../lib/dom.js";
import { drafts } from "../lib/drafts.js";
import { date } from "../lib/format.js";
import { button } from "../ui/buttons.js";
import { codeBlock } from "../ui/code.js";
import { field, remembered } from "../ui/fields.js";
import { icon } from "../ui/icons.js";
import { callout, code, fold } from "../ui/layout.js";
import { diff, markdown } from "../ui/rendered.js";
import { askerOf, Card, origin } from "./card.js";

/** @import { Form, OwnedWorkflowOverview } from "../api/types.js" */

const ARTIFACT_BYTES = 256 << 10;

/** @param {Form} asked */
export function reviewCard(asked) {
  const { requestId, sessionId, form, createdAt, expiresAt, sentToServer } = asked;
  const draft = `feedback.${requestId}`;
  const box = remembered(draft, h("textarea", { rows: 2 }));
  const decide = (/** @type {boolean} */ approved) => async () => {
    const feedback = box.value.trim() || undefined;
    const reply = { action: "submit", values: { approved, feedback, reviewer: "the device's owner" } };
    await card.answer(path`/api/forms/${requestId}`, reply, { outcome: approved ? "approved" : "rejected" });
    drafts.forget(draft);
  };
  // An agent wrote this list, in any shape.
  const artifacts = [form.metadata?.artifacts ?? []]
    .flat()
    .map((item) => (typeof item === "string" ? { path: item } : Object(item)));
  const card = new Card({
    key: requestId,
    symbol: "shield",
    title: form.title,
    origin: origin(asked, sentToServer && "its server was asked too"),
    body: [
      form.description && markdown(form.description),
      artifacts.length > 0 &&
        h(
          "div",
          { class: "card rows" },
          artifacts.map((each) => artifact(asked, each)),
        ),
      field("Feedback", box),
    ],
    controls: [
      h(
        "div",
        { class: "actions" },
        button("Approve", decide(true), { look: "primary", symbol: "check" }),
        button("Reject", decide(false)),
      ),
      h(
        "small",
        {},
        "Approving completes the workflow, and rejecting sends your feedback to its executor.",
        expiresAt && ` It counts as rejected if unanswered by ${date(expiresAt)}.`,
      ),
    ],
  });
  card.lookUp = async () => {
    /** @type {OwnedWorkflowOverview} */
    const { reviews } = await get(path`/api/workflows/${sessionId}`);
    const found = reviews?.find(({ at }) => Date.parse(at) > Date.parse(createdAt));
    return found && { outcome: outcomeOf(found), reason: found.feedback };
  };
  return card;
}

/**
 * A review that nobody answered is recorded like a bare "no", so only one with words is called rejected.
 * @param {NonNullable<OwnedWorkflowOverview["reviews"]>[number]} review
 */
export function outcomeOf({ approved, feedback, reviewer }) {
  return approved ? "approved" : feedback || reviewer ? "rejected" : "not approved";
}

/**
 * @param {Form} asked
 * @param {{ path?: unknown, role?: unknown }} named
 */
function artifact(asked, named) {
  const name = String(named.path);
  const show = async () => {
    const { projectDir, worktreeId } = await askerOf(asked);
    const inside = name.startsWith(`${projectDir}/`) ? name.slice(projectDir.length + 1) : name;
    const { data, truncated } = await call("file.read", {
      projectId: projectDir,
      worktreeId,
      path: inside,
      maxBytes: ARTIFACT_BYTES,
    });
    const view = /\.md$/i.test(name)
      ? markdown(data)
      : /\.(diff|patch)$/i.test(name)
        ? diff(data)
        : codeBlock(data, name);
    return [view, truncated && callout("warning", "Only its beginning is shown.")];
  };
  return fold([icon("file"), h("span", { class: "grow" }, code(name)), h("small", {}, String(named.role ?? ""))], show);
}
