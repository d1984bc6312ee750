// Whatever needs a person can be found, and goes when it is dealt with.

import assert from "node:assert/strict";
import { test } from "node:test";

import { hire, loop, team } from "./actors.js";
import { becomes, button, go, press, reads, region, row, shoot, start } from "./harness.js";

test("a hold is at the top of its thread however old it is, and leads to its comment", async (t) => {
  const { owner, open } = await start(t);
  await owner.patch("settings", { loop_pair_turns: 1 });
  const { issue, held } = await loop(owner, "a");
  const chatty = await owner.create("agents", "chatty");
  for (let n = 0; n < 110; n++) await chatty.say(issue, `Note ${n}`, { note: true });
  const page = await open("holds");
  await page.getByRole("link", { name: issue.title }).click();
  await page.locator(".comment:focus").getByText("held", { exact: true }).waitFor();
  await region(page, "Needs you").getByText("holds 1 wake between ping-a, pong-a").waitFor();
  await press(page, "Release");
  await region(page, "Needs you").waitFor({ state: "hidden" });
  await becomes(() => owner.fate(held), "delivered");
});

test("a failure shows the end of its error, despite a comment, until the work is done", async (t) => {
  const { owner, open } = await start(t);
  const { agent, issue } = await hire(owner, "data-dev", "Backfill events");
  const helper = await owner.create("agents", "helper");
  const error = `${"    at a frame\n".repeat(80)}Error: the disk is full`;
  for (let n = 1; n < 3; n++) await agent.report(await agent.claim(), "fail", error);
  const last = await agent.claim();
  await owner.say(issue, "How is it going?");
  await agent.report(last, "fail", error);

  const page = await open("overview");
  const failure = row(region(page, "Failed"), issue.title);
  const endIsInView = (pre) => {
    const range = document.createRange();
    range.setStart(pre.lastChild, pre.lastChild.length - 4);
    range.setEnd(pre.lastChild, pre.lastChild.length);
    const [end, box] = [range, pre].map((each) => each.getBoundingClientRect());
    return [
      range.toString(),
      end.top >= box.top && end.bottom <= box.bottom,
      pre.scrollHeight > box.height,
    ];
  };
  await becomes(() => failure.locator("pre").evaluate(endIsInView), ["full", true, true]);

  await owner.patch(`issues/${issue.id}`, { assignee: helper.id });
  await helper.report(await helper.claim(), "complete", "Done.");
  await failure.waitFor({ state: "detached" });
});

test("a list that is cut short leads to the rest, and so does old mail", async (t) => {
  const { owner, open } = await start(t);
  const asker = await owner.create("agents", "asker");
  for (let n = 1; n <= 28; n++) {
    const issue = await owner.post("issues", { title: `Job ${n}`, assignee: asker.id });
    await asker.say(issue, `Question ${n}?`, { ask: true });
  }
  await becomes(async () => (await owner.get("inbox")).items.length, 28);
  const page = await open("overview");
  async function hasPages(within, sizes) {
    const seen = new Set();
    for (const [i, size] of sizes.entries()) {
      if (i > 0) await button(within, "Next").click();
      await within.getByText(`Page ${i + 1}`).waitFor();
      await becomes(() => row(within).count(), size);
      for (const text of await row(within).locator("a bdi").allInnerTexts()) seen.add(text);
    }
    assert.equal(seen.size, 28);
  }
  await region(page, "Needs you").getByRole("link", { name: "All that needs you" }).click();
  await hasPages(page, [25, 3]);
  await go(page, "overview");
  await page.getByRole("link", { name: "All waiting tasks" }).click();
  await hasPages(page, [25, 3]);
  await go(page, "messages");
  await hasPages(region(page, "Your inbox"), [20, 8]);
});

test("rows name their issue or their parties, and a relative link keeps its address", async (t) => {
  const { owner, open } = await start(t);
  const { lead, dev, issue } = await team(owner);
  await owner.patch("settings", { loop_pair_turns: 1 });
  await lead.post("messages", { to: "web-dev", body: "ping" });
  await dev.post("messages", { to: "lead", body: "pong" });
  await lead.say(issue, "@owner see [the fix](src/login.rs)");
  const page = await open("overview");
  await region(page, "Needs you")
    .getByRole("link", { name: /^(lead and web-dev|web-dev and lead), in web$/ })
    .waitFor();
  await reads(region(page, "Waiting").locator(".title"), [
    "#1 Fix the login page",
    "A conversation of lead and web-dev",
  ]);
  await shoot(page, "overview-waiting");
  await region(page, "Needs you").getByRole("link").click();
  await page.getByText("can only read it").waitFor();

  await go(page, "messages");
  await row(page, "see the fix (src/login.rs)")
    .getByRole("link", { name: "#1 Fix the login page" })
    .waitFor();
});

test("a long question and a long answer keep their ends, and lead to the rest", async (t) => {
  const { owner, open } = await start(t);
  const filler = "One more consideration.\n".repeat(150);
  const asker = await hire(owner, "asker", "Migrate");
  const question = `${filler}The middle.\n${filler}This drops the tables. Go ahead?`;
  await asker.agent.say(asker.issue, question, { ask: true, options: ["Yes", "No"] });
  const { agent } = await hire(owner, "worker", "Ship");
  await agent.report(await agent.claim(), "complete", `${filler}but the deploy failed`);
  const page = await open("overview");
  const isWhole = (node) => node.scrollHeight <= node.clientHeight + 1;
  for (const [title, end] of [
    ["Ship", /\[…\].*but the deploy failed$/s],
    ["Migrate", /\[…\].*This drops the tables. Go ahead\?$/s],
  ]) {
    const text = row(page, "Read all of it").filter({ hasText: title }).locator(".markdown");
    assert.match(await text.innerText(), end);
    assert(await text.evaluate(isWhole));
  }
  await region(page, "Needs you").getByRole("link", { name: "Read all of it" }).click();
  const whole = page.locator(".comment").filter({ hasText: "The middle." });
  await press(whole, "Show all of it");
  await button(whole, "Show all of it").waitFor({ state: "hidden" });
  assert(await whole.locator(".markdown").evaluate(isWhole));
});

test("an open task is listed and drawn however many have come and gone since", async (t) => {
  const { owner, open } = await start(t);
  const { agent, issue } = await hire(owner, "slow", "Long haul");
  await agent.claim();
  await owner.create("agents", "absent");
  await owner.say(issue, "@absent hello");
  const quick = await owner.create("agents", "quick");
  for (let n = 0; n < 21; n++) {
    await owner.say(issue, "@quick again");
    await quick.report(await quick.claim(), "complete", "Done.");
  }
  const page = await open(`issues/${issue.id}`);
  await becomes(
    async () => (await region(page, "Tasks").locator(".person").allInnerTexts()).sort(),
    ["absent", "slow"],
  );
  await page.locator(".caption").getByText("running").waitFor();
});

test("a mention in the inbox leads to its comment, and a long thread can be shown whole", async (t) => {
  const { owner, open } = await start(t);
  const { agent, issue } = await hire(owner, "chatty", "Talk");
  await agent.say(issue, "@owner look here");
  for (let n = 0; n < 70; n++) await agent.say(issue, `Note ${n}`, { note: true });
  const page = await open("messages");
  await row(page, "look here").getByRole("link").click();
  await page.locator(".comment:focus").getByText("look here").waitFor();
  await press(page, "Show all");
  await becomes(() => page.locator(".seq:visible").count(), 72);
});

test("the newest conversation, an exact name and an issue's number come first", async (t) => {
  const { owner, open } = await start(t);
  for (let n = 10; n < 65; n++) {
    await owner.create("agents", `a${n}-dev`);
    await owner.post("messages", { to: `a${n}-dev`, body: "Hello" });
  }
  await owner.create("agents", "dev");
  await owner.post("messages", { to: "dev", body: "Hello" });
  const page = await open("messages");
  const conversations = region(page, "Conversations").locator(".title");
  await reads(conversations.first(), ["You and dev"]);
  await press(page, "Show 6 older");
  await reads(conversations.last(), ["You and a10-dev"]);

  await go(page, "agents?q=dev");
  await reads(page.locator("tbody .person").first(), ["dev"]);

  for (const title of ["Old", "After #1"]) await owner.post("issues", { title });
  await owner.patch("issues/1", { status: "closed" });
  await go(page, "issues");
  await page.getByLabel("Words in the title").fill("#1");
  await reads(page.locator("a.title"), ["#1 Old"]);
  await page.getByLabel("Words in the title").fill("#9");
  await page.locator(".empty").getByText("no issue").waitFor();
});

test("the service's bare address leads to the console, and one in a comment to its end", async (t) => {
  const { url, owner, open } = await start(t);
  const addresses = ["https://a.example/Rust_(language)", "https://a.example/p/__init__.py"];
  await owner.post("issues", { title: "Links", body: `(${addresses[0]})，${addresses[1]}然后` });
  const page = await open("issues/1");
  const links = () => page.locator(".markdown a").evaluateAll((all) => all.map((a) => a.href));
  await becomes(links, addresses);
  await page.goto(url);
  await page.getByRole("heading", { name: "Overview" }).waitFor();
});
