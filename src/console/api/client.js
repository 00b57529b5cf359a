// Requests to the daemon, and the token that they carry.

import { drafts } from "../lib/drafts.js";

const TOKEN_KEY = "phonond.token";
const ATTEMPTS = 3;

/** The daemon answered, and said no. Any other failure means that it could not be reached. */
export class Refusal extends Error {
  /**
   * @param {number} status
   * @param {string} message
   * @param {string} [code]
   */
  constructor(status, message, code) {
    super(message);
    this.status = status;
    this.code = code;
  }
}

/** Fires `change` when this browser signs in or out, in any tab. */
export const access = new EventTarget();

addEventListener("storage", ({ key }) => key === TOKEN_KEY && access.dispatchEvent(new Event("change")));

export function isSignedIn() {
  return localStorage.getItem(TOKEN_KEY) !== null;
}

/** @param {string} token Kept only if the daemon accepts it. */
export async function signIn(token) {
  await send("GET", "/api/status", { token });
  localStorage.setItem(TOKEN_KEY, token);
  access.dispatchEvent(new Event("change"));
}

/** @param {string} code The one-time code of `phonond open`. */
export async function signInWithCode(code) {
  const { token } = await send("POST", "/api/sign-in", { body: { code }, token: null });
  await signIn(token);
}

export function signOut() {
  localStorage.removeItem(TOKEN_KEY);
  access.dispatchEvent(new Event("change"));
}

/**
 * A template tag that escapes what is put into an address.
 * @param {TemplateStringsArray} fixed
 * @param {(string | number)[]} values
 */
export function path(fixed, ...values) {
  return String.raw(fixed, ...values.map(encodeURIComponent));
}

/** @typedef {Record<string, string | number | boolean | undefined>} Query */

/**
 * @param {string} route
 * @param {Query} query Empty values are left out.
 */
export function withQuery(route, query) {
  const given = Object.entries(query).filter(([, value]) => value !== undefined && value !== "");
  return given.length ? `${route}?${new URLSearchParams(given.map(([name, value]) => [name, `${value}`]))}` : route;
}

/** @type {(route: string, query?: Query) => Promise<any>} */
export const get = (route, query = {}) => send("GET", withQuery(route, query), {});

/** @type {(route: string, body?: object) => Promise<any>} */
export const post = (route, body) => send("POST", route, { body });

/** @type {(route: string) => Promise<void>} */
export const remove = (route) => send("DELETE", route, {});

/** @type {(method: string, params: object) => Promise<any>} */
export const call = (method, params) => post(`/api/rpc/${method}`, params);

/**
 * Posts what must not happen twice. Until the daemon has answered, the same request has the same id, also after a reload.
 * @param {string} route
 * @param {object} body
 * @returns {Promise<any>}
 */
export async function postOnce(route, body) {
  const digest = await crypto.subtle.digest("SHA-256", new TextEncoder().encode(JSON.stringify([route, body])));
  const key = `request.${new Uint32Array(digest).join("-")}`;
  const clientRequestId = drafts.get(key) ?? crypto.randomUUID();
  drafts.set(key, clientRequestId);
  for (let attempt = 1; ; attempt += 1) {
    try {
      const answer = await post(route, { ...body, clientRequestId });
      drafts.forget(key);
      return answer;
    } catch (error) {
      if (error instanceof Refusal) drafts.forget(key);
      if (error instanceof Refusal || attempt === ATTEMPTS) throw error;
    }
  }
}

/** @param {unknown} error */
export const isNotFound = (error) => error instanceof Refusal && error.status === 404;

/**
 * @param {string} method
 * @param {string} route
 * @param {{ body?: object, token?: string | null }} options
 */
async function send(method, route, { body, token = localStorage.getItem(TOKEN_KEY) }) {
  const headers = new Headers(body && { "Content-Type": "application/json" });
  if (token) headers.set("Authorization", `Bearer ${token}`);
  const response = await fetch(route, { method, headers, body: JSON.stringify(body) }).catch((cause) => {
    throw new Error("phonond is not answering.", { cause });
  });
  if (response.ok) return response.status === 204 ? undefined : response.json();
  if (response.status === 401 && token && token === localStorage.getItem(TOKEN_KEY)) signOut();
  const { error, code } = await response.json();
  throw new Refusal(response.status, error, code);
}
