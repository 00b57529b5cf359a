// A form that an agent or a workflow asks the owner to fill in.

import { path, post } from "../api/client.js";
import { h } from "../lib/dom.js";
import { markdown } from "../markdown/render.js";
import { action, button } from "./buttons.js";
import { checkbox, field, option } from "./fields.js";
import { icon } from "./icons.js";

/** @import { Field, Form } from "../api/types.js" */
/** @import { Child } from "../lib/dom.js" */
/** @typedef {{ element: HTMLElement, read: () => Field["defaultValue"] }} Control */

/**
 * @param {Form} waiting
 * @param {Child} [origin] Who asks, where the page does not already say.
 */
export function questionCard({ requestId, form }, origin) {
  const controls = (form.fields ?? []).map((spec) => ({ key: spec.key, ...control(spec, form.title) }));
  const answer = (/** @type {object} */ reply) => post(path`/api/forms/${requestId}`, reply);
  const submit = () =>
    answer({ action: "submit", values: Object.fromEntries(controls.map(({ key, read }) => [key, read()])) });
  return h(
    "form",
    { key: requestId, class: "card ask", "aria-label": form.title, onsubmit: action(submit) },
    h("header", {}, icon("chat"), h("h3", { class: "grow" }, form.title), origin),
    form.description && markdown(form.description),
    controls.map(({ element }) => element),
    h(
      "div",
      { class: "actions" },
      h("button", { class: "button primary" }, form.submitLabel || "Submit"),
      button(form.cancelLabel || "Dismiss", () => answer({ action: "cancel" })),
    ),
  );
}

/**
 * @param {Field} spec
 * @param {string} title Of the form.
 * @returns {Control}
 */
function control(spec, title) {
  const { type, label, help, required, placeholder, defaultValue } = spec;
  if (type === "select" || type === "multiselect") return choices(spec, label !== title);
  if (type === "boolean") {
    // Not `required`: "no" is an answer too.
    const box = checkbox(defaultValue === true);
    return { element: option(label, box, help), read: () => box.checked };
  }
  const input =
    type === "textarea"
      ? h("textarea", { required, placeholder, rows: 3 })
      : h("input", {
          required,
          placeholder,
          type: type === "number" || type === "date" ? type : "text",
          step: type === "number" && "any",
        });
  input.value = String(defaultValue ?? "");
  const read = () => (type === "number" ? Number(input.value) : input.value);
  return { element: field(label, input, help), read: () => (input.value === "" ? undefined : read()) };
}

/**
 * @param {Field} spec
 * @param {boolean} showsLabel
 * @returns {Control}
 */
function choices({ key, type, label, help, required, defaultValue, options = [] }, showsLabel) {
  const many = type === "multiselect";
  const chosenAtFirst = [defaultValue].flat();
  const inputs = options.map(({ value }) =>
    h("input", {
      type: many ? "checkbox" : "radio",
      name: `field-${key}`,
      value,
      checked: chosenAtFirst.includes(value),
    }),
  );
  const chosen = () => inputs.filter(({ checked }) => checked).map(({ value }) => value);
  const validate = () => inputs[0]?.setCustomValidity(required && !chosen().length ? "Choose an answer." : "");
  validate();
  const element = h(
    "fieldset",
    { class: "field", "aria-label": label, onchange: validate },
    showsLabel && h("legend", {}, label),
    help && h("small", {}, help),
    options.map((choice, n) => option(choice.label, inputs[n])),
  );
  return { element, read: () => (many ? chosen() : chosen()[0]) };
}
