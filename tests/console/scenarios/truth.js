import { agent, api, assert, chat, fits, rig, scenario, sees, until, url, visit } from "../browser.js";

const project = process.env.PROJECT;

await scenario(async (page) => {
  // Attempts to dial leave alone the time at which a link was lost.
  const link = async () => (await api("/api/status")).links[0];
  const first = await until(async () => ((await link()).nextAttemptAt ? link() : undefined));
  const later = await until(() => link().then((now) => now.nextAttemptAt > first.nextAttemptAt && now));
  assert.equal(later.since, first.since);

  await rig("freeze");
  await sees(page, "phonond is not answering").finally(() => rig("thaw"));
  await page.getByText("phonond is not answering").waitFor({ state: "hidden" });

  const steps = (...descriptions) => ({ steps: descriptions.map((description, index) => ({ index, description })) });
  const open = async (run) => page.goto(`${url}/#/runs/${(await api("/api/agent/run", run)).runId}`);
  await open({ goal: "Stumble", workflow: steps("Walk", "Trip") });
  await sees(page, "step 2 failed");
  await open({ goal: "Recover", workflow: steps("Walk", "Trip"), config: { replanOnFailure: true } });
  await sees(page.locator(".heading"), "Completed");
  await sees(page, "2 of 2 done");
  await fits(page, "run");

  const names = [
    "collect-the-requirements-from-every-team",
    "design",
    "implement_the_checkout_service",
    "test",
    "ship",
    "tell",
  ];
  const nodes = names.map((nodeId, n) => ({
    nodeId,
    input: "Break",
    dependsOn: n ? [names[Math.max(0, n - 1 - (n === 2))]] : [],
    ...agent,
  }));
  const plan = { mode: "dag", nodes };
  const { workflowId } = await api("/api/rpc/workflow.run", { project, plan, policy: { onNodeFailure: "continue" } });
  await page.goto(`${url}/#/workflows/${workflowId}`);
  await sees(page.locator(".heading .tone-error"), "Every node failed");
  await sees(page.locator(".heading"), "my shop");
  await fits(page, "workflow");
  await page.setViewportSize({ width: 360, height: 740 });
  await page.waitForFunction(() => {
    const frame = document.querySelector(".graph").getBoundingClientRect();
    return [...document.querySelectorAll(".node .name")].every((name) => {
      const { left, right, width } = name.getBoundingClientRect();
      return left > frame.left && right < frame.right && width > 80 && name.scrollHeight <= name.clientHeight;
    });
  });

  await page.getByRole("button", { name: "Menu" }).click();
  for (let tabs = 0; tabs < 14; tabs += 1) {
    await page.keyboard.press("Tab");
    assert.ok(await page.evaluate(() => document.activeElement.closest(".sidebar")), "the menu holds the focus");
  }
  await page.mouse.click(180, 730);
  await page.getByRole("navigation").waitFor({ state: "hidden" });
  await page.setViewportSize({ width: 1100, height: 400 });

  await chat("A needle in the list");
  await visit(page, "Sessions");
  await sees(page.getByRole("listitem").first(), "A needle in the list");
  await page.getByLabel("Tenant").selectOption("local");
  await page.mouse.move(600, 300);
  await page.mouse.wheel(0, 200);
  const isScrolled = () => page.waitForFunction(() => document.querySelector("main").scrollTop === 200);
  await isScrolled();
  await visit(page, "Overview");
  await page.goBack();
  await isScrolled();
  await page.getByLabel("Search").fill("needle");
  await page.reload();
  await page.waitForFunction(() => document.querySelectorAll("main li").length === 1);
  assert.equal(await page.getByLabel("Tenant").inputValue(), "local");
  await fits(page, "sessions");
});
