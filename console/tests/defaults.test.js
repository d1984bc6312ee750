// Enter changes nothing unasked, an exact name comes first, and a button reaches what the page shows.

import assert from "node:assert/strict";
import { test } from "node:test";

import { team } from "./actors.js";
import { changesBy, complains, confirm, press, reads, settles, start, tells } from "./harness.js";

test("Assign opens on the assignee, and only Unassign lifts the gate", async (t) => {
  const { owner, open } = await start(t);
  const { issue } = await team(owner);
  const page = await open(`issues/${issue.id}`);
  const [changes, field] = [changesBy(page), page.getByLabel("Assignee")];
  await press(page, "Assign");
  assert.equal(await field.inputValue(), "web");
  await page.keyboard.press("Enter");
  await field.waitFor({ state: "hidden" });
  await press(page, "Assign");
  await field.fill("");
  await page.keyboard.press("Enter");
  await complains(page, "Name an assignee");
  await settles(page);
  assert.deepEqual(changes, []);

  await press(page, "Unassign");
  await page.getByRole("dialog").getByText("The roster of web").waitFor();
  await confirm(page, "Unassign");
  await tells(page, "#1 is assigned to nobody.");
});

test("the name that was typed in full is the one that Enter takes", async (t) => {
  const { owner, open } = await start(t);
  const { issue } = await team(owner);
  const page = await open(`issues/${issue.id}`);
  const area = page.getByRole("textbox", { name: "Comment" });
  await area.pressSequentially("@web");
  await reads(page.getByRole("listbox").getByRole("option"), ["web squad", "web-dev agent"]);
  await page.keyboard.press("Enter");
  assert.equal(await area.inputValue(), "@web ");

  for (const name of ["Ada", "Ada Lovelace"]) await owner.create("humans", name);
  await area.pressSequentially("@Ada");
  await reads(page.getByRole("listbox").locator(".name"), ["Ada", "Ada Lovelace"]);
  await page.keyboard.type("\n\n");
  assert.equal(await area.inputValue(), "@web @Ada \n");
});

test("in a squad's view the pause is the squad's, and a filtered list has none", async (t) => {
  const { owner, open } = await start(t);
  const { web } = await team(owner);
  const page = await open(`agents?squad=${web.id}`);
  const pauses = page.locator(".page-head button");
  await reads(pauses, ["Pause the squad web"]);
  await press(page, "Pause the squad web");
  await tells(page, "Paused the squad web.");
  const paused = async (path) => (await owner.get(path)).paused;
  assert.deepEqual([await paused("squads/web"), await paused("settings")], [true, false]);
  await page.getByLabel("Filter agents").fill("lead");
  await reads(pauses, []);
});
