// The page of one issue.

import { all, get } from "./api.js";
import { composer } from "./composer.js";
import { dispatchPicture } from "./dispatch.js";
import { Region, h } from "./dom.js";
import { editing, reassignment, secretRemoval } from "./issue-forms.js";
import { heading } from "./issue-head.js";
import { issueLink } from "./links.js";
import { review } from "./review.js";
import { keyOfTask, taskRow } from "./task-rows.js";
import { threadNeeds } from "./thread-needs.js";
import { Thread } from "./thread.js";
import { branch, listCard, person, section, standing } from "./widgets.js";
import * as words from "./words.js";

/** How many of the newest tasks are read. */
const MOST_TASKS = 20;
const SUB_ISSUES_IN_VIEW = 8;

/**
 * @param {import("./main.js").Visit} visit
 * @returns {import("./main.js").Page}
 */
export function page(visit) {
  const { id } = visit;
  const writer = composer({
    draft: `comment on ${id}`,
    path: `issues/${id}/comments`,
    request: ({ body, note, interrupt, answers, place }) => ({
      body: place ? `${place.quotation}\n\n${body}` : body,
      note,
      interrupt,
      reply_to: answers?.id,
    }),
    onIssue: true,
  });
  const thread = new Thread(visit, writer.replyTo);
  const change = review(writer.pointAt);
  const picture = dispatchPicture((seq) => thread.reveal(seq));
  const [needs, tasks, assigner, editor] = [
    threadNeeds(id),
    taskList(id),
    reassignment(),
    editing(),
  ];
  const forms = {
    Edit: editor.node,
    Assign: assigner.node,
    "Remove a secret": secretRemoval(id, change.expire),
  };
  const [head, about] = [new Region(), new Region(h("dl", { class: "card about" }))];
  const body = h(
    "div",
    { hidden: true },
    Object.values(forms),
    about.node,
    needs.node,
    tasks.open,
    change.node,
    section("Dispatch", h("div", { class: "card" }, picture.node, tasks.ended)),
    section("Thread", thread.node, writer.node),
  );

  async function load() {
    /** @type {Wire.Issue} */
    const issue = await get(`issues/${id}`);
    /** @type {[Wire.Task[], Wire.ThreadSummary, Wire.UsageTotal, void, void]} */
    const [newest, summary, usage] = await Promise.all([
      all("tasks", { issue: id, newest_first: true }, MOST_TASKS),
      needs.load(),
      get("usage", { issue: id }),
      thread.load(),
      change.load(issue),
    ]);
    const failed = issue.failed_tasks ?? [];
    const shown = await withOlder(newest, [...(summary.open_tasks ?? []), ...failed]);
    if (!body.isConnected) return;
    document.title = `#${issue.number} ${issue.title} · Squadpost`;
    writer.keepInPlace(() => {
      body.hidden = false;
      head.show(issue, () => heading(issue, forms));
      assigner.show(issue);
      editor.show(issue);
      const { children, after, budget } = issue;
      // The issue's own branch is shown with its change, and stands for those of its agents.
      const branches = issue.code ? [] : summary.branches;
      about.show([children, after, budget, branches, usage], () =>
        relations(issue, branches, usage),
      );
      needs.show(summary);
      change.show(issue);
      tasks.show(shown, failed, summary.attention);
      picture.show(thread.comments, shown.toReversed());
      thread.draw();
    });
    await writer.foresee();
  }

  return { title: "Issue", content: [head.node, body], load, everyMs: 2000 };
}

/**
 * @param {Wire.Task[]} newest
 * @param {string[]} wanted The tasks that are shown however old they are.
 * @returns {Promise<Wire.Task[]>}
 */
async function withOlder(newest, wanted) {
  const missing = wanted.filter((id) => newest.every((task) => task.id !== id));
  return [...newest, ...(await Promise.all(missing.map((id) => get(`tasks/${id}`))))];
}

/**
 * Tasks that are open or whose failure stands are in view, and the others folded away.
 * @param {string} id
 */
function taskList(id) {
  const list = (/** @type {Node | null} */ foot) =>
    listCard(keyOfTask, (task) => taskRow(task, "issue"), null, foot);
  const current = list(null);
  const past = list(
    h("p", { class: "more" }, h("a", { href: `#/tasks?issue=${id}` }, "All of its tasks")),
  );
  const open = section("Tasks", current.node);
  const ended = h(
    "details",
    { class: "tasks" },
    h("summary", {}, "Tasks that have ended"),
    past.node,
  );
  return {
    open,
    ended,
    /**
     * @param {Wire.Task[]} tasks
     * @param {string[]} failed
     * @param {Wire.Attention[]} needs These have a row already.
     */
    show(tasks, failed, needs) {
      const matters = (/** @type {Wire.Task} */ { id, ended_at }) =>
        !ended_at || (failed.includes(id) && !needs.some(({ task_id }) => task_id === id));
      const [shown, folded] = [tasks.filter(matters), tasks.filter((task) => !matters(task))];
      [open.hidden, ended.hidden] = [
        shown.length === 0,
        folded.length === 0 && tasks.length < MOST_TASKS,
      ];
      current.show(shown);
      past.show(folded);
    },
  };
}

/**
 * @param {Wire.Issue} issue
 * @param {Wire.Branch[]} branches
 * @param {Wire.UsageTotal} usage
 */
function relations({ id, children = [], after = [], after_numbers = [], budget }, branches, usage) {
  const term = (/** @type {string} */ label, /** @type {import("./dom.js").Children} */ lines) =>
    lines.length > 0 && [
      h("dt", {}, label),
      h(
        "dd",
        {},
        lines.map((line) => h("p", {}, line)),
      ),
    ];
  const subIssues = children
    .slice(0, SUB_ISSUES_IN_VIEW)
    .map((child) => [issueLink(child), " ", standing(child)]);
  const rest = h("a", { href: `#/issues?parent=${id}&status=any` }, "All of its sub-issues");
  const blockers = after.map((blocker, i) => [
    i > 0 && ", ",
    h("a", { href: `#/issues/${blocker}` }, `#${after_numbers[i]}`),
  ]);
  return [
    term("Comes after", after.length > 0 ? [blockers] : []),
    term("Sub-issues", children.length > SUB_ISSUES_IN_VIEW ? [...subIssues, rest] : subIssues),
    term(
      "Branches",
      branches.map(({ agent, code }) => [branch(code), " ", person(agent)]),
    ),
    term("Spent", usage.runs > 0 ? [words.spent(usage)] : []),
    term("Budget", budget ? [words.budget(budget)] : []),
  ];
}
