import { api, assert, button, card, chat, fits, press, rig, say, scenario, sees, url, visit } from "../browser.js";

const project = process.env.PROJECT;

await scenario(async (page) => {
  await page.goto(`${url}/#/chat/${await chat("Edit the cart", { project })}`);
  const log = page.getByRole("log");
  const edit = page.getByRole("region", { name: "Allow Edit?" });
  assert.equal(await edit.locator(".lines del").innerText(), "    price * 2");
  assert.deepEqual(await edit.locator(".lines ins mark").allInnerTexts(), ["quantity"]);
  for (const fact of [project, "Edit the cart", "claude-code", "Not sandboxed", "Denying ends the turn"])
    await sees(edit, fact);
  await fits(page, "edit");
  await edit.getByLabel("Reason for denying").fill("Use a constant");
  await page.reload();
  await press(edit, "Deny");
  await sees(log, /^Aborted · Use a constant/);

  await say(page, "Overwrite the cart");
  const write = page.getByRole("region", { name: "Allow Write?" });
  await sees(write.locator(".lines del"), "fn total");
  await sees(write.locator(".lines ins"), "empty");
  await press(page, "Stop");
  await sees(write, "Withdrawn");
  await page.reload();
  await sees(log.locator(".tool").filter({ hasText: "Write" }), "Withdrawn");

  await say(page, "Run the long one");
  const command = card(page, "rm -rf tail").locator("> pre");
  assert.ok(
    await command.evaluate((pre) => pre.scrollHeight <= pre.clientHeight && pre.scrollWidth <= pre.clientWidth),
  );
  assert.match(await command.innerText(), /\\u\{202e\}.*rm -rf tail$/s);
  await press(page, "Deny");

  await say(page, "Test twice");
  await press(card(page, "cargo test"), "Always in this project");
  await sees(log, "Tested twice");
  await visit(page, "Approvals");
  await sees(page.getByRole("region", { name: "Always allowed" }), "cargo test");
  await press(page, "Remove");
  await button(page, "Remove").waitFor({ state: "detached" });
  assert.deepEqual((await api("/api/rules")).rules, []);

  // A sub-agent's call waits on after its turn, and so does one in a turn that nobody sent.
  await page.goBack();
  await say(page, "Leave a helper");
  await sees(log.locator(".turn").filter({ hasText: "Left it" }), /^Completed/);
  await page.reload();
  await press(card(log, "make aside"), "Approve");
  const aside = log.locator(".tool").filter({ hasText: "make aside" });
  await sees(aside, "Approved");
  assert.equal(await aside.getByRole("img", { name: /Cancelled|Waiting/ }).count(), 0);
  await rig("open helper");
  await press(card(log, "make later"), "Approve");
  await log.locator(".tool").filter({ hasText: "make later" }).getByRole("img", { name: "Completed" }).waitFor();
  assert.equal(await button(page, "Approve").count(), 0);

  await say(page, "Try again");
  await sees(log, "The answer is 42.");
  await page.reload();
  await sees(log, "The answer is 42.");
  assert.equal(await log.locator(".turn").last().locator(".markdown").innerText(), "The answer is 42.");
});
