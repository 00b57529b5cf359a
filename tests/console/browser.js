// What the scenarios share: a browser, the API, and a line to the Rust test that owns the daemon.

import assert from "node:assert/strict";
import { createInterface } from "node:readline";
import { setTimeout } from "node:timers/promises";
import { chromium } from "playwright-core";

const { CHROMIUM, CONSOLE_URL, CONSOLE_TOKEN, SCREENSHOTS } = process.env;
const PATIENCE_MS = 60_000;
const replies = createInterface({ input: process.stdin });
const nextReply = replies[Symbol.asyncIterator]();

export { assert, CONSOLE_TOKEN as token, CONSOLE_URL as url };
export const agent = { agent: "claude-code", model: "default" };

/**
 * Has the Rust test act on the daemon or the agent, and waits until it has.
 * @param {"kill" | "start" | "freeze" | "thaw" | `open ${string}` | `remove ${string}`} order
 */
export async function rig(order) {
  console.log(order);
  await nextReply.next();
}

/**
 * A POST if there is a body, else a GET.
 * @param {string} route
 * @param {object} [body]
 */
export async function api(route, body) {
  const headers = { Authorization: `Bearer ${CONSOLE_TOKEN}`, Connection: "close" };
  const response = await fetch(CONSOLE_URL + route, {
    method: body ? "POST" : "GET",
    headers,
    body: JSON.stringify(body),
  });
  const text = await response.text();
  assert.ok(response.ok, `${route}: ${text}`);
  return JSON.parse(text);
}

/**
 * Runs `steps` in a signed-in page. A script error or a breach of the content security policy fails it.
 * @param {(page: import("playwright-core").Page) => Promise<void>} steps
 * @param {import("playwright-core").BrowserContextOptions} [options]
 */
export async function scenario(steps, options) {
  const browser = await chromium.launch({ executablePath: CHROMIUM, args: ["--disable-gpu"] });
  const context = await browser.newContext({ reducedMotion: "reduce", ...options });
  context.setDefaultTimeout(PATIENCE_MS);
  const faults = [];
  context.on("weberror", (event) => faults.push(event.error().stack));
  context.on(
    "console",
    (message) => /Content.Security.Policy|Trusted/i.test(message.text()) && faults.push(message.text()),
  );
  const page = await context.newPage();
  try {
    await page.goto((await api("/api/sign-in/code", {})).url);
    await page.getByRole("heading", { name: "Overview" }).waitFor();
    await steps(page);
    assert.deepEqual(faults, []);
  } catch (error) {
    console.error(faults, await page.locator("body").ariaSnapshot());
    throw error;
  } finally {
    await browser.close();
    replies.close();
  }
}

/** @typedef {import("playwright-core").Page | import("playwright-core").Locator} Scope */

/** @type {(scope: Scope, name: string) => Promise<void>} */
export const press = (scope, name) => scope.getByRole("button", { name, exact: true }).click();

/** @type {(scope: Scope, text: string | RegExp) => Promise<void>} */
export const sees = (scope, text) => scope.getByText(text).filter({ visible: true }).first().waitFor();

/** @type {(page: Scope, name: string) => Promise<void>} */
export const visit = (page, name) => page.getByRole("navigation").getByRole("link", { name }).click();

/**
 * Sends a chat message, and waits until the transcript has it.
 * @type {(page: Scope, text: string) => Promise<void>}
 */
export async function say(page, text) {
  await page.getByLabel("Message", { exact: true }).fill(text);
  await page.getByLabel("Message", { exact: true }).press("Enter");
  await sees(page.getByRole("log"), text);
}

/** @type {(scope: Scope, text: string) => import("playwright-core").Locator} */
export const card = (scope, text) => scope.locator(".ask").filter({ hasText: text });

/** @type {(scope: Scope, name: string) => import("playwright-core").Locator} */
export const button = (scope, name) => scope.getByRole("button", { name, exact: true });

/**
 * Starts a chat through the API, and gives its session's id.
 * @type {(content: string, more?: object) => Promise<string>}
 */
export const chat = async (content, more) =>
  (await api("/api/ai/chat", { messages: [{ role: "user", content }], ...more })).sessionId;

/**
 * Asks again until there is an answer.
 * @template Answer
 * @param {() => Promise<Answer>} ask
 */
export async function until(ask) {
  for (const deadline = Date.now() + PATIENCE_MS; Date.now() < deadline; await setTimeout(50)) {
    const answer = await ask();
    if (answer) return answer;
  }
  throw new Error(`no answer from ${ask}`);
}

/** @param {string} command */
export const approvalOf = (command) =>
  until(async () => (await api("/api/approvals")).approvals.find(({ payload }) => payload.command === command));

/**
 * Checks that the page fits a desktop and a phone. With `SCREENSHOTS` set, it leaves pictures of both in that directory.
 * @type {(page: import("playwright-core").Page, name: string) => Promise<void>}
 */
export async function fits(page, name) {
  const before = page.viewportSize();
  for (const [device, width, height] of [
    ["desktop", 1180, 1000],
    ["phone", 360, 740],
  ]) {
    await page.setViewportSize({ width, height });
    const overflow = await page.evaluate(() =>
      Math.max(...[...document.querySelectorAll("main, .scroller")].map((part) => part.scrollWidth - part.clientWidth)),
    );
    assert.ok(overflow <= 0, `${name} is ${overflow}px too wide on a ${device}`);
    for (const colorScheme of SCREENSHOTS ? ["dark", "light"] : []) {
      await page.emulateMedia({ colorScheme });
      await page.waitForFunction(() => !document.querySelector("[aria-disabled]"));
      await page.screenshot({ path: `${SCREENSHOTS}/${name}-${device}-${colorScheme}.png` });
    }
  }
  await page.setViewportSize(before);
}
