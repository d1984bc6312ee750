// A draft keeps its text, its options and its idempotency key.

import assert from "node:assert/strict";
import { test } from "node:test";

import { hire, team } from "./actors.js";
import { becomes, complains, go, press, reads, start } from "./harness.js";

const areaOf = (page) => page.getByRole("textbox", { name: "Comment" });

/** The service gets the next post to `path`, and the page gets no answer. */
function loseAnswer(page, path) {
  const lose = async (route) => (await route.fetch(), route.abort());
  return page.route(`**/v1/${path}`, lose, { times: 1 });
}

async function leaveAndComeBack(page) {
  await go(page, "squads");
  await page.getByRole("heading", { name: "Squads" }).waitFor();
  await page.evaluate(() => history.back());
}

test("a comment whose answer is lost is posted once, after Back and a reload too", async (t) => {
  const { owner, open } = await start(t);
  const { issue } = await team(owner);
  const page = await open(`issues/${issue.id}`);
  async function sendAndLose(body) {
    await loseAnswer(page, `issues/${issue.id}/comments`);
    await areaOf(page).fill(body);
    await press(page, "Comment");
    await complains(page, "does not answer");
  }
  await sendAndLose("Once");
  await leaveAndComeBack(page);
  await areaOf(page).waitFor();
  await page.reload();
  assert.equal(await areaOf(page).inputValue(), "Once");
  await press(page, "Comment");
  await becomes(() => areaOf(page).inputValue(), "");
  assert.deepEqual((await owner.bodies(issue)).slice(1), ["Once"]);

  await sendAndLose("Frist");
  await areaOf(page).fill("First");
  await press(page, "Comment");
  await complains(page, "What you sent before this edit did arrive");
  assert.deepEqual((await owner.bodies(issue)).slice(1), ["Once", "Frist"]);
  await press(page, "Comment");
  await becomes(async () => (await owner.bodies(issue)).slice(1), ["Once", "Frist", "First"]);
});

test("a draft keeps its reply target and its Note tick", async (t) => {
  const { owner, open } = await start(t);
  const { reviewer, issue } = await team(owner);
  await reviewer.say(issue, "May I help?");
  const page = await open(`issues/${issue.id}`);
  await press(page, "Reply to comment 2");
  await page.keyboard.type("Yes");
  await leaveAndComeBack(page);
  await page.getByText("Replying to c2, by reviewer").waitFor();
  await reads(page.locator(".composer .receipt .name"), ["reviewer"]);

  await page.getByLabel("Note: wakes nobody").check();
  await page.reload();
  await page.getByText("This wakes nobody.").waitFor();
  await press(page, "Comment");
  await becomes(() => areaOf(page).inputValue(), "");
  const [{ kind, body, receipts }] = (await owner.get(`issues/${issue.id}/comments?last=1`)).items;
  assert.deepEqual({ kind, body, receipts }, { kind: "note", body: "Yes", receipts: [] });
});

test("a half-written issue, message and answer outlive a reload, and the issue is opened once", async (t) => {
  const { owner, open } = await start(t);
  const { agent, issue } = await hire(owner, "asker", "Choose");
  await agent.say(issue, "Which?", { ask: true });
  const page = await open("overview");
  async function survives(fields) {
    const field = (name) => page.getByLabel(name, { exact: true });
    for (const [name, text] of Object.entries(fields)) await field(name).fill(text);
    await page.reload();
    for (const [name, text] of Object.entries(fields)) {
      await field(name).waitFor();
      assert.equal(await field(name).inputValue(), text);
    }
  }
  await survives({ "Your answer": "The sec" });
  await go(page, "messages");
  await press(page, "New message");
  await survives({ To: "asker", Message: "By the w" });
  await go(page, "issues");
  await press(page, "New issue");
  await survives({ Title: "Half", Body: "A line\nand a ha", Assignee: "asker" });

  await loseAnswer(page, "issues");
  await press(page, "Open the issue");
  await complains(page, "does not answer");
  await page.reload();
  await press(page, "Open the issue");
  await page.getByRole("heading", { name: "Half" }).waitFor();
  assert.equal((await owner.get("issues?q=Half")).items.length, 1);
});

test("what is on its way cannot be edited, and a reply begun meanwhile keeps its target", async (t) => {
  const { owner, open } = await start(t);
  const { reviewer, issue } = await team(owner);
  await reviewer.say(issue, "May I help?");
  const page = await open(`issues/${issue.id}`);
  const held = new Promise((resolve) =>
    page.route(`**/v1/issues/${issue.id}/comments`, resolve, { times: 1 }),
  );
  await areaOf(page).fill("First");
  await page.keyboard.press("Control+Enter");
  const sending = await held;
  await page.keyboard.press("Home");
  await page.keyboard.type("The ");
  await press(page, "Reply to comment 2");
  await sending.continue();
  await becomes(() => areaOf(page).inputValue(), "");
  await page.getByText("Replying to c2, by reviewer").waitFor();
  assert.deepEqual((await owner.bodies(issue)).slice(2), ["First"]);
});
