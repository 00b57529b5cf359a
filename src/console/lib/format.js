// Numbers and times as people read them.

/** @import { Usage } from "../api/types.js" */

const RELATIVE = new Intl.RelativeTimeFormat("en", { style: "short" });
const DATE = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "short" });
const NUMBER = new Intl.NumberFormat("en");
const DOLLARS = new Intl.NumberFormat("en", { style: "currency", currency: "USD" });

/** @type {[Intl.RelativeTimeFormatUnit, number][]} */
const UNIT_SECONDS = [
  ["day", 86_400],
  ["hour", 3600],
  ["minute", 60],
];

/** @param {string} time */
export function relative(time) {
  const seconds = (Date.parse(time) - Date.now()) / 1000;
  const unit = UNIT_SECONDS.find(([, size]) => Math.abs(seconds) >= size);
  if (unit) return RELATIVE.format(Math.round(seconds / unit[1]), unit[0]).replace(".", "");
  if (seconds > 2) return "in under a minute";
  return seconds > -10 ? "just now" : `${Math.floor(-seconds)} s ago`;
}

/** @param {string} time */
export function date(time) {
  return DATE.format(new Date(time));
}

/**
 * @param {string} from
 * @param {string | null} [to] Now, if absent.
 */
export function duration(from, to) {
  const seconds = Math.max(0, (to ? Date.parse(to) : Date.now()) - Date.parse(from)) / 1000;
  if (seconds < 10) return `${seconds.toFixed(1)} s`;
  if (seconds < 60) return `${Math.floor(seconds)} s`;
  const minutes = Math.floor(seconds / 60);
  if (minutes < 60) return `${minutes} min ${Math.floor(seconds % 60)} s`;
  return `${Math.floor(minutes / 60)} h ${minutes % 60} min`;
}

/** @param {number} value */
export function number(value) {
  return NUMBER.format(value);
}

/**
 * @param {number} amount
 * @param {string} noun
 */
export function count(amount, noun) {
  return `${number(amount)} ${noun}${amount === 1 ? "" : "s"}`;
}

/** @param {Partial<Usage>} [usage] */
export function tokens(usage) {
  if (usage?.outputTokens === undefined) return false;
  const cost = usage.costUsd !== undefined && dollars(usage.costUsd);
  return dotted(`${number(usage.inputTokens ?? 0)} tokens in, ${number(usage.outputTokens)} out`, cost);
}

/** @param {number} amount */
export function dollars(amount) {
  return amount > 0 && amount < 0.005 ? "under $0.01" : DOLLARS.format(amount);
}

/** @param {string} directory */
export function folderName(directory) {
  return directory.split("/").findLast(Boolean) ?? directory;
}

/**
 * Spells out the characters that would hide or reorder their neighbours.
 * @param {string} text
 */
export function unmasked(text) {
  return text.replace(/(?![\n\t])[\p{Cc}\p{Cf}\p{Zl}\p{Zp}]/gu, (odd) => `\\u{${odd.codePointAt(0)?.toString(16)}}`);
}

/** @param {number} size */
export function bytes(size) {
  const units = ["B", "KiB", "MiB", "GiB"];
  const power = Math.min(Math.floor(Math.log2(Math.max(size, 1)) / 10), units.length - 1);
  return `${(size / 1024 ** power).toFixed(power ? 1 : 0)} ${units[power]}`;
}

/**
 * `AWAITING_PLAN_APPROVAL` as `Awaiting plan approval`.
 * @param {string} name
 */
export function words(name) {
  return name.charAt(0).toUpperCase() + name.slice(1).toLowerCase().replace(/[_-]/g, " ");
}

/**
 * A string as it is, and any other value as JSON.
 * @param {unknown} value
 */
export function verbatim(value) {
  return typeof value === "string" ? value : JSON.stringify(value, null, 2);
}

/**
 * The parts that are present, on one line.
 * @param {(string | false | 0 | null | undefined)[]} parts
 */
export function dotted(...parts) {
  return parts.filter(Boolean).join(" · ");
}

/** @param {unknown} error */
export function reason(error) {
  return error instanceof Error ? error.message : String(error);
}
