// Splits Markdown into blocks: the common part of CommonMark, plus tables and task lists.

/**
 * @typedef {{ kind: "paragraph", text: string }
 *   | { kind: "heading", level: number, text: string }
 *   | { kind: "code", language: string, text: string }
 *   | { kind: "rule" }
 *   | { kind: "quote", blocks: Block[] }
 *   | { kind: "list", first: number | null, items: Item[] }
 *   | { kind: "table", aligns: string[], head: string[], rows: string[][] }} Content
 * @typedef {Content & { line: number }} Block
 * @typedef {{ done: boolean | null, blocks: Block[] }} Item
 * @typedef {[content: Content, nextLine: number] | undefined} Match
 * @typedef {(lines: string[], at: number, depth: number) => Match} Reader
 */

/** Quotes and lists nested deeper than this stay plain text. */
const MAX_DEPTH = 12;
const MAX_COLUMNS = 64;

const FENCE = /^( {0,3})(`{3,}(?=[^`]*$)|~{3,})\s*(\S*)/;
const HEADING = /^ {0,3}(#{1,6})\s+(.*)/;
const RULE = /^ {0,3}(?:-[- ]{2,}|\*[* ]{2,}|_[_ ]{2,})$/;
const QUOTE = /^ {0,3}> ?/;
const BULLET = /^( {0,3})(?:[-*+]|(\d{1,9})[.)])(?: {1,4}|$)/;
const TASK = /^\[([ xX])\] /;

/**
 * @param {string[]} lines
 * @returns {Block[]}
 */
export function parseBlocks(lines, depth = 0) {
  const readers = depth < MAX_DEPTH ? [code, heading, rule, quote, list, table] : [];
  const blocks = [];
  for (let at = 0; at < lines.length;) {
    if (isBlank(lines[at])) {
      at += 1;
      continue;
    }
    /** @type {Match} */
    let match;
    for (const read of readers) match ??= read(lines, at, depth);
    const [content, next] = match ?? paragraph(lines, at);
    blocks.push({ ...content, line: at });
    at = next;
  }
  return blocks;
}

/** @param {string} line */
const isBlank = (line) => line.trim() === "";

/** @param {string} line */
const indentOf = (line) => line.search(/[^ ]|$/);

/** @param {string} line */
const startsBlock = (line) => [FENCE, HEADING, QUOTE, BULLET].some((start) => start.test(line)) || isRule(line);

/** @param {string} line */
const isRule = (line) => RULE.test(line) && line.replaceAll(" ", "").length >= 3;

/**
 * The first line, at or after `from`, for which `holds` is false.
 * @param {string[]} lines
 * @param {number} from
 * @param {(line: string, at: number) => boolean} holds
 */
function skipWhile(lines, from, holds) {
  let at = from;
  while (at < lines.length && holds(lines[at], at)) at += 1;
  return at;
}

/** @type {(lines: string[], at: number) => [Content, number]} */
function paragraph(lines, at) {
  const end = skipWhile(lines, at + 1, (line, n) => !isBlank(line) && !startsBlock(line) && !tableHead(lines, n));
  const text = lines.slice(at, end).map((line) => line.trim());
  return [{ kind: "paragraph", text: text.join("\n") }, end];
}

/** @type {Reader} */
function code(lines, at) {
  const [, indent, fence, language] = FENCE.exec(lines[at]) ?? [];
  if (!fence) return undefined;
  const closes = new RegExp(`^ {0,3}${fence[0]}{${fence.length},}\\s*$`);
  const end = skipWhile(lines, at + 1, (line) => !closes.test(line));
  const text = lines.slice(at + 1, end).map((line) => line.slice(Math.min(indent.length, indentOf(line))));
  return [{ kind: "code", language, text: text.join("\n") }, end + 1];
}

/** @type {Reader} */
function heading(lines, at) {
  const [, marks, text] = HEADING.exec(lines[at]) ?? [];
  return marks ? [{ kind: "heading", level: marks.length, text }, at + 1] : undefined;
}

/** @type {Reader} */
function rule(lines, at) {
  return isRule(lines[at]) ? [{ kind: "rule" }, at + 1] : undefined;
}

/** @type {Reader} */
function quote(lines, at, depth) {
  const end = skipWhile(lines, at, (line) => QUOTE.test(line));
  const inner = lines.slice(at, end).map((line) => line.replace(QUOTE, ""));
  return end > at ? [{ kind: "quote", blocks: parseBlocks(inner, depth + 1) }, end] : undefined;
}

/** @type {Reader} */
function list(lines, from, depth) {
  const opening = BULLET.exec(lines[from]);
  if (!opening) return undefined;
  const items = [];
  let at = from;
  while (at < lines.length && !isRule(lines[at])) {
    const bullet = BULLET.exec(lines[at]);
    if (!bullet || Boolean(bullet[2]) !== Boolean(opening[2])) break;
    // Models often indent by two under a numbered item, which is less than CommonMark asks.
    const inside = bullet[1].length + 2;
    const end = skipWhile(
      lines,
      at + 1,
      (line, n) => isBlank(line) || indentOf(line) >= inside || !(isBlank(lines[n - 1]) || startsBlock(line)),
    );
    const first = lines[at].slice(bullet[0].length);
    const rest = lines.slice(at + 1, end).map((line) => line.slice(Math.min(bullet[0].length, indentOf(line))));
    const task = TASK.exec(first);
    items.push({ done: task && task[1] !== " ", blocks: parseBlocks([first.replace(TASK, ""), ...rest], depth + 1) });
    at = end;
  }
  return [{ kind: "list", first: opening[2] ? Number(opening[2]) : null, items }, at];
}

/** @type {Reader} */
function table(lines, at) {
  const top = tableHead(lines, at);
  if (!top) return undefined;
  const end = skipWhile(lines, at + 2, (line) => line.includes("|"));
  const rows = lines.slice(at + 2, end).map((line) => cells(line).slice(0, top.head.length));
  return [{ kind: "table", ...top, rows }, end];
}

/**
 * @param {string[]} lines
 * @param {number} at
 */
function tableHead(lines, at) {
  if (!lines[at].includes("|") || !lines[at + 1]?.includes("|")) return undefined;
  const [head, dashes] = [cells(lines[at]), cells(lines[at + 1])];
  const fits = head.length === dashes.length && head.length <= MAX_COLUMNS;
  if (!fits || !dashes.every((cell) => /^:?-+:?$/.test(cell))) return undefined;
  const aligns = dashes.map((cell) => (cell.endsWith(":") ? (cell.startsWith(":") ? "center" : "end") : "start"));
  return { head, aligns };
}

/** @param {string} line */
function cells(line) {
  const inner = line.trim().replace(/^\||(?<!\\)\|$/g, "");
  return inner.split(/(?<!\\)\|/).map((cell) => cell.trim().replaceAll("\\|", "|"));
}
