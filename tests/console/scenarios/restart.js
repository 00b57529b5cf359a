import { assert, press, rig, say, scenario, sees, visit } from "../browser.js";

await scenario(async (page) => {
  await visit(page, "Chat");
  await say(page, "Count");
  const log = page.getByRole("log");
  await sees(log, /^Completed/);
  await say(page, "Begin");
  await sees(log, "make slow");

  await rig("kill");
  await sees(page, "phonond is not answering. Reconnecting");
  const box = page.getByLabel("Message", { exact: true });
  await box.fill("Go on");
  await box.press("Enter");
  await sees(page, "That did not work");
  await rig("start");

  // The turn still waits for its approval, and the refused message is still there to send.
  await page.getByText("Reconnecting").waitFor({ state: "hidden" });
  await press(log, "Approve");
  await log
    .getByText(/^Completed/)
    .nth(1)
    .waitFor();
  await press(page, "Send");
  await sees(log, "Back again");
  const counted = Array.from({ length: 1500 }, (_, n) => n).join(" ");
  const replies = () => log.locator(".markdown").allInnerTexts();
  assert.deepEqual(await replies(), [counted, "Half way", "Back again"]);

  // The first turn is more than a page long.
  await page.reload();
  await press(log, "Show earlier turns");
  await sees(log, "1498 1499");
  assert.deepEqual(await replies(), [counted, "Half way", "Back again"]);
});
