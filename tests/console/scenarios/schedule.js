import { api, assert, fits, press, scenario, sees, visit } from "../browser.js";

const project = process.env.PROJECT;

await scenario(async (page) => {
  await visit(page, "Schedules");
  await page.getByRole("link", { name: "New schedule" }).click();
  await page.getByLabel("Name", { exact: true }).fill("Leap day");
  await page.getByLabel("Prompt").fill("Report");
  await page.getByLabel("Project").selectOption("Another folder…");
  await page.getByLabel("Folder", { exact: true }).fill("~/my shop");
  await page.getByLabel("When").fill("every day");
  await page.getByLabel("Next runs").locator(".failure").waitFor();
  await page.getByLabel("When").fill("0 9 29 2 *");
  await page.reload();
  await sees(page.getByLabel("Next runs"), "Feb 29");
  await fits(page, "schedule-form");
  await press(page, "Create schedule");
  await sees(page.locator(".heading"), "my shop");
  await sees(page.getByRole("region", { name: "Next runs" }), "Feb 29");
  await fits(page, "schedule");

  await press(page, "Pause");
  await sees(page.locator(".heading"), "Paused");
  await page.getByRole("link", { name: "Edit" }).click();
  await page.getByLabel("Prompt").fill("Report briefly");
  await press(page, "Mondays");
  await press(page, "Save");
  await sees(page.getByRole("figure"), "Report briefly");
  const [{ enabled, trigger, projectDir }] = (await api("/api/schedules")).schedules;
  assert.deepEqual([enabled, trigger.expr, projectDir], [false, "0 9 * * 1", project]);

  await press(page, "Delete");
  await press(page.getByRole("dialog"), "Delete");
  await sees(page, "No schedules yet");

  // A draft comes back with where and how it was to run.
  await visit(page, "Runs");
  await page.getByLabel("Goal").fill("Work apart");
  await page.getByLabel("Model").selectOption("small");
  await page.getByLabel("Project").selectOption("Another folder…");
  await page.getByLabel("Folder", { exact: true }).fill("~/my sh");
  await page.locator('datalist [value="~/my shop"]').waitFor({ state: "attached" });
  await press(page, "Start run");
  await sees(page, 'There is no folder "~/my sh"');
  await page.getByLabel("Folder", { exact: true }).fill("~/my shop/");
  await page.getByLabel("In a new worktree").check();
  await page.getByLabel("Review the plan first").uncheck();
  await page.reload();
  await fits(page, "runs");
  await press(page, "Start run");
  await sees(page, "1 of 1 done");
});
