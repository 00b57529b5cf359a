import { api, assert, press, say, scenario, sees, visit } from "../browser.js";

await scenario(async (page) => {
  await api("/api/rpc/project.create", { name: "notes" });
  await visit(page, "Chat");
  await page.getByLabel("Model").selectOption("small");
  await page.getByLabel("Project").selectOption({ label: "notes" });
  await say(page, "Build it");

  const log = page.getByRole("log");
  await sees(page.getByRole("region", { name: "Allow Bash?" }), "make build");
  assert.equal(await log.getByText("Which target?").isVisible(), false, "thinking starts folded");
  await log.getByText("Thinking").click();
  await sees(log, "Which target?");
  await press(log, "Approve");
  await sees(log, /Completed.*120 tokens in, 30 out/);
  assert.equal(await log.locator(".markdown strong").innerText(), "Built");
  assert.deepEqual(await log.getByRole("cell").allInnerTexts(), ["app", "2 MB"]);
  await log.locator(".tool summary").click();
  await sees(log.getByRole("figure"), "done");

  await say(page, "Wipe it");
  await visit(page, "Approvals");
  await sees(page, "make wipe");
  await press(page, "Deny");
  await sees(page, "Nothing is waiting");
  await page.goBack();
  await sees(log, "Denied");
  await sees(log, /^Aborted/);

  await say(page, "Paint it");
  await page.getByRole("radio", { name: "Teal" }).check();
  await press(page, "Submit");
  await sees(log, "Painted");

  await say(page, "Take your time");
  await sees(log, "Starting");
  await press(page, "Stop");
  await sees(log, /^Interrupted/);

  await press(page, "End session");
  await press(page.getByRole("dialog"), "End session");
  await sees(page, "This session has ended");
  assert.equal(await page.getByLabel("Message", { exact: true }).isVisible(), false);
});
