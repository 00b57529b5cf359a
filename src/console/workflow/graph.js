// A workflow as a picture, coloured by the state of each node.

import { path } from "../api/client.js";
import { h, svg } from "../lib/dom.js";
import { dotted, words } from "../lib/format.js";
import { icon } from "../ui/icons.js";
import { lookOf } from "../ui/status.js";
import { layOut, NODE } from "./layout.js";

/** @import { Workflow, WorkflowNode } from "../api/types.js" */
/** @import { Route, Slot } from "./layout.js" */

const MARGIN = 6;
const NAME_CHARS = 17;

/** @param {Workflow} workflow */
export function graph({ nodes, edges }) {
  const { boxes, routes, width, height } = layOut(
    nodes.map(({ nodeId }) => nodeId),
    edges,
  );
  const running = new Set(nodes.filter(({ status }) => status === "running").map(({ nodeId }) => nodeId));
  const size = { width: width + 2 * MARGIN, height: height + 2 * MARGIN };
  const picture = svg(
    "svg",
    { ...size, viewBox: `${-MARGIN} ${-MARGIN} ${size.width} ${size.height}`, role: "group", "aria-label": "Graph" },
    routes.map((route) => arrow(route, running.has(route.edge.to))),
    nodes.map((node, n) => box(node, boxes[n])),
  );
  return h("div", { class: "card graph scroll-x", tabindex: 0 }, picture);
}

/**
 * @param {Route} route
 * @param {boolean} isActive
 */
function arrow({ edge, through, isBackward }, isActive) {
  const [first, last] = [through[0], through[through.length - 1]];
  const hops = through.slice(1).map((slot, n) => {
    const bend = (through[n].x + NODE.width + slot.x) / 2;
    return `C${bend} ${through[n].y} ${bend} ${slot.y} ${slot.x} ${slot.y}${slot === last ? "" : `h${NODE.width}`}`;
  });
  const start = `M${first.x + NODE.width} ${first.y}`;
  const head = isBackward ? `${start}m7 -4l-7 4l7 4z` : `M${last.x} ${last.y}m-7 -4l7 4l-7 4z`;
  return svg(
    "g",
    { class: isActive ? "edge active" : "edge" },
    svg("title", {}, dotted(`${edge.from} to ${edge.to}`, edge.label)),
    svg("path", { class: "line", d: start + hops.join("") }),
    svg("path", { class: "head", d: head }),
  );
}

/**
 * @param {WorkflowNode} node
 * @param {Slot} slot
 */
function box({ nodeId, status, iterations = 0, sessionId }, { x, y }) {
  const { tone, symbol } = lookOf(status);
  const label = `${nodeId}: ${words(status)}`;
  return svg(
    "a",
    {
      class: `node tone-${tone}`,
      href: sessionId && path`#/sessions/${sessionId}`,
      transform: `translate(${x} ${y - NODE.height / 2})`,
      "aria-label": label,
    },
    svg("title", {}, label),
    svg("rect", { ...NODE, rx: 10 }),
    svg("svg", { x: 11, y: 20, width: 18, height: 18 }, icon(symbol)),
    svg("text", { x: 37, y: 25, class: "name" }, shorten(nodeId)),
    svg("text", { x: 37, y: 42, class: "note" }, dotted(words(status), iterations > 1 && `turn ${iterations}`)),
  );
}

/** @param {string} name */
function shorten(name) {
  const characters = [...name];
  return characters.length > NAME_CHARS ? `${characters.slice(0, NAME_CHARS - 1).join("")}…` : name;
}
