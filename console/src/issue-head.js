// The top of an issue's page: what it is, and what can be done with it.

import { action, opener } from "./actions.js";
import { call } from "./api.js";
import { h } from "./dom.js";
import { facts, name, names, pageHead, person, pill, progress, time } from "./widgets.js";

/**
 * @param {Wire.Issue} issue
 * @param {Record<string, HTMLElement>} forms By the labels of their buttons.
 */
export function heading(issue, forms) {
  const { id, number, assignee, gate, guests, parent, priority } = issue;
  const openers = Object.entries(forms).map(([label, form]) => opener(label, form));
  const tools = h("div", { class: "tools" }, openers, statusButton(issue));
  return [
    pageHead(h("bdi", {}, issue.title), tools),
    facts(
      `#${number}`,
      pill(issue.status),
      progress(issue),
      `Priority P${priority}`,
      assignee ? ["Assigned to ", person(assignee)] : "Not assigned",
      gate && ["Gated by the roster of ", name(gate)],
      guests.length > 0 && ["Guests ", names(guests)],
      ["Opened by ", name(issue.creator), " ", time(issue.created_at)],
      parent && h("a", { href: `#/issues/${parent}` }, `Part of #${issue.parent_number}`),
      h("a", { href: `#/grid?issue=${id}` }, "Who may wake whom here"),
    ),
  ];
}

/** @param {Wire.Issue} issue */
function statusButton({ id, number, status, code, landing }) {
  const set = (/** @type {string} */ wanted, /** @type {string} */ done) => async () => {
    await call("PATCH", `issues/${id}`, { body: { status: wanted, saw: { status } } });
    return `${done} #${number}.`;
  };
  const attributes = { "data-key": "status" };
  if (status === "closed") return action("Reopen", set("open", "Reopened"), attributes);
  return action("Close", set("closed", "Closed"), attributes, {
    title: `Close #${number}?`,
    detail: [
      "Its open tasks are cancelled and its questions dropped. Reopening it does not bring them back.",
      code && landing !== "merged" ? "Its code will not land while it is closed." : [],
      "Issues that come after it no longer wait for it.",
    ]
      .flat()
      .join(" "),
    yes: "Close the issue",
  });
}
