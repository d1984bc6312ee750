// The forms at the top of an issue's page: assigning it, editing it, and removing a secret.

import { action, form } from "./actions.js";
import { ApiError, call } from "./api.js";
import { partyField } from "./directory.js";
import { Region, h } from "./dom.js";
import { me } from "./session.js";
import { select } from "./widgets.js";
import { PRIORITIES, count } from "./words.js";

/** @typedef {{node: HTMLFormElement, show: (issue: Wire.Issue) => void}} IssueForm */

/** The issue as a form's user knows it: as it was when they opened the form, or were refused. */
class Seen {
  /** @type {Wire.Issue | undefined} */
  issue;
  #isTold = false;

  /**
   * @param {Wire.Issue} issue
   * @param {HTMLElement} form
   */
  follow(issue, form) {
    if (form.hidden || this.#isTold) [this.issue, this.#isTold] = [issue, false];
  }

  /**
   * The service refuses it if one of those fields has changed since.
   * @param {Partial<Wire.IssuePatch>} changes
   * @returns {Promise<Wire.Issue>}
   */
  patch(changes) {
    const { id, title, body, priority, assignee } = this.issue ?? {};
    const known = Object.entries({ title, body, priority, assignee: assignee?.id ?? null });
    const saw = Object.fromEntries(known.filter(([field]) => field in changes));
    return call("PATCH", `issues/${id}`, { body: { ...changes, saw } }).catch((error) => {
      this.#isTold = error instanceof ApiError && error.code === "changed";
      throw error;
    });
  }
}

/** @param {HTMLFormElement} node */
function close(node) {
  node.hidden = true;
  node.reset();
}

/**
 * The field starts with the present assignee, so that Enter alone changes nothing.
 * @returns {IssueForm}
 */
export function reassignment() {
  const { input, choices } = partyField("assignees", {
    placeholder: "An agent, a human or a squad",
  });
  const [seen, removal] = [new Seen(), new Region()];

  /** @param {string | null} assignee */
  async function change(assignee) {
    const issue = await seen.patch({ assignee });
    close(node);
    return `#${issue.number} is assigned to ${issue.assignee?.name ?? "nobody"}.`;
  }

  async function assign() {
    const wanted = input.value.trim();
    if (wanted === input.defaultValue) return close(node);
    if (wanted === "") throw new ApiError(422, "Name an assignee. To have none, press Unassign.");
    return change(wanted);
  }

  /** @param {Wire.Issue} issue */
  function show(issue) {
    seen.follow(issue, node);
    const { number, assignee, gate } = seen.issue ?? issue;
    // Setting it moves the caret, even if it is the same.
    if (input.defaultValue !== (assignee?.name ?? "")) input.defaultValue = assignee?.name ?? "";
    const question = {
      title: `Take #${number} from ${assignee?.name}?`,
      detail: `The task that the assignment caused is cancelled.${gate ? ` The roster of ${gate.name} may then no longer limit who is woken.` : ""}`,
      yes: "Unassign",
    };
    removal.show(question, () => assignee && action("Unassign", () => change(null), {}, question));
  }

  const node = form(
    { class: "card stack", hidden: true },
    "Reassign",
    assign,
    [h("label", {}, "Assignee", input), choices],
    [
      removal.node,
      h("span", { class: "hint" }, "The task that the old assignment caused is cancelled."),
    ],
  );
  return { node, show };
}

/**
 * It sends only the fields that were changed in it.
 * @returns {IssueForm}
 */
export function editing() {
  const seen = new Seen();
  const title = h("input", { required: true, dir: "auto" });
  const body = h("textarea", { rows: 6, dir: "auto" });
  const priority = select("Priority", PRIORITIES, null);
  const bodyField = h("label", {}, "Body", body);
  const typed = () => ({ title: title.value, body: body.value, priority: Number(priority.value) });
  /** @type {Record<string, unknown>} */
  let start = {};

  async function save() {
    const changes = Object.entries(typed()).filter(([field, value]) => value !== start[field]);
    const issue = changes.length > 0 && (await seen.patch(Object.fromEntries(changes)));
    node.hidden = true;
    if (!issue) return;
    show(issue);
    return `Saved #${issue.number}.`;
  }

  /** @param {Wire.Issue} issue */
  function show(issue) {
    seen.follow(issue, node);
    if (!node.hidden) return;
    [title.value, body.value] = [issue.title, issue.body ?? ""];
    priority.value = String(issue.priority);
    bodyField.hidden = !me().admin && issue.creator.id !== me().id;
    start = typed();
  }

  const node = form(
    { class: "card stack", hidden: true, "aria-label": "Edit the issue" },
    "Save",
    save,
    [
      h("label", {}, "Title", title),
      bodyField,
      h("label", { class: "short" }, "Priority", priority),
    ],
    [h("span", { class: "hint" }, "No agent is woken. To have an agent act on it, comment.")],
  );
  return { node, show };
}

/**
 * What is typed here is kept in no draft, and shown to no spelling service.
 * @param {string} id
 * @param {() => void} onRemoved
 */
export function secretRemoval(id, onRemoved) {
  const text = h("textarea", { rows: 2, required: true, spellcheck: "false", autocomplete: "off" });
  async function remove() {
    const body = { text: text.value.trim() };
    /** @type {Wire.Redacted} */
    const { places } = await call("POST", `threads/${id}/redact`, { body });
    if (places === 0) throw new ApiError(404, "Nothing here holds that text. Copy it exactly.");
    close(node);
    onRemoved();
    return `Removed it from ${count(places, "place")}. Replace the secret too: an agent may have read it.`;
  }
  const reach =
    "It leaves the titles, comments, messages, logs and diffs of this issue and its sub-issues, for good. Commits keep it.";
  const node = form(
    { class: "card stack", hidden: true },
    "Remove it",
    remove,
    [h("label", {}, "The text to remove", text)],
    [h("span", { class: "hint" }, reach)],
  );
  return node;
}
