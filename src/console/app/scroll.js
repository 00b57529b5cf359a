// Each page opens where it was left.

import { drafts } from "../lib/drafts.js";

/**
 * @param {Element} scroller
 * @param {AbortSignal} signal The page's.
 */
export function keepScroll(scroller, signal) {
  const key = `scroll.${location.hash}`;
  const wanted = drafts.get(key) ?? 0;
  // The content comes later and in pieces. Each is a new try, until the place is reached or the reader takes over.
  const growth = new ResizeObserver(() => {
    scroller.scrollTop = wanted;
    if (Math.abs(scroller.scrollTop - wanted) < 1) settle();
  });
  let isSettled = false;
  const settle = () => {
    isSettled = true;
    growth.disconnect();
  };
  for (const content of scroller.children) growth.observe(content);
  for (const name of ["wheel", "pointerdown", "keydown"]) addEventListener(name, settle, { signal, passive: true });
  signal.addEventListener("abort", settle);
  scroller.addEventListener("scroll", () => isSettled && drafts.set(key, scroller.scrollTop), { signal });
}
