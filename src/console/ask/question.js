// A form that an agent asks the owner to fill in.

import { path } from "../api/client.js";
import { h } from "../lib/dom.js";
import { drafts } from "../lib/drafts.js";
import { date } from "../lib/format.js";
import { action, button } from "../ui/buttons.js";
import { checkbox, field, option } from "../ui/fields.js";
import { markdown } from "../ui/rendered.js";
import { Card, origin } from "./card.js";

/** @import { Form, InteractionField } from "../api/types.js" */
/** @typedef {{ element: HTMLElement, read: () => InteractionField["defaultValue"] }} Control */

/** @param {Form} asked */
export function questionCard(asked) {
  const { requestId, form, expiresAt, sentToServer } = asked;
  const draft = `form.${requestId}`;
  const typed = drafts.get(draft);
  const controls = (form.fields ?? []).map((spec) => ({
    key: spec.key,
    ...control(typed ? { ...spec, defaultValue: typed[spec.key] } : spec, form.title),
  }));
  const values = () => Object.fromEntries(controls.map(({ key, read }) => [key, read()]));
  /** @type {(reply: object, outcome: string) => Promise<void>} */
  const answer = async (reply, outcome) => {
    await card.answer(path`/api/forms/${requestId}`, reply, { outcome });
    drafts.forget(draft);
  };
  const card = new Card({
    key: requestId,
    symbol: "chat",
    title: form.title,
    origin: origin(asked, sentToServer && "its server was asked too"),
    body: [form.description && markdown(form.description), controls.map(({ element }) => element)],
    controls: h(
      "div",
      { class: "actions" },
      h("button", { class: "button primary" }, form.submitLabel || "Submit"),
      button(form.cancelLabel || "Dismiss", () => answer({ action: "cancel" }, "dismissed")),
      expiresAt && h("small", {}, `It expires on ${date(expiresAt)}.`),
    ),
    submit: action(() => answer({ action: "submit", values: values() }, "answered")),
  });
  card.element.addEventListener("input", () => drafts.set(draft, values()));
  return card;
}

/**
 * @param {InteractionField} spec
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
 * @param {InteractionField} spec
 * @param {boolean} showsLabel
 * @returns {Control}
 */
function choices({ key, type, label, help, required, defaultValue, options = [], allowOther }, showsLabel) {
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
  const own = allowOther ? h("input", { "aria-label": "Another answer", placeholder: "Another answer" }) : undefined;
  if (own) own.value = String(chosenAtFirst.find((value) => !options.some((each) => each.value === value)) ?? "");
  const chosen = () =>
    [...inputs.filter(({ checked }) => checked), ...(own?.value.trim() ? [own] : [])].map(({ value }) => value);
  const validate = () => inputs[0]?.setCustomValidity(required && !chosen().length ? "Choose an answer." : "");
  validate();
  const changed = (/** @type {Event} */ { target }) => {
    if (own && !many && target === own) for (const input of inputs) input.checked = false;
    else if (own && !many) own.value = "";
    validate();
  };
  const element = h(
    "fieldset",
    { class: "field", "aria-label": label, oninput: changed },
    showsLabel && h("legend", {}, label),
    help && h("small", {}, help),
    options.map((choice, n) => option(choice.label, inputs[n], choice.description)),
    own,
  );
  return { element, read: () => (many ? chosen() : chosen()[0]) };
}
