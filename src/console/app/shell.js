// The frame around every page: the menu, its counts, and whether the daemon answers.

import { get, Refusal, signOut } from "../api/client.js";
import { loadWaiting } from "../api/waiting.js";
import { h, patch } from "../lib/dom.js";
import { poll } from "../lib/tasks.js";
import { button, iconButton } from "../ui/buttons.js";
import { icon } from "../ui/icons.js";
import { callout, code } from "../ui/layout.js";
import { AREAS, currentPage } from "./router.js";
import { keepScroll } from "./scroll.js";
import { themeButton } from "./theme.js";

/** @import { Area } from "./router.js" */

const MAX_COUNT_SHOWN = 99;
/** A frozen daemon takes requests and fails none, so silence for this long counts as an outage. */
const SILENCE_MS = 5000;

export function brand() {
  return h(
    "span",
    { class: "brand" },
    h("img", { src: "/console/icon.svg", alt: "", width: 26, height: 26 }),
    "phonond",
  );
}

/** @param {AbortSignal} signal */
export function shell(signal) {
  const nav = h("nav", { "aria-label": "Pages" });
  const outage = h("div", { class: "outage", role: "alert" });
  const main = h("main", { tabindex: -1 });
  const content = h("div", { class: "content" }, outage, main);
  const { element: menu, close: closeMenu } = sidebar(nav, content, signal);

  /** @type {Area | undefined} */
  let area;
  /** @type {Record<string, number>} */
  let counts = {};
  const drawNav = () => {
    patch(
      nav,
      AREAS.filter(({ under }) => under === undefined).map((each) =>
        navItem(each, each.name === (area?.under ?? area?.name), counts[each.name]),
      ),
    );
    document.title = `${counts.approvals ? `(${counts.approvals}) ` : ""}${area?.title ?? "Not found"} · phonond`;
  };

  let visit = new AbortController();
  const navigate = () => {
    visit.abort();
    visit = new AbortController();
    const here = AbortSignal.any([signal, visit.signal]);
    const shown = currentPage(here);
    area = shown.area;
    main.replaceChildren(shown.element);
    keepScroll(main.querySelector(".scroller") ?? main, here);
    closeMenu();
    drawNav();
    // On a touch screen, focus in a text box would raise the keyboard over the page.
    const box = matchMedia("(pointer: fine)").matches ? main.querySelector("textarea") : null;
    (box ?? main).focus({ preventScroll: true });
  };
  addEventListener("hashchange", navigate, { signal });
  queueMicrotask(navigate);

  const away = () => [
    "phonond is not answering. Reconnecting… If it has stopped, start it with ",
    code("phonond"),
    ".",
  ];
  poll(signal, async () => {
    const silence = setTimeout(() => patch(outage, callout("warning", away())), SILENCE_MS);
    try {
      const [{ total }, unread] = await Promise.all([loadWaiting(), get("/api/notifications/unread-count")]);
      counts = { approvals: total, notifications: unread.count };
      drawNav();
      patch(outage, null);
    } catch (error) {
      patch(outage, callout("warning", error instanceof Refusal ? error.message : away()));
    }
    clearTimeout(silence);
  });

  const skip = h("button", { class: "button skip harmless", onclick: () => main.focus() }, "Skip to the page");
  return h("div", { class: "shell" }, skip, menu, content);
}

/**
 * At phone width the menu folds into a bar at the top. While it is open, it alone takes taps and the focus.
 * @param {HTMLElement} nav
 * @param {HTMLElement} content
 * @param {AbortSignal} signal
 */
function sidebar(nav, content, signal) {
  const expand = (/** @type {boolean} */ open) => {
    if (!open && menu.contains(document.activeElement) && content.inert) toggle.focus();
    toggle.ariaExpanded = String(open);
    content.inert = open;
  };
  const close = () => expand(false);
  /** @type {HTMLElement} */
  const toggle = iconButton("menu", "Menu", () => expand(!content.inert), "harmless");
  const last = button("Sign out", signOut, { look: "nav-item", symbol: "leave" });
  /** @type {HTMLElement} */
  const menu = h("div", { class: "menu", onclick: close }, nav, h("footer", {}, themeButton(), last));
  const element = h("aside", { class: "sidebar" }, h("header", {}, brand(), toggle), menu);
  const holdFocus = (/** @type {KeyboardEvent} */ event) => {
    if (event.key === "Escape") close();
    const [from, to] = event.shiftKey ? [toggle, last] : [last, toggle];
    const wouldLeave = document.activeElement === from || !element.contains(document.activeElement);
    if (event.key !== "Tab" || !content.inert || !wouldLeave) return;
    event.preventDefault();
    to.focus();
  };
  addEventListener("keydown", holdFocus, { signal });
  addEventListener("click", (event) => event.composedPath().includes(element) || close(), { signal });
  matchMedia("(width < 48rem)").addEventListener("change", close, { signal });
  return { element, close };
}

/**
 * @param {Area} area
 * @param {boolean} isCurrent
 * @param {number} [count]
 */
function navItem({ name, title, symbol }, isCurrent, count = 0) {
  return h(
    "a",
    { class: "button nav-item", href: `#/${name}`, "aria-current": isCurrent && "page" },
    icon(symbol),
    h("span", { class: "grow" }, title),
    count > 0 && h("span", { class: `count count-${name}` }, count > MAX_COUNT_SHOWN ? `${MAX_COUNT_SHOWN}+` : count),
  );
}
