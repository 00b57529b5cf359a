// Emphasis, code and links, in one pass. HTML in the text is never interpreted.

import { h, safeUrl } from "../lib/dom.js";

/** @typedef {Node | string} Piece */

/** Marks that wait for their closing half. Past this many, the oldest stays text. */
const MAX_OPEN_MARKS = 16;

const TOKEN = /\\[!-/:-@[-`{-~]|`+|\*+|_+|~~|!?\[|\]|\n|<https?:\/\/[^\s<>]+>|\bhttps?:\/\/[!#-;=?-Z\\^_a-~]+/g;
const DESTINATION = /\(((?:[^\s()]|\([^\s()]{0,200}\)){0,2000})(?: "[^"\n]{0,200}")?\)/y;
const WORD = /[\p{L}\p{N}]/u;

/**
 * A link that opens in a new tab, or just its label if the address is not safe.
 * @param {string} address
 * @param {Piece[]} label
 */
function externalLink(address, label) {
  const url = safeUrl(address);
  if (!url) return h("span", { title: address }, label);
  return h("a", { href: url.href, title: url.href, target: "_blank", rel: "noopener noreferrer" }, label);
}

/** @param {string} text */
export function inline(text) {
  return new Scanner(text).run();
}

class Scanner {
  /** @type {Piece[]} */
  #pieces = [];
  /** @type {{ mark: string, piece: number }[]} */
  #open = [];
  /** Runs of backticks known to have no partner further on. */
  #unpaired = new Set();
  #at = 0;
  #text;

  /** @param {string} text */
  constructor(text) {
    this.#text = text;
  }

  run() {
    for (;;) {
      TOKEN.lastIndex = this.#at;
      const found = TOKEN.exec(this.#text);
      this.#pieces.push(this.#text.slice(this.#at, found?.index));
      if (!found) return this.#pieces;
      this.#at = found.index + found[0].length;
      this.#pieces.push(this.#read(found[0]));
    }
  }

  /**
   * @param {string} token
   * @returns {Piece}
   */
  #read(token) {
    switch (token[0]) {
      case "\\":
        return token[1];
      case "\n":
        return h("br");
      case "`":
        return this.#code(token);
      case "!":
      case "[":
        return this.#begin("[", token);
      case "]":
        return this.#link();
      case "<":
        return externalLink(token.slice(1, -1), [token.slice(1, -1)]);
      case "h":
        return this.#address(token);
      default:
        return this.#emphasis(token);
    }
  }

  /** @param {string} ticks */
  #code(ticks) {
    const partner = new RegExp(`(?<!\`)\`{${ticks.length}}(?!\`)`, "g");
    partner.lastIndex = this.#at;
    const end = this.#unpaired.has(ticks) ? null : partner.exec(this.#text);
    if (!end) {
      this.#unpaired.add(ticks);
      return ticks;
    }
    const code = this.#text.slice(this.#at, end.index);
    this.#at = partner.lastIndex;
    return h("code", {}, code.replace(/^ (.+) $/s, "$1"));
  }

  /** Images become links too: fetching one would tell its host that the text was read. */
  #link() {
    DESTINATION.lastIndex = this.#at;
    const opened = this.#open.findLastIndex(({ mark }) => mark === "[");
    if (opened < 0) return "]";
    const destination = DESTINATION.exec(this.#text);
    if (!destination) {
      this.#open.splice(opened, 1);
      return "]";
    }
    this.#at = DESTINATION.lastIndex;
    const label = this.#close(opened).filter((piece) => piece !== "");
    return externalLink(destination[1], label.length ? label : [destination[1]]);
  }

  /**
   * A bare address, without the punctuation that follows it in the sentence.
   * @param {string} token
   */
  #address(token) {
    if (this.#open.some(({ mark }) => mark === "[")) return token;
    const trailing = token.includes("(") ? ".,;:!?'*_~" : ".,;:!?'*_~)";
    let end = token.length;
    while (trailing.includes(token[end - 1])) end -= 1;
    this.#at -= token.length - end;
    return externalLink(token.slice(0, end), [token.slice(0, end)]);
  }

  /** @param {string} run */
  #emphasis(run) {
    if (run.length > 3) return run;
    const [before = " ", after = " "] = [this.#text[this.#at - run.length - 1], this.#text[this.#at]];
    const inWord = (/** @type {string} */ neighbour) => run[0] === "_" && WORD.test(neighbour);
    if (/\S/.test(before) && !inWord(after)) {
      // `***` also ends a `*` and a `**` that began apart, innermost first.
      const ends = (/** @type {string} */ mark) => mark === run || (run.length === 3 && run.startsWith(mark));
      const opened = this.#open.findLastIndex(({ mark }) => ends(mark));
      if (opened >= 0) {
        const { mark } = this.#open[opened];
        this.#at -= run.length - mark.length;
        return emphasised(mark, this.#close(opened));
      }
    }
    return /\S/.test(after) && !inWord(before) ? this.#begin(run, run) : run;
  }

  /**
   * @param {string} mark
   * @param {string} token What shows if the mark is never closed.
   */
  #begin(mark, token) {
    if (this.#open.push({ mark, piece: this.#pieces.length }) > MAX_OPEN_MARKS) this.#open.shift();
    return token;
  }

  /**
   * Takes the pieces that follow an open mark.
   * @param {number} opened
   */
  #close(opened) {
    const [{ piece }] = this.#open.splice(opened);
    return this.#pieces.splice(piece).slice(1);
  }
}

/**
 * @param {string} mark
 * @param {Piece[]} pieces
 */
function emphasised(mark, pieces) {
  if (mark === "~~") return h("del", {}, pieces);
  if (mark.length === 3) return h("strong", {}, h("em", {}, pieces));
  return h(mark.length === 2 ? "strong" : "em", {}, pieces);
}
