// Dealing with a budget that holds work.

import { action, form, opener } from "./actions.js";
import { ApiError, all, call } from "./api.js";
import { h } from "./dom.js";
import { me } from "./session.js";
import { name } from "./widgets.js";
import * as words from "./words.js";

const LIMITS = /** @type {const} */ ([
  ["runs", "Runs"],
  ["tokens", "Tokens"],
  ["usd", "Dollars"],
]);
/** As many as a discard can name. */
const MOST_LISTED = 200;

/**
 * A row is drawn anew as its figures move, and a form that is open goes over to the new one.
 * @type {Map<string, ReturnType<typeof raising>>}
 */
const editors = new Map();

/**
 * @param {string} budget Its name, as a release takes it.
 * @param {Wire.UsedBudget} used
 */
export function budgetTools(budget, used) {
  const { limits, standing } = used;
  const allow = () =>
    release({ budget, saw: { limits } }).then(() => `Allowed as much again for ${budget}.`);
  const again = {
    title: `Allow ${words.budget(limits)} more?`,
    detail: `${standing}. It will count anew from here, and the work will go on.`,
    yes: "Allow",
  };
  const editor = (me().admin || used.scope === "issue") && editorOf(budget, used);
  const buttons = [
    editor && opener("Raise", editor, { class: "primary" }),
    action("Allow as much again", allow, {}, again),
    discardButton(budget, used),
  ];
  return { buttons, editor };
}

/** @param {{budget: string, discard?: true, raise_to?: object, saw: Partial<Wire.SeenHold>}} body */
function release(body) {
  return call("POST", "budgets/release", { body });
}

/**
 * @param {string} budget
 * @param {Wire.UsedBudget} used
 */
function discardButton(budget, { limits, standing }) {
  /** @type {Wire.Task[]} */
  let held = [];
  async function question() {
    held = await all("tasks", { budget, messages: true }, MOST_LISTED);
    const others = held.length === MOST_LISTED ? " So will any others that are no newer." : "";
    return {
      title: `Cancel the ${words.count(held.length, "task")} that this budget holds?`,
      detail: `${standing}. These will be cancelled, with the work that follows from them.${others}`,
      list: held.map(({ agent, issue_number, issue_title }) => [
        issue_number == null ? "A conversation" : [`#${issue_number} `, h("bdi", {}, issue_title)],
        ": ",
        name(agent),
      ]),
      yes: "Discard",
    };
  }
  async function discard() {
    await release({ budget, discard: true, saw: { limits, tasks: held.map(({ id }) => id) } });
    return `Cancelled the work that ${budget} held.`;
  }
  return action("Discard", discard, {}, question);
}

/**
 * @param {string} budget
 * @param {Wire.UsedBudget} used
 */
function editorOf(budget, used) {
  const last = editors.get(budget);
  const editor = last?.node.isConnected && !last.node.hidden ? last : raising(budget, used);
  editors.set(budget, editor);
  editor.shown = used.limits;
  return editor.node;
}

/**
 * @param {string} budget
 * @param {Wire.UsedBudget} used
 * @returns {{node: HTMLFormElement, shown: Wire.Budget}} `shown` has the limits in its row.
 */
function raising(budget, { scope, limits }) {
  const fields = LIMITS.filter(([unit]) => limits[unit] != null).map(([unit, label]) => {
    const step = unit === "usd" ? "any" : 1;
    const value = limits[unit];
    const input = h("input", {
      type: "number",
      required: true,
      min: 0,
      step,
      value,
      "data-key": unit,
    });
    return { unit, label, input };
  });
  let isTold = false;
  async function raise() {
    const raise_to = Object.fromEntries(
      fields.map(({ unit, input }) => [unit, input.valueAsNumber]),
    );
    const saw = { limits: isTold ? editor.shown : limits };
    await release({ budget, raise_to, saw }).catch((error) => {
      isTold ||= error instanceof ApiError && error.code === "changed";
      throw error;
    });
    node.hidden = true;
    return `Raised the budget to ${words.budget(raise_to)}.`;
  }
  const inputs = fields.map(({ label, input }) => h("label", {}, label, input));
  const reach =
    scope === "chain" && h("span", { class: "hint" }, "This sets the budget of every chain.");
  const node = form({ class: "limits", hidden: true }, "Set the budget", raise, inputs, [reach]);
  const editor = { node, shown: limits };
  return editor;
}
