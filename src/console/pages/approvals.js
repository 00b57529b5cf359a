// Everything that waits for the owner, in one list, and the rules that answer in the owner's stead.

import { get, path, remove } from "../api/client.js";
import { loadWaiting } from "../api/waiting.js";
import { granted } from "../ask/approval.js";
import { Asks } from "../ask/list.js";
import { h } from "../lib/dom.js";
import { button } from "../ui/buttons.js";
import { empty, heading, line, page, row, rows, section } from "../ui/layout.js";
import { live } from "../ui/live.js";

/** @import { Rule } from "../api/types.js" */

/** @param {AbortSignal} signal */
export function approvalsPage(signal) {
  const asks = new Asks();
  const advice = "When an agent asks to use a tool, has a question or has made a plan, you can answer it here.";
  return page(
    heading("Approvals", { about: "You may also answer what a server was asked. The first answer counts." }),
    live(
      signal,
      () => loadWaiting(),
      (waiting) => [asks.show(waiting), !waiting.total && empty("success", "Nothing is waiting", advice)],
    ),
    live(
      signal,
      () => get("/api/rules"),
      ({ rules }) => rules.length > 0 && section("Always allowed", rows(rules.map(ruleRow))),
    ),
  );
}

/** @param {Rule} rule */
function ruleRow(rule) {
  const { ruleId, tenant, projectDir, sessionId } = rule;
  return row({
    key: ruleId,
    title: h("span", { class: "plain" }, granted(rule)),
    about: line(
      tenant,
      projectDir,
      sessionId ? h("a", { href: path`#/sessions/${sessionId}` }, "one session") : "every session",
    ),
    aside: button("Remove", () => remove(path`/api/rules/${ruleId}`), { look: "small" }),
  });
}
