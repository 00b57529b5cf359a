import { assert, press, rig, scenario, sees, visit } from "../browser.js";

await scenario(async (page) => {
  await visit(page, "Runs");
  await page.getByLabel("Goal").fill("Ship the release");
  await page.getByLabel("Ask before steps").check();
  await press(page, "Start run");
  await sees(page.getByRole("region", { name: "Planning" }), "Let me look around");
  await rig("open planned");

  const plan = page.getByRole("form", { name: "Review the plan" });
  const step = (n) => plan.getByRole("listitem").nth(n);
  await step(0).getByRole("textbox").fill("Run the quick tests");
  await press(step(1), "Remove step");
  await press(plan, "Add a step");
  await page.keyboard.type("Write the notes");
  await press(step(2), "Move up");

  // The gate is stored, and the edits stay in the page.
  await rig("kill");
  await sees(page, "phonond is not answering");
  await rig("start");
  await page.getByText("phonond is not answering").waitFor({ state: "hidden" });
  await press(plan, "Approve plan");

  await sees(page, "make test");
  await press(page, "Approve");
  await sees(page, "2 of 3 done");
  await sees(page, "All green");
  const gate = page.getByRole("form", { name: "The next step needs your approval" });
  assert.equal(await gate.getByRole("textbox").inputValue(), "Publish the crate");
  await gate.getByRole("textbox").fill("Publish a dry run");
  await press(gate, "Approve step");
  await sees(page, "3 of 3 done");
  await page.getByRole("region", { name: "Summary" }).waitFor();

  await visit(page, "Runs");
  await page.getByLabel("Goal").fill("Plan for ever");
  await press(page, "Start run");
  await press(page, "Cancel run");
  await press(page.getByRole("dialog"), "Cancel run");
  await sees(page.locator(".heading"), "Cancelled");
});
