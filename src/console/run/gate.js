// A run's open gate: the steps still to come, which the owner may change before approving them.

import { path, postOnce } from "../api/client.js";
import { h } from "../lib/dom.js";
import { drafts } from "../lib/drafts.js";
import { dotted } from "../lib/format.js";
import { action, button, iconButton } from "../ui/buttons.js";
import { checkbox, option } from "../ui/fields.js";
import { icon } from "../ui/icons.js";
import { markdown } from "../ui/rendered.js";

/** @import { PlanGate, PlanRunReport, PlanStep } from "../api/types.js" */

/** @typedef {PlanRunReport & Required<Pick<PlanRunReport, "steps">>} Run Only a list leaves out the steps. */

/**
 * @param {Run} run
 * @param {PlanGate} gate
 */
export function gateForm(run, { gateId, kind }) {
  const planned = new Map(run.plan?.steps.map((step) => [step.index, step]));
  const toCome = run.steps.filter(({ status }) => status === "pending").map((step) => planned.get(step.index) ?? step);
  const editor = new StepEditor(toCome, run.steps.length - toCome.length, run.config.requireStepApproval);
  const untouched = JSON.stringify(editor.read());
  const draft = `gate.${gateId}`;
  if (drafts.get(draft)) editor.replace(drafts.get(draft));
  const restore = button("Discard my edits", () => editor.replace(toCome));
  restore.hidden = !drafts.get(draft);
  const keep = () => {
    restore.hidden = JSON.stringify(editor.read()) === untouched;
    if (restore.hidden) drafts.forget(draft);
    else drafts.set(draft, editor.read());
  };
  for (const name of ["input", "edit"]) editor.element.addEventListener(name, keep);

  const approve = async () => {
    const steps = editor.read();
    if (!steps.length) throw new Error("A plan needs a step. To drop them all, cancel the run.");
    // New numbers, in the order shown, which takes the place of the plan's dependencies.
    const first = Math.max(-1, ...run.steps.filter(({ status }) => status !== "pending").map(({ index }) => index)) + 1;
    const edited = {
      goal: run.goal,
      reasoning: run.plan?.reasoning,
      steps: steps.map((step, n) => ({ ...step, index: first + n })),
    };
    await postOnce(
      path`/api/agent/${run.runId}/approve?gateId=${gateId}`,
      JSON.stringify(steps) === untouched ? {} : edited,
    );
    drafts.forget(draft);
  };

  const title = kind === "plan" ? "Review the plan" : "The next step needs your approval";
  return h(
    "form",
    { key: gateId, class: `card ask gate-${kind}`, "aria-label": title, onsubmit: action(approve) },
    h("header", {}, icon("shield"), h("h3", {}, title)),
    kind === "plan" && run.plan?.reasoning && markdown(run.plan.reasoning),
    editor.element,
    h(
      "div",
      { class: "actions" },
      h("button", { class: "button primary" }, icon("check"), kind === "plan" ? "Approve plan" : "Approve step"),
      button("Add a step", () => editor.add()?.focus(), { symbol: "plus" }),
      restore,
      h("small", {}, "Edit freely. Steps run from top to bottom."),
    ),
  );
}

/** @typedef {Partial<PlanStep> & { description: string }} Draft */

class StepEditor {
  /** @type {WeakMap<Element, () => Draft>} */
  #readers = new WeakMap();
  #hasStepGates;

  /**
   * @param {Draft[]} steps
   * @param {number} taken How many steps came before these.
   * @param {boolean} [hasStepGates]
   */
  constructor(steps, taken, hasStepGates) {
    this.element = h("ol", { class: "step-editor", start: taken + 1 });
    this.#hasStepGates = hasStepGates;
    this.replace(steps);
  }

  /** @param {Draft[]} steps */
  replace(steps) {
    this.element.replaceChildren(...steps.map((step) => this.#item(step)));
    this.#changed();
  }

  /** @returns The new step's text box. */
  add() {
    const item = this.element.appendChild(this.#item({ description: "" }));
    this.#changed();
    return item.querySelector("textarea");
  }

  /** Fires `edit`, for a change that is not typed. */
  #changed() {
    this.element.dispatchEvent(new Event("edit"));
  }

  read() {
    return [...this.element.children].flatMap((item) => this.#readers.get(item)?.() ?? []);
  }

  /** @param {Draft} step */
  #item({ description, requiresApproval, toolName, args }) {
    const box = h("textarea", { rows: 1, required: true, "aria-label": "Step" }, description);
    const original = box.value;
    const asks = checkbox(requiresApproval);
    const hint = h("code", {}, dotted(toolName, args != null && JSON.stringify(args)));
    box.addEventListener("input", () => (hint.hidden = box.value !== original));
    /** @type {typeof iconButton} */
    const control = (symbol, label, work) =>
      iconButton(symbol, label, (event) => {
        work(event);
        this.#changed();
      });
    /** @type {HTMLElement} */
    const item = h(
      "li",
      {},
      h(
        "div",
        { class: "step-fields" },
        h("div", { class: "grow" }, box, hint, this.#hasStepGates && option("Ask me before this step", asks)),
        // The neighbour is what moves, so that the pressed button keeps the focus.
        control("up", "Move up", () => item.previousSibling && item.after(item.previousSibling)),
        control("down", "Move down", () => item.nextSibling && item.before(item.nextSibling)),
        control("trash", "Remove step", () => {
          (item.nextElementSibling ?? item.previousElementSibling)?.querySelector("textarea")?.focus();
          item.remove();
        }),
      ),
    );
    // The planner's tool hint was for its own wording, and could undo an edit.
    this.#readers.set(item, () => ({
      description: box.value,
      requiresApproval: asks.checked,
      ...(!hint.hidden && { toolName, args }),
    }));
    return item;
  }
}
