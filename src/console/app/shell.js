// The frame around every page: the menu, its counts, and whether the daemon answers.

import { get, Refusal, signOut } from "../api/client.js";
import { h, patch } from "../lib/dom.js";
import { poll } from "../lib/tasks.js";
import { button, iconButton } from "../ui/buttons.js";
import { icon } from "../ui/icons.js";
import { callout, code } from "../ui/layout.js";
import { AREAS, currentPage } from "./router.js";
import { themeButton } from "./theme.js";

/** @import { Status } from "../api/types.js" */
/** @import { Area } from "./router.js" */

const MAX_COUNT_SHOWN = 99;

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
  const { element: menu, close: closeMenu } = sidebar(nav);

  /** @type {Area | undefined} */
  let area;
  /** @type {Record<string, number>} */
  let counts = {};
  const drawNav = () => {
    patch(
      nav,
      AREAS.map((each) => navItem(each, each === area, counts[each.name])),
    );
    document.title = `${counts.approvals ? `(${counts.approvals}) ` : ""}${area?.title ?? "Not found"} · phonond`;
  };

  let visit = new AbortController();
  const navigate = () => {
    visit.abort();
    visit = new AbortController();
    const shown = currentPage(AbortSignal.any([signal, visit.signal]));
    area = shown.area;
    main.replaceChildren(shown.element);
    main.scrollTop = 0;
    closeMenu();
    drawNav();
    // On a touch screen, focus in a text box would raise the keyboard over the page.
    const box = matchMedia("(pointer: fine)").matches ? main.querySelector("textarea") : null;
    (box ?? main).focus({ preventScroll: true });
  };
  addEventListener("hashchange", navigate, { signal });
  queueMicrotask(navigate);

  poll(signal, async () => {
    try {
      /** @type {[Status, { count: number }]} */
      const [status, unread] = await Promise.all([get("/api/status"), get("/api/notifications/unread-count")]);
      counts = { approvals: status.waitingApprovals + status.waitingForms, notifications: unread.count };
      drawNav();
      patch(outage, null);
    } catch (error) {
      const away = ["phonond is not answering. Reconnecting… If it has stopped, start it with ", code("phonond"), "."];
      patch(outage, callout("warning", error instanceof Refusal ? error.message : away));
    }
  });

  const skip = h("button", { class: "button skip", onclick: () => main.focus() }, "Skip to the page");
  return h("div", { class: "shell" }, skip, menu, h("div", { class: "content" }, outage, main));
}

/**
 * At phone width the menu folds into a bar at the top.
 * @param {HTMLElement} nav
 */
function sidebar(nav) {
  const expand = (/** @type {boolean} */ open) => (toggle.ariaExpanded = String(open));
  /** @type {HTMLElement} */
  const toggle = iconButton("menu", "Menu", () => expand(toggle.ariaExpanded !== "true"));
  const foot = h("footer", {}, themeButton(), button("Sign out", signOut, { look: "nav-item", symbol: "leave" }));
  const menu = h("div", { class: "menu", onclick: () => expand(false) }, nav, foot);
  const element = h("aside", { class: "sidebar" }, h("header", {}, brand(), toggle), menu);
  element.addEventListener("keydown", ({ key }) => key === "Escape" && expand(false));
  return { element, close: () => expand(false) };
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
