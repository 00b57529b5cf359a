// What a turn did to the project's files, and the way back.

import { get, path, postOnce } from "../api/client.js";
import { h } from "../lib/dom.js";
import { count, number, words } from "../lib/format.js";
import { guardedButton } from "../ui/buttons.js";
import { icon } from "../ui/icons.js";
import { callout, code, fold } from "../ui/layout.js";
import { diff } from "../ui/rendered.js";

/** @import { ChangeCounts, ChangesResponse } from "../api/types.js" */

/** @type {(sessionId: string, turnId: string, counts: ChangeCounts) => HTMLElement} */
export function changesFold(sessionId, turnId, { filesChanged, insertions, deletions }) {
  const state = h("small");
  const summary = [
    icon("file"),
    h("strong", {}, `${count(filesChanged, "file")} changed`),
    h("span", { class: "grow counts" }, h("ins", {}, `+${number(insertions)}`), h("del", {}, `−${number(deletions)}`)),
    state,
  ];
  const warning = {
    question: "Undo this turn's changes?",
    consequence: `${count(filesChanged, "file")} will be as before the turn. If one has changed since, nothing is touched.`,
  };
  const body = async () => {
    /** @type {ChangesResponse} */
    const { files, patch, truncated, overlapped } = await get(path`/api/sessions/${sessionId}/changes`, { turnId });
    const undo = async () => {
      await postOnce(path`/api/sessions/${sessionId}/undo`, { turnId });
      state.textContent = "Undone";
      control.replaceWith(h("small", {}, "The files are back as they were. The agent is told in its next turn."));
    };
    const control = guardedButton("Undo", warning, undo, "small");
    return [
      h(
        "ul",
        { class: "files" },
        files.map((file) => h("li", {}, h("small", {}, words(file.status)), code(file.path))),
      ),
      overlapped && callout("warning", "Another turn ran in this folder meanwhile, so some of this may be its work."),
      patch && diff(patch),
      truncated && callout("warning", "The diff is too large to show whole."),
      control,
    ];
  };
  return fold(summary, body, { look: "card changes" });
}
