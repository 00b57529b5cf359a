// A workflow as a picture, coloured by the state of each node.

import { path } from "../api/client.js";
import { h, svg } from "../lib/dom.js";
import { dotted, words } from "../lib/format.js";
import { icon } from "../ui/icons.js";
import { lookOf } from "../ui/status.js";
import { layOut } from "./layout.js";

/** @import { OwnedWorkflowOverview, WorkflowNodeState } from "../api/types.js" */
/** @import { Seen } from "../ui/status.js" */

/** @typedef {Seen<WorkflowNodeState>} WorkflowNode */
/** @typedef {Seen<Omit<OwnedWorkflowOverview, "nodes">> & { nodes: WorkflowNode[] }} Workflow */
/** @import { Route } from "./layout.js" */
/** @typedef {(along: number, across: number) => string} Point */

const MARGIN = 6;
/** What the frame's padding takes of the page's width. */
const FRAME = 34;
const BOX = { width: 172, height: 58 };
const NAME = { lineChars: 13, lineHeight: 17, maxLines: 4 };

/**
 * Work flows to the right or, where that leaves the picture larger, downwards.
 * @param {Workflow} workflow
 * @param {number} room The page's width.
 */
export function graph({ nodes, edges }, room) {
  const ids = nodes.map(({ nodeId }) => nodeId);
  const lines = Math.min(NAME.maxLines, Math.max(1, ...ids.map(linesOf)));
  const size = { width: BOX.width, height: BOX.height + (lines - 1) * NAME.lineHeight };
  const rightwards = layOut(ids, edges, size);
  const downwards = layOut(ids, edges, { width: size.height, height: size.width });
  const isUpright = rightwards.width * 0.85 > room - FRAME && downwards.height < rightwards.width;
  const { boxes, routes, width, height } = isUpright ? downwards : rightwards;
  const [length, breadth] = isUpright ? [size.height, size.width] : [size.width, size.height];
  /** @type {Point} */
  const point = (along, across) => (isUpright ? `${across} ${along}` : `${along} ${across}`);

  const running = new Set(nodes.filter(({ status }) => status === "running").map(({ nodeId }) => nodeId));
  const [wide, tall] = (isUpright ? [height, width] : [width, height]).map((side) => side + 2 * MARGIN);
  const picture = svg(
    "svg",
    {
      width: wide,
      height: tall,
      viewBox: `${-MARGIN} ${-MARGIN} ${wide} ${tall}`,
      role: "group",
      "aria-label": "Graph",
    },
    routes.map((route) => arrow(route, length, point, running.has(route.edge.to))),
    nodes.map((node, n) => box(node, size, point(boxes[n].x, boxes[n].y - breadth / 2))),
  );
  return h("div", { key: "graph", class: "card graph" }, picture);
}

/** @type {(route: Route, length: number, point: Point, isActive: boolean) => Element} */
function arrow({ edge, through, isBackward }, length, point, isActive) {
  const [first, last] = [through[0], through[through.length - 1]];
  const hops = through.slice(1).map((slot, n) => {
    const bend = (through[n].x + length + slot.x) / 2;
    const curve = `C${point(bend, through[n].y)} ${point(bend, slot.y)} ${point(slot.x, slot.y)}`;
    return slot === last ? curve : `${curve}l${point(length, 0)}`;
  });
  const start = `M${point(first.x + length, first.y)}`;
  const back = isBackward ? 7 : -7;
  const head = `${isBackward ? start : `M${point(last.x, last.y)}`}l${point(back, -4)}l${point(0, 8)}z`;
  return svg(
    "g",
    { class: isActive ? "edge active" : "edge" },
    svg("title", {}, dotted(`${edge.from} to ${edge.to}`, edge.label)),
    svg("path", { class: "line", d: start + hops.join("") }),
    svg("path", { class: "head", d: head }),
  );
}

/** @type {(node: WorkflowNode, size: typeof BOX, corner: string) => Element} */
function box({ nodeId, status, iterations = 0, sessionId }, size, corner) {
  const { tone, symbol } = lookOf(status);
  const label = `${nodeId}: ${words(status)}`;
  const note = dotted(words(status), iterations > 1 && `turn ${iterations}`);
  const text = h(
    "div",
    { class: "grow" },
    h(
      "div",
      { class: "name" },
      pieces(nodeId).map((piece) => [piece, h("wbr")]),
    ),
    h("div", { class: "note clip" }, note),
  );
  return svg(
    "a",
    {
      class: `node tone-${tone}`,
      href: sessionId && path`#/sessions/${sessionId}`,
      transform: `translate(${corner})`,
      "aria-label": label,
    },
    svg("title", {}, label),
    svg("rect", { ...size, rx: 10 }),
    svg("foreignObject", size, h("div", { class: "label" }, icon(symbol), text)),
  );
}

/**
 * A name breaks after its separators.
 * @param {string} name
 */
const pieces = (name) => name.split(/(?<=[-_./ ])/);

/** @param {string} name */
function linesOf(name) {
  let used = 0;
  for (const { length } of pieces(name)) {
    const room = NAME.lineChars - (used % NAME.lineChars);
    used += length > room && room < NAME.lineChars ? room + length : length;
  }
  return Math.ceil(used / NAME.lineChars);
}
