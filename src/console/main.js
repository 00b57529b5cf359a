// The console: the sign-in page, or the shell and its pages.

import { access, isSignedIn, Refusal, signInWithCode } from "./api/client.js";
import { startAlerts } from "./app/alerts.js";
import { shell } from "./app/shell.js";
import { signInPage } from "./app/sign-in.js";
import { applyTheme } from "./app/theme.js";
import { reason } from "./lib/format.js";
import { guardClicks } from "./ui/clicks.js";
import { toasts } from "./ui/toast.js";

let running = new AbortController();

/** @param {string} [complaint] */
function start(complaint) {
  running.abort();
  running = new AbortController();
  document.body.replaceChildren(isSignedIn() ? shell(running.signal) : signInPage(complaint), toasts);
  if (isSignedIn()) startAlerts(running.signal);
}

/** Signs in with the code that `phonond open` put in the address, if there is one. */
function redeemCode() {
  const code = new URLSearchParams(location.hash.slice(1)).get("code");
  if (!code) return false;
  history.replaceState(null, "", "#/");
  signInWithCode(code).catch((error) =>
    start(
      error instanceof Refusal ? "That link has expired or was already used. Run the command again." : reason(error),
    ),
  );
  return true;
}

applyTheme();
guardClicks();
access.addEventListener("change", () => start());
addEventListener("hashchange", redeemCode);
if (!redeemCode()) start();
