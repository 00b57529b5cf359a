// A tool call's arguments.

import { h } from "../lib/dom.js";
import { unmasked, verbatim } from "../lib/format.js";
import { edit } from "./rendered.js";

/** @typedef {[name: string, value: unknown][]} Pairs */

/** What agents call the two sides of an edit. */
const SIDES = [
  ["old_string", "new_string"],
  ["oldString", "newString"],
  ["oldText", "newText"],
];

/** @param {Pairs} pairs */
export function argumentList(pairs) {
  const items = pairs.map(([name, value]) => [
    h("dt", {}, name),
    h("dd", {}, h("pre", {}, unmasked(verbatim(value ?? null)))),
  ]);
  return items.length > 0 && h("dl", { class: "arguments" }, items);
}

/**
 * The same, but with the two sides of an edit as a diff.
 * @param {Pairs} pairs
 */
export function callDetails(pairs) {
  const named = new Map(pairs);
  const sides = SIDES.find((names) => names.every((name) => typeof named.get(name) === "string"));
  if (!sides) return argumentList(pairs);
  const [old, text] = sides.map((name) => String(named.get(name)));
  return [argumentList(pairs.filter(([name]) => !sides.includes(name))), edit(old, text)];
}
