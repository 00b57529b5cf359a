import { api, assert, press, rig, scenario, sees, url, visit } from "../browser.js";

const notify = (title) => api("/api/notifications", { source: "plugin:test", level: "info", title, link: "/#/runs" });

/** Toasts go by themselves, so their titles are noted as they appear. */
const noteToasts = (page) =>
  page.evaluate(() => {
    window.toasted = [];
    const note = (changes) => {
      for (const { addedNodes } of changes)
        window.toasted.push(...[...addedNodes].map((toast) => toast.querySelector("strong").textContent));
    };
    new MutationObserver(note).observe(document.querySelector(".toasts"), { childList: true });
  });

const toastedUpTo = async (page, last) => {
  await page.waitForFunction((title) => window.toasted.includes(title), last);
  return page.evaluate(() => window.toasted.splice(0));
};

/** A headless tab is always visible and has no desktop, so both are stood in for. */
const hide = (page) =>
  page.evaluate(async () => {
    window.notified = [];
    window.Notification = class extends EventTarget {
      static permission = "granted";
      constructor(title) {
        super();
        window.notified.push(Object.assign(this, { title, close() {} }));
      }
    };
    Object.defineProperty(document, "hidden", { value: true });
    document.dispatchEvent(new Event("visibilitychange"));
    await navigator.locks.request("phonond.visible", () => {});
  });

await scenario(
  async (page) => {
    await notify("Before");
    const caughtUp = page.waitForResponse(/notifications\?limit=1/);
    await page.reload();
    await caughtUp;
    await page.getByRole("navigation").waitFor();
    await noteToasts(page);
    await notify("Live");
    assert.deepEqual(await toastedUpTo(page, "Live"), ["Live"]);

    // The console is kept from reconnecting until two items have passed it by.
    await page.route("**/stream-ticket", (route) => route.abort());
    await rig("kill");
    await rig("start");
    await notify("Missed 1");
    await notify("Missed 2");
    await page.unrouteAll();
    await page.waitForFunction(() => window.toasted.length > 0);
    await notify("After");
    assert.deepEqual(await toastedUpTo(page, "After"), ["Missed 1", "Missed 2", "After"]);

    // More tabs than the browser allows connections.
    const tabs = [];
    for (let n = 0; n < 6; n += 1) {
      tabs.push(await page.context().newPage());
      await tabs[n].goto(`${url}/#/schedules`);
      await sees(tabs[n], "No schedules yet");
    }
    await noteToasts(tabs[5]);
    await notify("Shared");
    assert.deepEqual(await toastedUpTo(tabs[5], "Shared"), ["Shared"]);
    assert.deepEqual(await toastedUpTo(page, "Shared"), ["Shared"]);
    for (const tab of tabs) await tab.close();

    await visit(page, "Notifications");
    await press(page.getByRole("listitem").filter({ hasText: "Before" }), "Delete");
    await page.getByLabel("Unread only").check();
    await press(page, "Mark all read");
    await sees(page, "You are up to date");
    assert.equal((await api("/api/notifications")).length, 5);

    await hide(page);
    const { runId } = await api("/api/agent/run", {
      goal: "Greet",
      workflow: { steps: [{ index: 0, description: "Hello" }] },
    });
    await page.waitForFunction(() => window.notified.length > 0);
    assert.deepEqual(await page.evaluate(() => [window.notified.map(({ title }) => title), window.toasted]), [
      ["任务已完成"],
      [],
    ]);
    await page.evaluate(() => window.notified[0].dispatchEvent(new Event("click")));
    await page.waitForURL(`${url}/#/runs/${runId}`);
  },
  { locale: "zh-CN" },
);
