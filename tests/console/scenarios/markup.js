import { api, assert, press, say, scenario, sees, url, visit } from "../browser.js";

const MARKUP = "<script>window.ran = 1</script><img src=/fetched onerror=window.ran=1>";

await scenario(async (page) => {
  const fetched = [];
  page.on("request", (request) => request.url().includes("fetched") && fetched.push(request.url()));
  await visit(page, "Chat");
  await say(page, `Show markup ${MARKUP}`);
  const log = page.getByRole("log");
  await sees(page.getByRole("region", { name: "Allow Bash?" }), MARKUP);
  await press(log, "Approve");
  await sees(log, /^Completed/);

  await sees(log.locator(".markdown"), MARKUP);
  for (const label of ["plain", "mixed case", "data"]) await log.getByText(label, { exact: true }).click();
  const addresses = await log.locator("a").evaluateAll((links) => links.map(({ href, rel }) => [href, rel]));
  assert.deepEqual(addresses, [[`${url}/fetched`, "noopener noreferrer"]], "only the image is a link");

  const notice = { source: "plugin:test", level: "info", title: MARKUP, body: MARKUP, link: "javascript:window.ran=1" };
  await api("/api/notifications", notice);
  await visit(page, "Notifications");
  const item = page.getByRole("listitem").filter({ hasText: "plugin:test" });
  await sees(item, MARKUP);
  assert.equal(await item.getByRole("button", { name: "View" }).count(), 0);

  assert.equal(await page.evaluate(() => window.ran), undefined);
  assert.deepEqual(fetched, []);
  assert.equal(page.context().pages().length, 1);

  // The second line of defence: in a tab of its own, since a breach is logged.
  const other = await page.context().browser().newPage();
  await other.goto(url);
  await assert.rejects(
    other.evaluate((markup) => (document.body.innerHTML = markup), MARKUP),
    /TrustedHTML/,
  );
});
