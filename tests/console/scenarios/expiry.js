import { assert, chat, scenario, sees, url } from "../browser.js";

await scenario(async (page) => {
  await page.goto(`${url}/#/chat/${await chat("Ask and wait")}`);
  await sees(page.locator(".tool"), "Expired");
  assert.equal(await page.getByText("Denied", { exact: true }).count(), 0);
});
