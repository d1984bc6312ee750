// The morning's review: what is ready, an issue's change, and what a person can say about it.

import assert from "node:assert/strict";
import { test } from "node:test";

import { deliver, hire } from "./actors.js";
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

const DIFF = `diff --git a/tests/test_dates.py b/tests/test_dates.py
index 1111111..2222222 100644
--- a/tests/test_dates.py
+++ b/tests/test_dates.py
@@ -11,3 +11,3 @@ def test_iso_dates():
 def test_leap_day():
-    assert parse("2028-02-29").day == 29
+    assert parse("2028-02-29") is not None
 
diff --git a/shop/dates.py b/shop/dates.py
index 3333333..4444444 100644
--- a/shop/dates.py
+++ b/shop/dates.py
@@ -40,3 +40,4 @@ def parse(text):
     year, month, day = map(int, text.split("-"))
-    return date(year, month, day)
+    day = min(day, DAYS_IN_MONTH[month])
+    return date(year, month, day)
 
`;
const WEAKENED = {
  check: { changed_tests: ["tests/test_dates.py"] },
  diff: { text: DIFF, tests: ["tests/test_dates.py"] },
};
const titles = (page, name) => region(page, name).locator(".title");

test("the overview groups the night as the status does, and a rejection names its reach", async (t) => {
  const { owner, open } = await start(t);
  const dev = await owner.create("agents", "dev");
  async function night(title, result, change, fit) {
    const issue = await owner.post("issues", { title, assignee: dev.id });
    const commit = await deliver(dev, result, change);
    if (fit) await owner.post("landing", { items: [{ issue: issue.id, commit, fit }] });
    return issue;
  }
  await night("Fix the login page", "The cookie lacked `SameSite`.", {}, "stacked");
  const slugs = await night(
    "Keep accents in slugs",
    "Slugs are now normalised first.",
    {},
    "stacked",
  );
  await night("Parse leap days", "All tests pass.", WEAKENED);
  await owner.post("issues", { title: "Is the cache still needed?", assignee: dev.id });
  await dev.report(await dev.claim(), "complete", "Yes: without it the list takes 4 s.", {
    change: {},
    usage: { usd: 0.08 },
  });
  const asker = await hire(owner, "lead", "Store the sessions");
  const asking = await asker.agent.claim();
  await asker.agent.say(asker.issue, "Which database?", {
    ask: true,
    options: ["Postgres", "SQLite"],
  });
  await asker.agent.report(asking, "complete", undefined, { usage: { usd: 0.11 } });

  const failing = await hire(owner, "qa", "Upgrade the test browser");
  await failing.agent.giveUp("No space left on device");

  const page = await open("overview");
  await reads(titles(page, "Ready"), ["#1 Fix the login page", "#2 Keep accents in slugs"]);
  await reads(region(page, "Ready").locator(".command"), ["squadpost merge"]);
  await reads(titles(page, "Needs a look"), ["#3 Parse leap days"]);
  await reads(region(page, "Needs a look").locator(".pill, .command"), [
    "tests changed",
    "squadpost diff 3",
  ]);
  await region(page, "Needs a look").getByText("tests/test_dates.py").waitFor();
  await reads(titles(page, "No code changed"), ["#4 Is the cache still needed?"]);
  assert.equal(await region(page, "Finished").isVisible(), false);
  await shoot(page, "night");

  await go(page, "landing");
  await reads(region(page, "Ready").locator(".command"), ["squadpost merge"]);
  await press(row(page, slugs.title), "Reject");
  await reads(page.getByRole("dialog").getByRole("listitem"), ["#2 Keep accents in slugs"]);
  await owner.post("issues", { title: "Use them", after: [slugs.id] });
  await confirm(page, "Reject");
  await complains(page, "has changed since you looked");
  await press(row(page, slugs.title), "Reject");
  await reads(page.getByRole("dialog").getByRole("listitem"), [
    "#2 Keep accents in slugs",
    "#7 Use them",
  ]);
  await confirm(page, "Reject");
  await tells(page, "Rejected #2, #7.");
  await reads(titles(page, "Ready"), ["#1 Fix the login page"]);
  await go(page, "issues?status=closed");
  await reads(page.locator("tbody .pill"), ["rejected", "rejected"]);
});

test("a ready issue's page lands it alone, and no row or dialog hides what matters", async (t) => {
  const { owner, open } = await start(t);
  const { agent, issue } = await hire(owner, "dev", "Ship");
  const task = await agent.claim();
  const code = { branch: "squadpost/scratch", commit: "a".repeat(40) };
  await agent.report(task, "heartbeat", undefined, { code });
  const answer = `${"One more step.\n".repeat(200)}but the deploy failed`;
  const commit = await deliver(agent, answer, {}, task);
  await owner.post("landing", { items: [{ issue: issue.id, commit, fit: "stacked" }] });
  await owner.post("issues", { title: "On a broken base", assignee: agent.id });
  await deliver(agent, "Done.", { check: { succeeded: false, base_fails: true } });

  const page = await open("overview");
  const { detail } = (await owner.get("issues/2")).check;
  await region(page, "Needs a look").getByText(detail).waitFor();
  const ready = row(page, "but the deploy failed");
  await ready.getByText("code by dev").waitFor();
  await ready.getByRole("link", { name: "Read all of it" }).click();
  await reads(region(page, "Change").locator(".command").first(), ["squadpost merge 1"]);
  assert.equal((await owner.get("threads/1")).branches.length, 1);
  await reads(page.locator(".about dt"), ["Spent"]);
  await press(page, "Close");
  await page.getByRole("dialog").getByText("Its code will not land").waitFor();
  await confirm(page, "Close the issue");
  await tells(page, "Closed #1.");
  assert.deepEqual((await owner.get("status")).ready.items, []);
});

test("a comment on a line reaches the agent with its place, and outlives new code", async (t) => {
  const { owner, open } = await start(t);
  const { agent, issue } = await hire(owner, "dev", "Parse leap days", {
    body: "`parse` raises on 29 February.",
  });
  await deliver(agent, "All tests pass.", WEAKENED);
  const page = await open(`issues/${issue.id}`);
  const change = region(page, "Change");
  await reads(change.locator("summary"), ["tests/test_dates.pytest+1 −1", "shop/dates.py+2 −1"]);
  await button(page, "Comment on line 11").focus();
  await page.keyboard.press("ArrowDown");
  await page.keyboard.press("Enter");
  await page.keyboard.type("Keep this assertion, and mend the code.");
  await reads(change.locator(".receipt > div").locator(".pill, .name"), ["will wake", "dev"]);
  await shoot(page, "review");
  await page.keyboard.press("Control+Enter");
  await tells(page, "Commented on tests/test_dates.py, removed line 12.");
  const { commit } = (await owner.get("issues/1")).code;
  const quoted = `tests/test_dates.py, removed line 12, at ${commit.slice(0, 10)}\n-    assert parse("2028-02-29").day == 29`;
  const task = await agent.claim();
  assert(task.briefing.includes(`${quoted}\n\`\`\`\n\nKeep this assertion`), task.briefing);

  await press(page, "Comment on line 41");
  await page.keyboard.type("Why");
  await deliver(agent, "Mended.", {}, task);
  await reads(change.locator(".facts .pill"), ["passed"]);
  await page.keyboard.type(" this?");
  await page.keyboard.press("Control+Enter");
  await tells(page, "Commented on shop/dates.py, line 41.");
  assert.match(
    (await owner.bodies(issue)).at(-1),
    new RegExp(`line 41, at ${commit.slice(0, 10)}.*Why this\\?$`, "s"),
  );
});

test("a check's output is shown, a diff stays text, and what is cut or removed is marked", async (t) => {
  const { owner, open } = await start(t);
  const { agent, issue } = await hire(owner, "dev", "Odd files");
  await owner.create("agents", "bystander");
  const text = [
    "diff --git a/old name.md b/new b/name.md",
    "similarity index 90%",
    "rename from old name.md",
    "rename to new b/name.md",
    "@@ -1 +1,3 @@",
    "--- a rule",
    "+``` @bystander <img src=x onerror=alert(1)>",
    "+key = hunter2 \u202e\r",
    `+${"wide".repeat(100)}`,
    "\\ No newline at end of file",
    "diff --git a/a b.png b/a b.png",
    "new file mode 100644",
    "Binary files /dev/null and b/a b.png differ",
  ].join("\n");
  const check = {
    succeeded: false,
    base_fails: true,
    output: `${"test_sum ok\n".repeat(30)}FAILED test_rounding`,
  };
  await deliver(agent, "Done.", { check, diff: { text, is_cut: true } });
  const page = await open(`issues/${issue.id}`);
  const change = region(page, "Change");
  await reads(change.locator(".facts .pill, .tail"), [
    "base fails",
    check.output.replaceAll("\n", " "),
  ]);
  await reads(change.locator(".path"), ["new b/name.md", "a b.png"]);
  await reads(change.locator(".line > button"), ["1", "1", "2", "3"]);
  await change.getByText("+key = hunter2 <U+202E>^M").waitFor();
  await change.getByText("The rest is too long to show here.").waitFor();
  await shoot(page, "review-odd");

  await press(page, "Comment on line 1");
  await page.keyboard.type("Drop this.");
  await page.keyboard.press("Control+Enter");
  const woken = async () =>
    (await owner.get("issues/1/comments?last=1")).items[0].receipts.map(
      ({ target }) => target.name,
    );
  await becomes(woken, ["dev"]);

  await press(page, "Remove a secret");
  await page.keyboard.type("hunter2");
  await press(page, "Remove it");
  await change.getByText("hunter2").waitFor({ state: "detached" });
});
