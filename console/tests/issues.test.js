import assert from "node:assert/strict";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";

import { team } from "./actors.js";
import { becomes, complains, confirm, press, reads, shoot, start, tells } from "./harness.js";

const receiptsOf = (page, seq) =>
  page
    .locator(".comments > li")
    .nth(seq - 1)
    .locator(".receipt > div");
const focused = (page) => page.evaluate(() => document.activeElement.innerText);

test("the list filters by words, assignee and status, and keeps that in the address", async (t) => {
  const { owner, open } = await start(t);
  await team(owner);
  await owner.post("issues", { title: "Backfill the login events", assignee: "data-dev" });
  const old = await owner.post("issues", { title: "Old page & login+logout" });
  await owner.patch(`issues/${old.id}`, { status: "closed" });
  const page = await open("issues");
  const titles = page.locator("a.title bdi");
  await reads(page.locator("tbody td:first-child"), [
    "#2 Backfill the login events",
    "#1 Fix the login page",
  ]);
  await reads(page.locator("tbody td:nth-child(2)"), ["queued", "queued"]);
  await shoot(page, "issues");

  await page.getByLabel("Words in the title").fill("PAGE login");
  await reads(titles, ["Fix the login page"]);
  await page.getByLabel("Status").selectOption("closed");
  await reads(titles, [old.title]);
  await page.reload();
  await reads(titles, [old.title]);
  await page.getByLabel("Status").selectOption("any");
  await page.getByLabel("Words in the title").fill("");
  await page.getByLabel("Filter by assignee").fill("data-dve");
  await page.getByText("Did you mean data-dev").waitFor();
  await page.getByLabel("Filter by assignee").fill("data-dev");
  await reads(titles, ["Backfill the login events"]);
});

test("a thread is live, with its receipts, their reasons and its picture", async (t) => {
  const { owner, open } = await start(t);
  const { lead, dev, reviewer, issue } = await team(owner);
  await owner.patch("settings", { loop_pair_turns: 2 });
  const page = await open(`issues/${issue.id}`);
  await reads(receiptsOf(page, 1), ["delivered lead assigned"]);

  await lead.read();
  const leading = await lead.claim();
  await lead.say(issue, "@web-dev please fix the form, and @data-dev check the `sessions` table.");
  await lead.report(leading, "complete");
  await dev.read();
  const fixing = await dev.claim();
  await dev.say(issue, "The cookie lacked `SameSite`. @reviewer please take a look.");
  await reviewer.read();
  const reviewing = await reviewer.claim();
  await sleep(1200);
  await reviewer.report(reviewing, "complete", "Looks right, thanks.");
  await dev.say(issue, "@reviewer no, thank you!");

  await reads(receiptsOf(page, 1), ["read lead assigned"]);
  await reads(receiptsOf(page, 2), [
    "blocked data-dev outside the squad",
    "read web-dev mentioned",
  ]);
  await page.locator(".receipt p").getByText("data-dev is outside the squad web").waitFor();
  await reads(page.locator(".comments > li").nth(2).locator(".mention"), ["@reviewer"]);
  await reads(receiptsOf(page, 5), ["held reviewer loop guard"]);
  await reads(page.locator(".lanes li"), [
    "owner",
    "lead",
    "web-dev",
    "data-dev",
    "reviewer",
    "Squadpost",
  ]);
  await page.getByRole("img", { name: "7 wakes, 1 blocked and 1 held; 4 tasks" }).waitFor();
  await page
    .locator(".caption")
    .getByText(/^running \d+ (s|min)/)
    .waitFor();
  await page.locator(".facts").getByText("#1", { exact: true }).waitFor();
  await reads(page.locator(".page-head + .facts .pill"), ["open", "needs you"]);
  await shoot(page, "issue");

  await page.locator(".post circle").nth(4).click();
  assert.match(await focused(page), /no, thank you!/);
  await page.getByRole("button", { name: "Release" }).click();
  await reads(receiptsOf(page, 5), ["delivered reviewer mentioned"]);
  await press(page, "Close");
  await confirm(page, "Close the issue");
  await becomes(async () => (await owner.get(`tasks/${fixing.id}`)).reason, "issue_closed");
});

test("by keyboard alone, the composer completes names, previews and posts", async (t) => {
  const { owner, open } = await start(t);
  const { issue } = await team(owner);
  await owner.patch("agents/reviewer", { paused: true });
  const page = await open("issues");
  const { keyboard } = page;
  const tabTo = async (locator) => {
    await locator.waitFor();
    for (
      let presses = 0;
      !(await locator.evaluate((node) => node === document.activeElement));
      presses++
    ) {
      assert(presses < 60, "Tab does not get there");
      await keyboard.press("Tab");
    }
  };
  await tabTo(page.getByRole("link", { name: issue.title }));
  await keyboard.press("Enter");
  const area = page.getByRole("textbox", { name: "Comment" });
  await tabTo(area);

  const choices = page.getByRole("listbox").getByRole("option");
  await keyboard.type("@DEV");
  await reads(choices, ["data-dev agent", "web-dev agent"]);
  await shoot(page, "completion");
  await keyboard.press("ArrowDown");
  await keyboard.press("Enter");
  await keyboard.type("and @rev");
  await reads(choices, ["reviewer agent"]);
  await keyboard.press("Tab");
  await keyboard.type("and @nobody.");
  assert.equal(await area.inputValue(), "@web-dev and @reviewer and @nobody.");
  const preview = page.getByRole("status", { name: "Who will be woken" });
  await reads(preview.locator(".receipt > div"), [
    "held reviewer paused",
    "will wake web-dev mentioned",
  ]);
  await preview.getByText("@nobody is no mention").waitFor();
  assert.equal((await owner.get(`issues/${issue.id}/comments`)).items.length, 1);

  await keyboard.press("Control+Enter");
  await reads(receiptsOf(page, 2), ["held reviewer paused", "delivered web-dev mentioned"]);
  assert.equal(await area.inputValue(), "");
});

test("an issue is opened, reassigned and replied to", async (t) => {
  const { owner, open } = await start(t);
  const { reviewer } = await team(owner);
  const page = await open("issues");
  await page.getByRole("button", { name: "New issue" }).click();
  await page.getByLabel("Title", { exact: true }).fill("Write the notes");
  await page.getByLabel("Assignee", { exact: true }).fill("web-dev");
  await page.keyboard.press("Enter");
  await reads(receiptsOf(page, 1), ["delivered web-dev assigned"]);
  await press(page, "Assign");
  await page.keyboard.type("lead\n");
  await reads(receiptsOf(page, 2), ["delivered lead assigned"]);

  await reviewer.say({ id: page.url().split("/").at(-1) }, "May I help?");
  await page.getByRole("button", { name: "Reply to comment 3" }).click();
  await page.keyboard.type("Yes");
  await page.keyboard.press("Control+Enter");
  await reads(receiptsOf(page, 4), ["delivered reviewer in reply"]);
});

test("an edit changes only what was changed in it, and not over somebody else's", async (t) => {
  const { owner, open } = await start(t);
  await team(owner);
  const page = await open("issues/1");
  await press(page, "Edit");
  await page.getByRole("textbox", { name: "Body" }).fill("It hangs in Firefox too.");
  await page.getByLabel("Priority").selectOption("0");
  await shoot(page, "edit");
  await owner.patch("issues/1", { title: "Fix signing in", priority: 3 });
  await page.getByRole("heading", { name: "Fix signing in" }).waitFor();
  await press(page, "Save");
  await complains(page, "#1 has changed meanwhile: its priority is P3");
  await page.waitForResponse("**/v1/usage*");
  await press(page, "Save");
  await tells(page, "Saved #1.");
  await reads(page.locator(".comments .markdown").first(), ["It hangs in Firefox too."]);
  const { title, priority } = await owner.get("issues/1");
  assert.deepEqual([title, priority], ["Fix signing in", 0]);
});

test("a comment interrupts the run, and a secret leaves the thread and an open log", async (t) => {
  const { owner, open } = await start(t);
  const { lead, issue } = await team(owner);
  const task = await lead.claim();
  await lead.post(`tasks/${task.id}/log`, { lease: task.lease, offset: 0, text: "key hunter2" });
  await lead.say(issue, "The key is hunter2.");
  const page = await open("issues/1");
  const log = await page.context().newPage();
  await log.clock.install();
  await log.goto(page.url().replace("issues/1", `tasks/${task.id}`));
  await reads(log.getByRole("log"), ["key hunter2"]);

  await press(page, "Remove a secret");
  await page.keyboard.type("hunter3");
  await press(page, "Remove it");
  await complains(page, "Nothing here holds that text");
  await page.getByLabel("The text to remove").fill("hunter2");
  await press(page, "Remove it");
  await tells(page, /Removed it from \d places/);
  await page.getByText("hunter2").waitFor({ state: "detached" });
  await log.clock.fastForward(30_000);
  await log.getByText("hunter2").waitFor({ state: "detached" });

  await page.getByRole("textbox", { name: "Comment" }).fill("Use a cookie instead.");
  await page.getByLabel("Interrupt the runs under way").check();
  await press(page, "Comment");
  await page.locator(".comments").getByText("Use a cookie instead.").waitFor();
  await assert.rejects(lead.report(task, "heartbeat"), /lease_lost/);
  assert.equal(await page.getByLabel("Interrupt the runs under way").isChecked(), false);
});
