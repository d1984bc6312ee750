// A button reports what happened, and does no more than it says.

import assert from "node:assert/strict";
import { test } from "node:test";

import { hire, team } from "./actors.js";
import {
  becomes,
  button,
  complains,
  confirm,
  go,
  press,
  reads,
  region,
  row,
  shoot,
  start,
  tells,
} from "./harness.js";

/** Has the agent spend `usd` on the issue, and leaves it a task that a budget may hold. */
async function spendAndAskAgain(human, { agent, issue }, usd) {
  await agent.report(await agent.claim(), "complete", "Done.", { usage: { usd } });
  const comment = await human.say(issue, `${agent.mention} again`);
  await becomes(() => human.fate(comment), "delivered");
  assert.equal(await agent.post("tasks/claim"), "");
}

test("a task that finishes while Cancel asks is not reported as cancelled", async (t) => {
  const { owner, open } = await start(t);
  const { agent } = await hire(owner, "worker", "Try");
  const task = await agent.claim();
  const page = await open("overview");
  await press(page, "Cancel");
  await agent.report(task, "complete", "Done.");
  await confirm(page, "Cancel the task");
  await complains(page, "It had already finished");
});

test("a raise that would free nothing is refused with all that was used", async (t) => {
  const { owner, open } = await start(t);
  const work = await hire(owner, "spender", "Rewrite it", { budget: { usd: 1.1 } });
  await spendAndAskAgain(owner, work, 1.2);
  const page = await open("overview");
  async function raiseTo(usd) {
    await page.getByLabel("Dollars").fill(usd);
    await press(page, "Set the budget");
  }
  await region(page, "Needs you").getByText("is $1.10, and its work has used $1.20,").waitFor();
  await press(page, "Raise");
  await raiseTo("1.10");
  await complains(page, "has used $1.20 in all");
  await press(page, "Allow as much again");
  await confirm(page, "Allow");
  await button(page, "Raise").waitFor({ state: "detached" });

  await spendAndAskAgain(owner, work, 1.3);
  await press(page, "Raise");
  await raiseTo("2");
  await complains(page, "has used $2.50 in all, so a budget of $2.00 would still hold it");
  await raiseTo("2000000000");
  await reads(page.locator(".limits .error"), ["raise_to.usd: give dollars from 0 to 1000000000."]);
  assert.deepEqual((await owner.get("issues/1")).budget, { usd: 1.1 });
});

test("an open Raise form outlives new figures, and overwrites no newer limit", async (t) => {
  const { owner, open } = await start(t);
  const work = await hire(owner, "spender", "Rewrite it", { budget: { usd: 1 } });
  const helper = await owner.create("agents", "helper");
  await owner.say(work.issue, "@helper help");
  const helping = await helper.claim();
  await spendAndAskAgain(owner, work, 3);
  const page = await open("overview");
  await press(page, "Raise");
  await page.keyboard.type("9");
  await helper.report(helping, "complete", "Done.", { usage: { usd: 1 } });
  await region(page, "Needs you").getByText("has used $4.00").waitFor();
  await page.keyboard.type("0");
  assert.equal(await page.getByLabel("Dollars").inputValue(), "90");

  await page.route("**/v1/status*", (route) => route.abort());
  await complains(page, "does not answer");
  await owner.patch("issues/1", { budget: { usd: 2 } });
  assert.equal(await work.agent.post("tasks/claim"), "");
  await page.keyboard.press("Enter");
  await complains(page, "has been set to $2.00 meanwhile");
  assert.deepEqual((await owner.get("issues/1")).budget, { usd: 2 });
});

test("an admin can raise a chain's budget that holds somebody else's work", async (t) => {
  const { owner, open } = await start(t);
  await owner.patch("settings", { chain_budget: { runs: 1 } });
  const guest = await owner.create("humans", "guest");
  const [first, second] = [await owner.create("agents", "a"), await owner.create("agents", "b")];
  const issue = await guest.post("issues", { title: "Chain", assignee: first.id });
  const task = await first.claim();
  const asked = await first.say(issue, "@b go on");
  await first.report(task, "complete");
  await becomes(() => owner.fate(asked), "delivered");
  assert.equal(await second.post("tasks/claim"), "");
  const page = await open("overview");
  await press(page, "Raise");
  await page.keyboard.type("5\n");
  await tells(page, "Raised the budget to 5 runs.");
  assert.equal((await second.claim()).issue_id, issue.id);
});

test("a discard names all that it cancels, and leaves what came later", async (t) => {
  const { owner, open } = await start(t);
  await owner.patch("settings", { daily_budget: { runs: 1 } });
  const mine = await hire(owner, "one", "Mine");
  await spendAndAskAgain(owner, mine, 1);
  const guest = await owner.create("humans", "guest");
  const other = await owner.create("agents", "two");
  async function ask(title) {
    const { id } = await guest.post("issues", { title, assignee: other.id });
    await becomes(() => owner.fate({ thread_id: id, seq: 1 }), "delivered");
  }
  await ask("Theirs");
  const page = await open("overview");
  await region(page, "Needs you").getByText("daily budget").waitFor();
  assert.doesNotMatch(await page.locator("main").innerText(), /\dT\d/);
  await press(page, "Discard");
  const listed = page.getByRole("dialog").getByRole("listitem");
  await becomes(
    async () => (await listed.allInnerTexts()).sort(),
    ["#1 Mine: one", "#2 Theirs: two"],
  );
  await shoot(page, "discard");
  await ask("Later");
  await confirm(page, "Discard");
  await tells(page, "Cancelled the work that workspace held.");
  assert.equal(await other.post("tasks/claim"), "");
  await reads(region(page, "Waiting").locator(".title"), ["#3 Later"]);
});

test("one who is no admin releases the agents' loop, and sees it go", async (t) => {
  const { owner, blank, cli } = await start(t);
  const { lead, dev } = await team(owner);
  await owner.patch("settings", { loop_pair_turns: 1 });
  const guest = await owner.create("humans", "guest");
  await lead.report(await lead.claim(), "complete", "Done.");
  await guest.post("issues", { title: "Mine", assignee: lead.id });
  await lead.claim();
  await lead.post("messages", { to: "web-dev", body: "ping" });
  await dev.claim();
  const held = await dev.post("messages", { to: "lead", body: "pong" });
  const page = await blank();
  await page.goto((await cli(["console"], { SQUADPOST_TOKEN: guest.token })).stdout.trim());
  await region(page, "Needs you").getByRole("link").click();
  await page.getByText("can only read it").waitFor();
  await press(page, "Release");
  await page.getByText("Nothing here waits for you.").waitFor();
  await page.getByText("held", { exact: true }).waitFor({ state: "hidden" });
  assert.equal(await page.locator(".banner.trouble").innerText(), "");
  await becomes(() => owner.fate(held), "delivered");
});

test("a resume says what still holds the agent back, and ends a login's wait", async (t) => {
  const { owner, open } = await start(t);
  const { lead } = await team(owner);
  for (const path of ["agents/reviewer", "squads/web"]) await owner.patch(path, { paused: true });
  const page = await open("agents");
  await press(page, "Resume reviewer");
  await tells(page, "Resumed reviewer, but reviewer is still held back. The squad web is paused.");

  await owner.patch("squads/web", { paused: false });
  await lead.report(await lead.claim(), "hand-back", undefined, { limit: "login" });
  const parked = page.getByRole("row").filter({ hasText: "is not logged in" });
  await parked.getByText("parked").waitFor();
  await shoot(page, "parked");
  await press(parked, "Resume lead");
  await parked.waitFor({ state: "detached" });
  await lead.claim();
});

test("an answer by message answers its own question alone", async (t) => {
  const { owner, open } = await start(t);
  const asker = await owner.create("agents", "asker");
  for (const body of ["Deploy?", "Drop the tables?"]) {
    await asker.post("messages", { to: "owner", body, ask: true, options: ["Yes", "No"] });
  }
  const page = await open("overview");
  await press(row(page, "Deploy?"), "Yes");
  await reads(region(page, "Needs you").locator(".markdown"), ["Drop the tables?"]);
});

test("Unassign and Close do nothing to an issue that has changed meanwhile", async (t) => {
  const { owner, open } = await start(t);
  const { issue } = await team(owner);
  const page = await open(`issues/${issue.id}`);
  await press(page, "Assign");
  await press(page, "Unassign");
  await owner.patch("issues/1", { assignee: "data-dev" });
  await page.locator(".page-head + .facts").getByText("data-dev").waitFor();
  await confirm(page, "Unassign");
  await complains(page, "#1 has changed meanwhile: it is assigned to data-dev");
  assert.equal((await owner.get("issues/1")).assignee.name, "data-dev");
  await press(page, "Unassign");
  await page.getByRole("dialog", { name: "Take #1 from data-dev?" }).waitFor();
  await confirm(page, "Unassign");
  await tells(page, "#1 is assigned to nobody.");

  await press(page, "Close");
  await owner.patch("issues/1", { status: "closed" });
  await confirm(page, "Close the issue");
  await complains(page, "it is closed");
});

test("the pause of a squad that is removed does not become the workspace's", async (t) => {
  const { owner, open } = await start(t);
  const { web } = await team(owner);
  const page = await open(`agents?squad=${web.id}`);
  await button(page, "Pause the squad web").waitFor();
  await owner.call("DELETE", `squads/${web.id}`);
  await page.getByText("That squad has been removed.").waitFor();
  assert.equal(await page.getByRole("button", { name: /^Pause/ }).count(), 0);
});

test("a redaction warns that the logs go too, and they leave a page that is open", async (t) => {
  const { owner, open } = await start(t);
  const { agent, issue } = await hire(owner, "worker", "Try");
  const task = await agent.claim();
  await agent.post(`tasks/${task.id}/log`, { lease: task.lease, offset: 0, text: "key hunter2" });
  await agent.report(task, "complete", "Done.");
  const page = await open(`tasks/${task.id}`);
  await reads(page.getByRole("log"), ["key hunter2"]);
  const other = await page.context().newPage();
  await other.goto(page.url());
  await other.getByRole("navigation").waitFor();
  await go(other, `issues/${issue.id}`);
  await press(other, "Redact comment 2");
  await other
    .getByRole("dialog")
    .getByText("The logs of all runs of its task are removed")
    .waitFor();
  await confirm(other, "Redact");
  await reads(page.getByRole("log"), [""]);
});
