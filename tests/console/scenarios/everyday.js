import { assert, button, fits, press, rig, say, scenario, sees, visit } from "../browser.js";

await scenario(async (page) => {
  await visit(page, "Chat");
  await page.getByLabel("Project").selectOption("Another folder…");
  await page.getByLabel("Folder", { exact: true }).fill(process.env.PROJECT);
  await say(page, "Change the cart");
  const log = page.getByRole("log");
  const ended = (text) => sees(log.locator(".turn").filter({ hasText: text }), /^Completed/);
  await log.getByText("2 files changed").click();
  await sees(log.locator(".lines ins"), "price * quantity");
  await sees(log.locator(".files"), "notes.md");
  await fits(page, "changes");
  await press(log, "Undo");
  await press(page.getByRole("dialog"), "Undo");
  await sees(log, "Undone");

  const box = page.getByLabel("Message", { exact: true });
  await box.evaluate(async (box) => {
    const carrying = (file) => {
      const data = new DataTransfer();
      data.items.add(file);
      return data;
    };
    const canvas = new OffscreenCanvas(8, 8);
    canvas.getContext("2d").fillRect(0, 0, 4, 8);
    const clipboardData = carrying(new File([await canvas.convertToBlob()], "image.png", { type: "image/png" }));
    box.dispatchEvent(new ClipboardEvent("paste", { clipboardData, bubbles: true }));
    for (const file of [new File(["Hello"], "dropped.txt"), new File([new Uint8Array(21 << 20)], "huge.bin")]) {
      box.dispatchEvent(new DragEvent("drop", { dataTransfer: carrying(file), bubbles: true }));
    }
  });
  await sees(page, "huge.bin was not attached");
  await press(page, "Dismiss");
  await box.fill("/");
  await page.getByRole("option", { name: "/audit" }).waitFor();
  await fits(page, "composer");
  await say(page, "See what I pasted");
  await sees(log.locator(".input"), "dropped.txt");
  await ended("See what I pasted");

  await box.fill("/aud");
  await page.getByRole("option", { name: "/audit" }).waitFor();
  await box.press("Enter");
  await page.keyboard.type("the cart");
  await box.press("Enter");
  await ended("/audit the cart");
  await say(page, "/tmp is full");
  await ended("/tmp is full");

  await say(page, "Serve it");
  await box.fill("Never mind");
  await box.press("Enter");
  const backlog = page.getByRole("list", { name: "Queued and background work" });
  await sees(backlog, "Never mind");
  await sees(backlog, "dev server");
  await fits(page, "backlog");
  await press(backlog, "Withdraw");
  await button(backlog, "Withdraw").waitFor({ state: "detached" });
  await rig("open served");
  await ended("Serve it");
  await press(backlog, "Stop task");
  await backlog.waitFor({ state: "detached" });

  await press(page, "Compact");
  await sees(page.getByRole("region", { name: "Messages" }), "Compacted");
  const original = page.url();
  await press(page, "Fork");
  await page.waitForURL((address) => address.href !== original);
  await say(page, "In the fork");
  await ended("In the fork");
  await fits(page, "fork");

  await visit(page, "Chat");
  await press(page, "Carry on a terminal's conversation");
  await sees(page, "Fix the parser");
  await fits(page, "chat");
  await press(page, "Carry on");
  await log.waitFor();
  await say(page, "Where were we");
  await ended("Where were we");

  await visit(page, "Overview");
  await page.getByRole("link", { name: "Usage" }).click();
  await sees(page.getByRole("region", { name: "Quotas" }), "40% used");
  const days = page.getByRole("region", { name: "Cost by day" }).getByRole("listitem", { name: /\$0\.25/ });
  assert.equal(await days.count(), 1);
  await sees(page.getByRole("region", { name: "By project" }), "my shop");
  await fits(page, "usage");
});
