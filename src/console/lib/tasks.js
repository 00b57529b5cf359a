// Background work that ends with its `AbortSignal`.

const POLL_MS = 2000;

let fresh = new AbortController();

/**
 * Resolves after `ms`, or as soon as the signal aborts.
 * @param {number} ms
 * @param {AbortSignal} signal
 * @returns {Promise<void>}
 */
export function sleep(ms, signal) {
  return new Promise((resolve) => {
    const wake = () => {
      clearTimeout(timer);
      signal.removeEventListener("abort", wake);
      resolve();
    };
    const timer = setTimeout(wake, signal.aborted ? 0 : ms);
    signal.addEventListener("abort", wake);
  });
}

/**
 * Starts `work` whenever the tab is shown, and aborts it when the tab is hidden. A hidden tab so
 * costs the daemon nothing, and holds none of the six connections that a browser allows to one host.
 *
 * @param {AbortSignal} signal
 * @param {(signal: AbortSignal) => unknown} work
 */
export function whileVisible(signal, work) {
  let shown = new AbortController();
  const follow = () => {
    shown.abort();
    shown = new AbortController();
    if (!document.hidden && !signal.aborted) work(AbortSignal.any([signal, shown.signal]));
  };
  document.addEventListener("visibilitychange", follow, { signal });
  follow();
}

/** Makes everything that polls ask again now. */
export function refresh() {
  fresh.abort();
  fresh = new AbortController();
}

/**
 * Repeats `work` while the tab is shown.
 * @param {AbortSignal} signal
 * @param {(signal: AbortSignal) => Promise<void>} work
 */
export function poll(signal, work) {
  whileVisible(signal, async (shown) => {
    while (!shown.aborted) {
      const outdated = fresh.signal;
      await work(shown);
      await sleep(POLL_MS, AbortSignal.any([shown, outdated]));
    }
  });
}

/**
 * Returns a function that asks for `draw` to run, at most once a frame.
 * @param {() => void} draw
 */
export function oncePerFrame(draw) {
  let asked = false;
  return () => {
    if (asked) return;
    asked = true;
    requestAnimationFrame(() => {
      asked = false;
      draw();
    });
  };
}
