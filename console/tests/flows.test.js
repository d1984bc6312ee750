// What a person does on the morning after. These run on a stack too, in one shared workspace, so
// each makes its own agents and finds its own rows.

import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { test } from "node:test";

import { hire } from "./actors.js";
import {
  IS_ON_STACK,
  becomes,
  button,
  confirm,
  go,
  press,
  reads,
  region,
  row,
  shoot,
  startAnywhere,
  tells,
} from "./harness.js";

const own = (word) => (IS_ON_STACK ? `${word}-${randomUUID().slice(0, 6)}` : word);

/** Signs in as a new human, for whom nothing waits yet. */
async function openOwn(t) {
  const { owner, open } = await startAnywhere(t);
  const me = await owner.create("humans", own("admin"), undefined, { admin: true });
  return { me, open: (place) => open(place, me) };
}

test("questions are answered with a click or in words, and a failure is retried", async (t) => {
  const { me, open } = await openOwn(t);
  const picker = await hire(me, own("api-dev"), own("Store the sessions"));
  const asking = await picker.agent.claim();
  const options = ["Postgres", "SQLite"];
  const question = await picker.agent.say(picker.issue, "Which **database**?", {
    ask: true,
    options,
  });
  await picker.agent.report(asking, "complete");
  const writer = await me.create("agents", own("writer"));
  const direct = await writer.post("messages", { to: me.id, body: "Which tone?", ask: true });
  const doomed = await hire(me, own("data-dev"), own("Backfill events"));
  await doomed.agent.giveUp("psql: connection refused");
  const done = await hire(me, own("web-dev"), own("Fix the login page"));
  const code = { branch: "squadpost/login", commit: "a".repeat(40) };
  await done.agent.report(await done.agent.claim(), "complete", "The cookie lacked `SameSite`.", {
    code,
    usage: { usd: 1.25 },
  });

  const page = await open("overview");
  const [needs, failed] = [
    region(page, "Needs you"),
    row(region(page, "Failed"), doomed.issue.title),
  ];
  const finished = row(region(page, "Finished"), done.issue.title);
  await reads(finished.locator(".markdown, .facts code"), [
    code.branch,
    "The cookie lacked SameSite.",
  ]);
  await finished.getByText("$1.25 in 1 run").waitFor();
  await failed.getByText("connection refused").waitFor();
  await shoot(page, "overview");

  await press(row(needs, picker.issue.title), "SQLite");
  await tells(page, `Answered ${picker.agent.name} in #${picker.issue.number}.`);
  const answer = (await me.get(`issues/${picker.issue.id}/comments?last=1`)).items[0];
  assert.deepEqual([answer.body, answer.reply_to], ["SQLite", question.id]);
  await row(needs, "Which tone?").getByLabel("Your answer").fill("Plain words");
  await page.keyboard.press("Control+Enter");
  await becomes(() => row(needs, "Which").count(), 0);
  assert.deepEqual(await me.bodies({ id: direct.thread_id }), ["Which tone?", "Plain words"]);

  await press(failed, "Retry");
  await failed.waitFor({ state: "detached" });
  assert.equal((await doomed.agent.claim()).issue_id, doomed.issue.id);
});

test("a budget that holds work says so, and is raised, released and discarded", async (t) => {
  const { me, open } = await openOwn(t);
  const { agent, issue } = await hire(me, own("spender"), own("Rewrite it"), {
    budget: { runs: 1 },
  });
  const run = async () => agent.report(await agent.claim(), "complete", "Done.");
  const page = await open(`issues/${issue.id}`);
  const held = row(region(page, "Needs you"), "so its work waits");
  async function askPastIt() {
    const comment = await me.say(issue, `${agent.mention} again`);
    await becomes(() => me.fate(comment), "delivered");
    assert.equal(await agent.post("tasks/claim"), "");
    await held.waitFor();
  }
  await run();
  await askPastIt();
  await region(page, "Tasks").getByText("over budget").waitFor();
  await press(held, "Raise");
  await page.keyboard.press("Enter");
  await held.getByText("has used 1 run in all").waitFor();
  await shoot(page, "budget");
  await held.getByLabel("Runs").fill("2");
  await page.keyboard.press("Enter");
  await tells(page, "Raised the budget to 2 runs.");
  await held.waitFor({ state: "detached" });
  await run();

  await askPastIt();
  await press(held, "Allow as much again");
  await confirm(page, "Allow");
  await held.waitFor({ state: "detached" });
  await run();
  await me.say(issue, `${agent.mention} more`);
  await run();

  await askPastIt();
  await press(held, "Discard");
  await confirm(page, "Discard");
  const newest = async () => (await me.get(`tasks?issue=${issue.id}&newest_first=true`)).items[0];
  await becomes(async () => (await newest()).state, "cancelled");
});

test("conversations are started, read and answered, and one message is marked as read", async (t) => {
  const { me, open } = await openOwn(t);
  const agent = await me.create("agents", own("lead"));
  const squad = await me.post("squads", { name: own("web"), leader: agent.id });
  const page = await open("messages");
  async function begin(to, body) {
    await go(page, "messages");
    await press(page, "New message");
    await page.keyboard.type(to);
    await page.getByRole("textbox", { name: "Message" }).fill(body);
    await page.locator(".composer .receipt").getByText(agent.name).waitFor();
    await press(page, "Send");
    await reads(page.locator(".comments .markdown"), [body]);
  }
  await begin(squad.name, "Good morning");
  await reads(page.getByRole("heading", { level: 1 }), [`The channel of ${squad.name}`]);
  await begin(agent.name, "How is it going?");
  for (const body of ["Well.", "Nearly done."]) await agent.post("messages", { to: me.id, body });
  await page.getByRole("textbox", { name: "Message" }).fill("Thanks");
  await press(page, "Send");
  await reads(page.locator(".comments .markdown"), [
    "How is it going?",
    "Well.",
    "Nearly done.",
    "Thanks",
  ]);
  await shoot(page, "conversation");

  await go(page, "messages");
  const inbox = region(page, "Your inbox");
  await reads(page.locator(".badge.mail"), ["2"]);
  await row(region(page, "Conversations"), `You and ${agent.name}`).getByText("Thanks").waitFor();
  await shoot(page, "messages");
  await press(row(inbox, "Nearly done."), "Mark as read");
  await reads(page.locator(".badge.mail"), ["1"]);
  await reads(row(inbox, "unread").locator(".markdown"), ["Well."]);
});

test("a log is watched live, an issue shows its ties and spend, and a comment is redacted", async (t) => {
  const { me, open } = await openOwn(t);
  const blocker = await me.post("issues", { title: own("Pick a design") });
  const { agent, issue } = await hire(me, own("builder"), own("Build it"), { after: [blocker.id] });
  const part = await me.post("issues", { title: own("Write the tests"), parent: issue.id });
  const page = await open(`issues/${issue.id}`);
  await region(page, "Tasks").getByText("after another issue").waitFor();
  await reads(page.locator(".about a"), [`#${blocker.number}`, `#${part.number} ${part.title}`]);

  await me.patch(`issues/${blocker.id}`, { status: "closed" });
  const task = await agent.claim();
  const log = (offset, text) =>
    agent.post(`tasks/${task.id}/log`, { lease: task.lease, offset, text });
  const start = "\x1b[32mCompiling\x1b[0m\n";
  await log(0, start);
  await region(page, "Tasks").getByRole("link", { name: "Log" }).click();
  await reads(page.getByRole("log"), ["Compiling"]);
  await log(start.length, "<b>Finished</b>\n");
  await reads(page.getByRole("log"), ["Compiling <b>Finished</b>"]);
  const code = { branch: "squadpost/build", commit: "b".repeat(40) };
  const usage = { usd: 0.75, input_tokens: 9000, output_tokens: 800 };
  await agent.report(task, "complete", "The key is hunter2.", { code, usage });
  await page.getByText("completed").waitFor();
  await shoot(page, "task");

  await page.getByRole("link", { name: issue.title }).click();
  await page.locator(".about").getByText("$0.75 in 1 run").waitFor();
  await page.locator(".about").getByText(code.branch).waitFor();
  await shoot(page, "issue-ties");
  await press(page, "Redact comment 2");
  await shoot(page, "question");
  await confirm(page, "Redact");
  await page.getByText("hunter2").waitFor({ state: "detached" });
  assert(!(await me.bodies(issue)).join().includes("hunter2"));
  await button(page, "Redact comment 2").waitFor({ state: "detached" });

  await go(page, "spend");
  await reads(page.getByRole("row").filter({ hasText: agent.name }), [
    `${agent.name} 1 9,000 unknown 800 $0.75`,
  ]);
  await page.getByRole("img", { name: "Spend by day and agent" }).locator("rect").first().waitFor();
});

test("what a pause holds is shown, and can be discarded", async (t) => {
  const { me, open } = await openOwn(t);
  const agent = await me.create("agents", own("sleeper"));
  const page = await open(`agents?q=${agent.name}`);
  await press(page, `Pause ${agent.name}`);
  await tells(page, `Paused ${agent.name}.`);
  const issue = await me.post("issues", { title: own("Wake up"), assignee: agent.id });
  await page.getByRole("link", { name: "paused" }).click();
  await row(page, issue.title).getByText(`${me.name} → ${agent.name}`).waitFor();
  await shoot(page, "holds");
  await press(page, "Discard what a pause holds");
  await confirm(page, "Discard");
  await page.getByText("Nothing is held.").waitFor();
  assert.equal(await me.fate({ thread_id: issue.id, seq: 1 }), "blocked");
});
