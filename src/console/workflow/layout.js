// Places a workflow's nodes in columns, so that work flows from left to right.

/** @import { WorkflowEdge } from "../api/types.js" */

/**
 * A node's box, or a lane: the gap that lets one node's edges pass through a column.
 * @typedef {{ x: number, y: number, height: number, before: Slot[] }} Slot
 * @typedef {{ edge: WorkflowEdge, through: Slot[], isBackward: boolean }} Route Its slots are from left to right.
 */

const LANE_HEIGHT = 6;
const GAP = { x: 48, y: 18 };

/**
 * @param {string[]} ids
 * @param {WorkflowEdge[]} edges
 * @param {{ width: number, height: number }} box Of each node.
 */
export function layOut(ids, edges, box) {
  const between = edges.filter(({ from, to }) => from !== to && ids.includes(from) && ids.includes(to));
  const rankOf = ranks(ids, between);
  /** @type {Map<string, Slot>[]} */
  const columns = [];
  /** @type {(id: string, rank: number) => Slot} */
  const slot = (id, rank) => {
    const column = (columns[rank] ??= new Map());
    const height = rank === rankOf(id) ? box.height : LANE_HEIGHT;
    const found = column.get(id) ?? { x: rank * (box.width + GAP.x), y: 0, height, before: [] };
    column.set(id, found);
    return found;
  };

  const boxes = ids.map((id) => slot(id, rankOf(id)));
  /** @type {Route[]} */
  const routes = between.map((edge) => {
    const isBackward = rankOf(edge.from) > rankOf(edge.to);
    const [left, right] = isBackward ? [edge.to, edge.from] : [edge.from, edge.to];
    /** @type {Slot[]} */
    const through = [];
    for (let rank = rankOf(left); rank < rankOf(right); rank += 1) through.push(slot(left, rank));
    through.push(slot(right, rankOf(right)));
    through.slice(1).forEach((next, n) => next.before.push(through[n]));
    return { edge, through, isBackward };
  });

  const height = stack(columns.map((column) => [...column.values()]));
  return { boxes, routes, width: columns.length * (box.width + GAP.x) - GAP.x, height };
}

/**
 * Each node's column: one past the furthest node that leads to it. An edge that closes a cycle does not count.
 * @param {string[]} ids
 * @param {WorkflowEdge[]} edges
 * @returns {(id: string) => number}
 */
function ranks(ids, edges) {
  const leaving = Map.groupBy(edges, ({ from }) => from);
  const seen = new Set();
  /** @type {string[]} */
  const order = [];
  const visit = (/** @type {string} */ id) => {
    if (seen.has(id)) return;
    seen.add(id);
    for (const { to } of leaving.get(id) ?? []) visit(to);
    order.push(id);
  };
  ids.forEach(visit);

  const rank = new Map();
  const placed = new Set();
  for (const id of order.reverse()) {
    placed.add(id);
    for (const { to } of leaving.get(id) ?? []) {
      if (!placed.has(to)) rank.set(to, Math.max(rank.get(to) ?? 0, (rank.get(id) ?? 0) + 1));
    }
  }
  return (id) => rank.get(id) ?? 0;
}

/**
 * Centres each column, with its slots near those that lead to them so that few edges cross.
 * @param {Slot[][]} columns
 * @returns The height of the tallest.
 */
function stack(columns) {
  const heights = columns.map((slots) => slots.reduce((sum, { height }) => sum + height + GAP.y, -GAP.y));
  const tallest = Math.max(0, ...heights);
  const pull = (/** @type {Slot} */ { before }) => before.reduce((sum, { y }) => sum + y / before.length, 0);
  columns.forEach((slots, rank) => {
    let top = (tallest - heights[rank]) / 2;
    for (const slot of slots.toSorted((a, b) => pull(a) - pull(b))) {
      slot.y = top + slot.height / 2;
      top += slot.height + GAP.y;
    }
  });
  return tallest;
}
