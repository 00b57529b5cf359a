import { api, assert, press, scenario, sees, token, url } from "../browser.js";

const PAGES = ["Overview", "Chat", "Runs", "Sessions", "Workflows", "Schedules", "Approvals", "Notifications"];

await scenario(
  async (page) => {
    assert.equal(page.url(), `${url}/#/`, "the code has left the address");
    await sees(page.getByRole("listitem").filter({ hasText: "work" }), "Connected");
    await sees(page.getByRole("region", { name: "Running now" }), "work · claude-code");
    await sees(page.getByRole("region", { name: "Agents" }), "Ready to use");

    // At phone width, by keyboard alone.
    for (const [n, name] of PAGES.entries()) {
      await page.getByRole("button", { name: "Menu" }).press("Enter");
      for (let tabs = 0; tabs <= n; tabs += 1) await page.keyboard.press("Tab");
      await page.keyboard.press("Enter");
      await page.getByRole("heading", { name, exact: true }).waitFor();
      await page.waitForFunction(() => !document.querySelector(".loading"));
      const overflow = await page.locator("main").evaluate((main) => main.scrollWidth - innerWidth);
      assert.ok(overflow <= 0, `${name} is ${overflow}px too wide`);
    }

    // The owner answers what the server was asked.
    await page.goto(`${url}/#/approvals`);
    await sees(page, "From work");
    await press(page, "Approve");
    await sees(page, "Nothing is waiting");

    await page.goto(`${url}/#/sessions/unknown`);
    await sees(page, "Not found");

    const background = () => page.evaluate(() => getComputedStyle(document.body).backgroundColor);
    const light = await background();
    await page.emulateMedia({ colorScheme: "dark" });
    assert.notEqual(await background(), light);
    await press(page, "Menu");
    await press(page, "Theme: system");
    assert.equal(await background(), light);

    await press(page, "Menu");
    await press(page, "Sign out");
    const used = await api("/api/sign-in/code", {});
    await api("/api/sign-in", { code: used.code });
    await page.goto(used.url);
    await sees(page, "expired or was already used");
    await page.getByLabel("paste the token").fill("wrong");
    await press(page, "Sign in");
    await sees(page, "not this daemon's token");
    await page.getByLabel("paste the token").fill(` ${token} `);
    await press(page, "Sign in");
    await page.getByRole("heading", { name: "Overview" }).waitFor();
  },
  { viewport: { width: 360, height: 740 } },
);
