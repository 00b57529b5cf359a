// Makes a press do what the person saw, once. It covers every button that lacks the class `harmless`.
//
// The page changes by itself, so a button can slide under a pointer that was aimed at another. One that has only just
// come to its place ignores the pointer, and one that was just pressed ignores everything. Both show as `aria-disabled`.

/** Longer than a double click, and than a person takes to notice a change and hold back. */
const SETTLING_MS = 600;
const GUARDED = "button:not(.harmless)";

/** @type {WeakMap<Element, DOMRect>} */
const places = new WeakMap();
/** @type {WeakMap<Element, number>} */
const timers = new WeakMap();
/** @type {WeakMap<Element, number>} */
const pressedAt = new WeakMap();

export function guardClicks() {
  const changes = { childList: true, subtree: true, characterData: true, attributeFilter: ["open", "hidden", "class"] };
  new MutationObserver(() => measure(true)).observe(document.body, changes);
  // What the reader moves is no surprise.
  for (const name of ["scroll", "resize", "input"]) addEventListener(name, () => measure(false), true);
  addEventListener("click", screen, true);
  addEventListener(
    "keydown",
    (event) => event.repeat && event.key === "Enter" && guarded(event) && event.preventDefault(),
  );
}

/** @param {Event} event */
function guarded({ target }) {
  return target instanceof Element ? target.closest(GUARDED) : null;
}

/** @param {MouseEvent} event */
function screen(event) {
  const control = guarded(event);
  if (!control) return;
  // A key goes to the button that has the focus, wherever that has moved. Its `detail` is 0.
  const isStray = event.detail > 1 || (event.detail === 1 && control.ariaDisabled);
  if (isStray || event.timeStamp < (pressedAt.get(control) ?? -Infinity) + SETTLING_MS) {
    event.preventDefault();
    return event.stopPropagation();
  }
  pressedAt.set(control, event.timeStamp);
  rest(control);
}

/** @param {boolean} isUnexpected */
function measure(isUnexpected) {
  const now = [...document.querySelectorAll(GUARDED)].map((control) => ({
    control,
    at: control.getBoundingClientRect(),
  }));
  for (const { control, at } of now) {
    const was = places.get(control);
    const hasMoved = !was || Math.abs(at.y - was.y) > at.height / 3 || Math.abs(at.x - was.x) > at.width / 3;
    if (hasMoved || !isUnexpected) places.set(control, at);
    if (hasMoved && (isUnexpected || !was)) rest(control);
  }
}

/** @param {Element} control */
function rest(control) {
  control.ariaDisabled = "true";
  clearTimeout(timers.get(control));
  timers.set(
    control,
    setTimeout(() => (control.ariaDisabled = null), SETTLING_MS),
  );
}
