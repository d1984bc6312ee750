// A page shows the present state, or says that it has changed.

import assert from "node:assert/strict";
import { test } from "node:test";

import { hire, loop, team } from "./actors.js";
import { button, complains, confirm, go, press, reads, region, row, start } from "./harness.js";

test("the preview and the pause banner follow what others change", async (t) => {
  const { owner, open } = await start(t);
  const { issue } = await team(owner);
  const page = await open(`issues/${issue.id}`);
  const preview = page.locator(".composer .receipt").locator(".pill, .name");
  await page.getByRole("textbox", { name: "Comment" }).fill("Go on");
  await reads(preview, ["will wake", "lead"]);
  await owner.patch(`issues/${issue.id}`, { assignee: "data-dev" });
  await reads(preview, ["will wake", "data-dev"]);
  await owner.patch("settings", { paused: true });
  await reads(preview, ["held", "data-dev"]);
  await page.getByText("The workspace is paused:").waitFor();
});

test("one who comes back to an idle page gets the present state at once", async (t) => {
  const { owner, link, blank } = await start(t);
  const page = await blank();
  await page.clock.install();
  await page.goto(link);
  await page.getByText("Nothing waits for you.").waitFor();
  // From here on no timer fires, so only the touch can bring the news.
  await page.clock.pauseAt(Date.now() + 3_600_000);
  await page.clock.setSystemTime(Date.now() + 7_200_000);
  await owner.patch("settings", { paused: true });
  await page.mouse.move(5, 5);
  await page.getByText("The workspace is paused:").waitFor();
});

test("acting on what somebody else has dealt with says so, and changes nothing", async (t) => {
  const { owner, open } = await start(t);
  await owner.patch("settings", { loop_pair_turns: 1 });
  const { issue, held } = await loop(owner, "a");
  const asker = await hire(owner, "asker", "Choose");
  await asker.agent.say(asker.issue, "Which?", { ask: true, options: ["This", "That"] });
  const page = await open("overview");
  await press(row(page, issue.title), "Discard");
  await owner.post(`threads/${issue.id}/release`);
  await confirm(page, "Discard");
  await complains(page, "somebody was quicker");
  assert.equal(await owner.fate(held), "delivered");

  await button(page, "That").waitFor();
  await page.route("**/v1/status*", (route) => route.abort());
  await complains(page, "does not answer");
  await owner.say(asker.issue, "This");
  await press(page, "That");
  await complains(page, "no longer open, so nothing was sent");
  assert.equal((await owner.bodies(asker.issue)).at(-1), "This");
});

test("a task's clock runs only while it does", async (t) => {
  const { owner, open } = await start(t);
  const { agent, issue } = await hire(owner, "worker", "Try");
  const task = await agent.claim();
  const page = await open(`issues/${issue.id}`);
  await region(page, "Tasks").locator("[data-since]").waitFor();
  await agent.report(task, "hand-back");
  await region(page, "Tasks").getByText("asked").waitFor();
  assert.equal(await page.locator("[data-since]").count(), 0);
});

test("spend follows a sub-issue and a run under way, and an agent shows its work on a message", async (t) => {
  const { owner, open } = await start(t);
  const parent = await hire(owner, "lead", "Whole");
  await parent.agent.claim();
  const { agent } = await hire(owner, "worker", "Part", { parent: parent.issue.id });
  const task = await agent.claim();
  await owner.say({ id: 2 }, "@worker and then more");
  await agent.report(task, "heartbeat", undefined, { usage: { usd: 0.5 } });
  const page = await open("overview");
  await page.locator(".figures").getByText("$0.50").waitFor();
  const asked = page.waitForRequest((request) => {
    const since = new URL(request.url()).searchParams.get("since");
    return Math.floor((Date.now() - Date.parse(since)) / 3_600_000) === 12;
  });
  await page.getByLabel("Finished and spent in the").selectOption("Last 12 hours");
  await asked;
  await go(page, "issues/1");
  await region(page, "Tasks").waitFor();
  await agent.report(task, "complete", "Done.", { usage: { usd: 0.75 } });
  await page.locator(".about").getByText("$0.75").waitFor();

  const helper = await owner.create("agents", "helper");
  await go(page, "agents?q=helper");
  await owner.post("messages", { to: "helper", body: "Hello" });
  await helper.claim();
  await page.getByText("in 1 conversation").waitFor();
});
