import { api, assert, chat, say, scenario, until, url } from "../browser.js";

const TURNS = 5000;
const LINES = 10_000;

await scenario(async (page) => {
  // Copies of a real turn are served ahead of it, as a session of that length would be.
  const sessionId = await chat("Begin", { project: process.env.PROJECT });
  await until(async () =>
    (await api(`/api/sessions/${sessionId}/transcript`)).entries.some(({ type }) => type === "result"),
  );
  const { entries: real } = await api(`/api/sessions/${sessionId}/transcript`);
  const made = Array.from({ length: TURNS }, (_, n) =>
    real.map((entry) => ({ ...entry, turnId: `turn${n}`, text: `${entry.text} **${n}**` })),
  )
    .flat()
    .map((entry, n, { length }) => ({ ...entry, pos: n - length }));
  const all = [...made, ...real];
  await page.route("**/transcript?*", (route) => {
    const query = new URL(route.request().url()).searchParams;
    const earlier = query.get("before") === "end" ? all : all.filter(({ pos }) => pos < Number(query.get("before")));
    const entries = earlier.slice(-query.get("limit"));
    return route.fulfill({ json: { entries, more: entries.length < earlier.length } });
  });
  await page.goto(`${url}/#/chat/${sessionId}`);
  const turns = () => page.evaluate(() => document.querySelectorAll(".turn").length);
  assert.ok((await until(turns)) < TURNS / 10, "it opens with its newest turns alone");
  for (let shown; (shown = await turns()) <= TURNS; await until(async () => (await turns()) > shown)) {
    await page.evaluate(() => document.querySelector(".turns > button").click());
  }
  const laidOut = (selector) =>
    page.evaluate(
      (selector) =>
        [...document.querySelectorAll(selector)].filter((each) => each.checkVisibility({ contentVisibilityAuto: true }))
          .length,
      selector,
    );
  await until(async () => (await laidOut(".turn > .input")) < TURNS / 10);

  await page.unrouteAll();
  await page.reload();
  await say(page, "Write the table");
  await page.getByText("1 file changed").click();
  await page.waitForFunction((lines) => document.querySelectorAll(".lines > ins").length === lines, LINES);
  assert.ok((await laidOut(".lines > ins")) < LINES / 10, "lines out of view are not laid out");
});
