// Line icons on a 20 by 20 grid.

import { svg } from "../lib/dom.js";

const RING = "M10 2.5a7.5 7.5 0 1 0 0 15a7.5 7.5 0 0 0 0-15z";

const PATHS = {
  overview: "M3 3h5.5v7H3zM11.5 3H17v4h-5.5zM11.5 10H17v7h-5.5zM3 13h5.5v4H3z",
  chat: "M5 3.5h10a2 2 0 0 1 2 2v6a2 2 0 0 1-2 2H9l-4 3.5v-3.5a2 2 0 0 1-2-2v-6a2 2 0 0 1 2-2z",
  run: "M3 5l1.5 1.5L7 3.5M3 11l1.5 1.5L7 9.5M10 5h7M10 11h7M10 16h7M4.5 16h1",
  terminal:
    "M4 3.5h12a1.5 1.5 0 0 1 1.5 1.5v10a1.5 1.5 0 0 1-1.5 1.5H4A1.5 1.5 0 0 1 2.5 15V5A1.5 1.5 0 0 1 4 3.5zM6 8l2.5 2L6 12M10.5 12.5H14",
  workflow: "M2.5 7.5h5v5h-5zM12.5 2.5h5v5h-5zM12.5 12.5h5v5h-5zM7.5 10H10M12.5 5H10v10h2.5",
  clock: `${RING}M10 6v4l2.5 2`,
  bell: "M5.5 8a4.5 4.5 0 0 1 9 0v3l1.5 3H4l1.5-3zM8.5 16.8h3",
  server: "M3 3.5h14v5H3zM3 11.5h14v5H3zM6 6h.5M6 14h.5",
  agent:
    "M5 6.5h10a1.5 1.5 0 0 1 1.5 1.5v7a1.5 1.5 0 0 1-1.5 1.5H5A1.5 1.5 0 0 1 3.5 15V8A1.5 1.5 0 0 1 5 6.5zM10 6.5V3M7.5 10.5v2M12.5 10.5v2",
  thought: "M7.5 13.5c0-2-2.5-2.5-2.5-6a5 5 0 0 1 10 0c0 3.5-2.5 4-2.5 6zM8 16.8h4",
  shield: "M10 2.5l6.5 2.5v5c0 3.5-3 6.5-6.5 7.5C6.5 16.5 3.5 13.5 3.5 10V5zM10 7v3.5M10 13v.1",
  circle: RING,
  info: `${RING}M10 9.5v4M10 6.7v.1`,
  success: `${RING}M6.8 10.2l2.2 2.2l4.2-4.6`,
  warning: "M10 3l8 13.5H2zM10 8.5v3.5M10 14.2v.1",
  error: `${RING}M7.5 7.5l5 5M12.5 7.5l-5 5`,
  spinner: "M10 2.5a7.5 7.5 0 1 1-7.5 7.5",
  check: "M4 10.5l4 4l8-9",
  close: "M5 5l10 10M15 5L5 15",
  plus: "M10 4v12M4 10h12",
  up: "M10 16V4M5 9l5-5l5 5",
  down: "M10 4v12M5 11l5 5l5-5",
  back: "M12 4.5L6.5 10l5.5 5.5",
  next: "M8 5l5 5l-5 5",
  stop: "M5.5 5.5h9v9h-9z",
  play: "M6 4l10 6l-10 6z",
  copy: "M7.5 7.5h9v9h-9zM12.5 4.5v-1h-9v9h1",
  trash: "M3.5 5.5h13M8 5.5v-2.5h4v2.5M5 5.5l1 11.5h8l1-11.5",
  menu: "M3 5.5h14M3 10h14M3 14.5h14",
  theme: `${RING}M10 2.5v15M10 7l3.5-3.5M10 11.5l6-6M10 16l7.3-7.3`,
  clip: "M15.5 9.5l-5.7 5.7a3.6 3.6 0 0 1-5-5l6.4-6.4a2.4 2.4 0 0 1 3.4 3.4l-6.3 6.3a1.2 1.2 0 0 1-1.7-1.7l5.4-5.4",
  file: "M5 2.5h6.5l3.5 3.5v11.5H5zM8 9h4M10 7v4M8 14h4",
  leave: "M8 3.5H4v13h4M8.5 10H17M14 6.5l3.5 3.5l-3.5 3.5",
};

/** @typedef {keyof typeof PATHS} IconName */

/** @param {IconName} name */
export function icon(name) {
  const attributes = { class: `icon icon-${name}`, viewBox: "0 0 20 20", "aria-hidden": "true" };
  return svg("svg", attributes, svg("path", { d: PATHS[name] }));
}
