import { api, button, card, fits, press, rig, scenario, sees, until, url, visit } from "../browser.js";

await scenario(async (page) => {
  const steps = ["Keep this", "Drop this", "Keep that"].map((description, index) => ({ index, description }));
  const run = {
    goal: "Tidy up",
    project: process.env.PROJECT,
    config: { requirePlanApproval: true },
    workflow: { steps },
  };
  await api("/api/agent/run", run);

  // A run at its gate, a question and a review that went to the server, and a node's call.
  await sees(page, "4 requests waiting");
  await sees(page.getByRole("navigation").getByRole("link", { name: "Approvals" }), "4");
  await fits(page, "overview");
  await visit(page, "Sessions");
  await sees(page.getByRole("listitem").filter({ hasText: "node build" }), "Waiting");
  await visit(page, "Workflows");
  await sees(page.getByRole("link", { name: "lead" }), "Waiting");
  await page.getByRole("link", { name: "build" }).click();
  await page.getByRole("group", { name: "Graph" }).getByLabel("build: Waiting").waitFor();
  await page.getByRole("region", { name: "Nodes" }).getByText("build", { exact: true }).click();
  await sees(page.getByRole("region", { name: "Nodes" }), "Compiling now");

  await visit(page, "Approvals");
  await sees(card(page, "make node"), "Node build");
  await press(card(page, "make node"), "Approve");
  const question = card(page, "Which colour?");
  await question.getByLabel("Another answer").fill("Ochre");
  await page.reload();
  await press(question, "Submit");
  await sees(question, "Answered");

  const review = card(page, "Ship it?");
  await sees(review, "counts as rejected if unanswered by");
  await review.getByText("cart.rs").click();
  await sees(review, "price * 2");
  await review.getByLabel("Feedback").fill("Add tests");
  await review.getByLabel("Feedback").press("Enter");
  await fits(page, "review");
  await press(review, "Reject");
  await sees(review, "Rejected");
  await press(card(page, "Ship it now?"), "Approve");
  const { workflows } = await api("/api/workflows");
  await page.goto(`${url}/#/workflows/${workflows.find(({ mode }) => mode === "graph").workflowId}`);
  for (const text of ["Rejected", "Add tests", "Approved"])
    await sees(page.getByRole("region", { name: "Reviews" }), text);
  await sees(page.getByRole("region", { name: "Nodes" }), /2 turns.*240 tokens in, 60 out/);

  await visit(page, "Approvals");
  await card(page, "Tidy up").getByRole("link", { name: "Review" }).click();
  await sees(page.locator(".heading"), "my shop");
  const step = (n) => page.getByRole("form").getByRole("listitem").nth(n);
  await button(step(1), "Remove step").dblclick({ delay: 60 });
  await step(0).getByRole("textbox").fill("Keep this, edited");
  await page.goBack();
  await page.goForward();
  await page.reload();
  await step(1).waitFor();
  await fits(page, "gate");
  await press(page, "Approve plan");
  await sees(page, "2 of 2 done");
  await sees(page, "Keep this, edited");
  await until(async () =>
    (await api("/api/notifications?unreadOnly=true")).every(({ title }) => title !== "Tool call needs approval"),
  );

  await rig("remove servers");
  await api("/api/reload", {});
  await visit(page, "Sessions");
  await page.getByRole("link", { name: "Paint it" }).click();
  await sees(page.locator(".heading"), "work · ");
  await sees(page.getByRole("log"), "Painted");
});
