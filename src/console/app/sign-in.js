// What a browser without the token sees.

import { Refusal, signIn } from "../api/client.js";
import { h, patch } from "../lib/dom.js";
import { reason } from "../lib/format.js";
import { action } from "../ui/buttons.js";
import { codeBlock } from "../ui/code.js";
import { field } from "../ui/fields.js";
import { callout } from "../ui/layout.js";
import { brand } from "./shell.js";

/** @param {string} [complaint] Why the last attempt failed. */
export function signInPage(complaint) {
  document.title = "Sign in · phonond";
  const alert = h("div", { role: "alert" }, complaint && callout("error", complaint));
  const token = h("input", { type: "password", required: true, autocomplete: "current-password" });
  const submit = () =>
    signIn(token.value.trim()).catch((error) => {
      const isWrong = error instanceof TypeError || (error instanceof Refusal && error.status === 401);
      patch(alert, callout("error", isWrong ? "That is not this daemon's token." : reason(error)));
    });
  const form = h(
    "form",
    { class: "card stack", onsubmit: action(submit) },
    brand(),
    h("div", {}, h("h1", {}, "Sign in"), h("p", { class: "about" }, "Run this on the machine where phonond runs.")),
    codeBlock("phonond open", "Terminal"),
    field(
      "Or paste the token",
      token,
      "It is in the file http-token in the data directory, unless the config sets one.",
    ),
    alert,
    h("button", { class: "button primary" }, "Sign in"),
  );
  return h("main", { class: "sign-in" }, form);
}
