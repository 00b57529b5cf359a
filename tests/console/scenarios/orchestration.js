import { api, assert, press, rig, scenario, sees, visit } from "../browser.js";

const agent = { agent: "claude-code", model: "default" };

await scenario(async (page) => {
  const project = (await api("/api/rpc/project.create", { name: "site" })).project.projectId;
  const node = (nodeId, ...dependsOn) => ({ nodeId, input: `Do ${nodeId}`, dependsOn, ...agent });
  const nodes = [node("design"), node("build", "design"), node("review", "design", "build")];
  await api("/api/rpc/workflow.run", { project, plan: { mode: "dag", nodes, finalNodeId: "review" } });

  await visit(page, "Workflows");
  await page.getByRole("link", { name: "design, build, review" }).click();
  const box = (label) => page.getByRole("group", { name: "Graph" }).getByLabel(label);
  const lefts = [];
  for (const label of ["design: Completed", "build: Running", "review: Pending"])
    lefts.push((await box(label).boundingBox()).x);
  assert.ok(lefts[0] < lefts[1] && lefts[1] < lefts[2], `${lefts}`);
  assert.equal(await page.locator(".edge").count(), 3);
  await rig("open built");
  await sees(page.getByRole("region", { name: "Result" }), "Looks right");
  await box("review: Completed").click();
  await sees(page.getByRole("log"), "Looks right");

  const { schedule } = await api("/api/rpc/schedule.create", {
    name: "Leap day report",
    trigger: { kind: "cron", expr: "0 9 29 2 *", tz: "UTC" },
    target: { project, prompt: "Report", ...agent },
  });
  await visit(page, "Schedules");
  await page.getByRole("link", { name: "Leap day report" }).click();
  await sees(page, "It has not run yet");
  assert.equal(await page.locator(".facts time").getAttribute("datetime"), schedule.nextRunAt);
  await press(page, "Run now");
  const runs = page.getByRole("region", { name: "Past runs" });
  await runs.getByText("Success").click();
  await sees(runs, "Nothing to report");
});
