// Builds and updates the page. Strings only ever become text nodes or attribute values.

/** @typedef {Node | string | number | false | null | undefined | ChildList} Child */
/** @typedef {{ [index: number]: Child, length: number }} ChildList */
/** @typedef {Record<string, string | number | boolean | null | undefined | ((event: Event) => unknown)>} Attributes */

/** Attributes that record what the reader did, which `patch` leaves alone. */
const READERS_STATE = ["open", "aria-busy", "aria-disabled"];

/**
 * The address, unless following it could run code or read files.
 * @param {string} address
 */
export function safeUrl(address) {
  const url = URL.parse(address);
  return url && ["http:", "https:", "mailto:"].includes(url.protocol) ? url : null;
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Attributes} attributes `key` names the element for `patch`; a function is a handler.
 * @param {Child[]} children
 */
export function h(tag, attributes = {}, ...children) {
  return fill(document.createElement(tag), attributes, children);
}

/**
 * @param {keyof SVGElementTagNameMap} tag
 * @param {Attributes} attributes
 * @param {Child[]} children
 */
export function svg(tag, attributes, ...children) {
  return fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

/**
 * @template {Element} E
 * @param {E} element
 * @param {Attributes} attributes
 * @param {Child[]} children
 */
function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") Object.assign(element, { [name]: value });
    else if (value === true) element.setAttribute(name, "");
    else if (value !== false && value != null) element.setAttribute(name === "key" ? "data-key" : name, String(value));
  }
  for (const node of toNodes(children)) element.append(node);
  return element;
}

/**
 * @param {Child} child
 * @returns {Node[]}
 */
function toNodes(child) {
  if (child instanceof Node) return [child];
  if (child === false || child == null || child === "") return [];
  return typeof child === "object" ? Array.from(child).flatMap(toNodes) : [new Text(String(child))];
}

/**
 * Makes `parent` show `children`, keeping the elements that are already there, so that focus,
 * selection and scrolling outlive a refresh. A keyed form is never touched: it holds what was typed.
 * An element with a `takeOver` method is handed its successor, and updates itself.
 *
 * @param {Element} parent
 * @param {Child} children
 */
export function patch(parent, children) {
  const fresh = toNodes(children);
  const wanted = new Set(fresh.map(keyOf));
  /** @type {Map<string, Element>} */
  const keyed = new Map();
  for (const old of [...parent.children]) {
    const key = keyOf(old);
    if (key && wanted.has(key)) keyed.set(key, old);
    else if (key) old.remove();
  }

  let cursor = parent.firstChild;
  for (const node of fresh) {
    const key = keyOf(node);
    const old = key ? keyed.get(key) : cursor && !keyOf(cursor) ? cursor : undefined;
    if (key) keyed.delete(key);
    // What is left of the unkeyed goes, rather than this: an element that moves loses its focus.
    while (key && old && cursor && !keyOf(cursor)) {
      const next = cursor.nextSibling;
      cursor.remove();
      cursor = next;
    }
    const shown = old?.nodeName === node.nodeName ? update(old, node) : node;
    if (shown === cursor) cursor = cursor.nextSibling;
    else if (old && old === cursor) {
      cursor = cursor.nextSibling;
      parent.replaceChild(shown, old);
    } else parent.insertBefore(shown, cursor);
  }
  while (cursor) {
    const next = cursor.nextSibling;
    cursor.remove();
    cursor = next;
  }
}

/** @param {Node} node */
function keyOf(node) {
  return node instanceof Element ? node.getAttribute("data-key") : null;
}

/**
 * @param {Node} old
 * @param {Node} fresh
 */
function update(old, fresh) {
  if (!(old instanceof Element && fresh instanceof Element)) {
    if (old.nodeValue !== fresh.nodeValue) old.nodeValue = fresh.nodeValue;
    return old;
  }
  if (old === fresh || (old instanceof HTMLFormElement && keyOf(old))) return old;
  if ("takeOver" in old && typeof old.takeOver === "function") {
    old.takeOver(fresh);
    return old;
  }
  for (const name of new Set([...old.getAttributeNames(), ...fresh.getAttributeNames()])) {
    const value = fresh.getAttribute(name);
    if (READERS_STATE.includes(name) || value === old.getAttribute(name)) continue;
    if (value === null) old.removeAttribute(name);
    else old.setAttribute(name, value);
  }
  if (old instanceof HTMLElement && fresh instanceof HTMLElement) old.onclick = fresh.onclick;
  patch(old, [...fresh.childNodes]);
  return old;
}
