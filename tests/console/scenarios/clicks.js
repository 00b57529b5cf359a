import {
  agent,
  api,
  approvalOf,
  assert,
  button,
  card,
  chat,
  fits,
  press,
  scenario,
  sees,
  until,
  url,
  visit,
} from "../browser.js";

await scenario(async (page) => {
  const approvals = [];
  for (const name of ["one", "two", "three"]) {
    await chat(`Make ${name}`);
    approvals.push(await approvalOf(`make ${name}`));
  }
  await visit(page, "Approvals");
  const place = async (text) => {
    await button(card(page, text), "Approve").click({ trial: true });
    return page.locator("main").evaluate((main, text) => {
      const found = [...main.querySelectorAll(".ask")].find((each) => each.textContent.includes(text));
      return Math.round(found.getBoundingClientRect().y + main.scrollTop);
    }, text);
  };
  await sees(card(page, "make three"), "Make three");
  const third = await place("make three");
  await button(card(page, "make one"), "Approve").dblclick({ delay: 60 });
  await sees(card(page, "make one"), "Approved");
  await api(`/api/approvals/${approvals[1].approvalId}`, { approved: false, reason: "Not today" });
  await sees(card(page, "make two"), "Not today");
  await sees(card(page, "make two"), "Denied");
  assert.equal(await place("make three"), third, "an answered card keeps its place and size");
  await fits(page, "approvals");

  // A button that has just been pushed elsewhere takes no click.
  await button(page, "Approve").click({ trial: true });
  const wasTaken = await button(page, "Approve").evaluate(async (control) => {
    control.closest(".ask").previousElementSibling.remove();
    await null;
    control.dispatchEvent(new MouseEvent("click", { bubbles: true, cancelable: true, detail: 1 }));
    return control.ariaBusy;
  });
  assert.equal(wasTaken, null);
  await press(page, "Deny");
  await sees(page, "Nothing is waiting");

  await visit(page, "Notifications");
  const titles = async () =>
    (await api("/api/notifications")).filter(({ source }) => source === "plugin:test").map(({ title }) => title);
  for (const title of ["First", "Second", "Third"])
    await api("/api/notifications", { source: "plugin:test", level: "info", title });
  const notice = (title) => page.getByRole("listitem").filter({ hasText: title });
  await button(notice("Third"), "Delete").dblclick({ delay: 150 });
  await notice("Third").waitFor({ state: "detached" });
  await button(notice("Second"), "Mark read").press("Enter");
  await button(notice("Second"), "Mark read").waitFor({ state: "detached" });
  await page.keyboard.press("Enter");
  await press(page, "Mark all read");
  await button(page, "Mark read").first().waitFor({ state: "detached" });
  assert.deepEqual(await titles(), ["Second", "First"]);

  const project = (await api("/api/rpc/project.create", { name: "site" })).project.projectId;
  const target = { project, prompt: "Report", ...agent };
  const { schedule } = await api("/api/rpc/schedule.create", { name: "Report", trigger: { kind: "manual" }, target });
  await page.goto(`${url}/#/schedules/${schedule.id}`);
  await button(page, "Run now").dblclick({ delay: 150 });
  await sees(page, "Success");
  assert.equal((await api(`/api/schedules/${schedule.id}/runs`)).runs.length, 1);

  const sessionId = await chat("Hold the first");
  await chat("Hold the second", { sessionId });
  await page.goto(`${url}/#/chat/${sessionId}`);
  const { currentTurnId } = await api(`/api/sessions/${sessionId}`);
  await sees(page, "Holding");
  await button(page, "Stop").dblclick({ delay: 200 });
  await sees(page.getByRole("log"), "Hold the second");
  await api(`/api/sessions/${sessionId}/interrupt`, { turnId: currentTurnId });
  assert.equal((await api(`/api/sessions/${sessionId}`)).status, "running");

  // The daemon takes each request, and its answers are lost. Even a reload later, there is one run.
  await visit(page, "Runs");
  await page.route("**/api/agent/run", (route) => route.fetch().then(() => route.abort()));
  await page.getByLabel("Goal").fill("Plan once");
  await press(page, "Start run");
  await sees(page, "That did not work");
  await page.unrouteAll();
  await page.reload();
  await press(page, "Start run");
  await page.getByRole("heading", { name: "Plan once" }).waitFor();
  assert.equal((await api("/api/agent/runs")).runs.length, 1);

  await press(page, "Cancel run");
  await page.getByRole("dialog").waitFor();
  await page.goBack();
  await page.getByRole("dialog").waitFor({ state: "detached" });
  assert.equal((await api("/api/agent/runs")).runs[0].status, "PLANNING");

  await page.goto(`${url}/#/chat`);
  await page.route("**/api/ai/chat", (route) => route.fetch().then(() => route.abort()), { times: 1 });
  await page.getByLabel("Message", { exact: true }).fill("Say it once");
  await press(page, "Send");
  await sees(page.getByRole("log"), /^Completed/);
  await until(
    async () => (await api("/api/sessions")).sessions.filter(({ title }) => title === "Say it once").length === 1,
  );
});
