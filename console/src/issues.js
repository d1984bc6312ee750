// The page that finds issues, and opens new ones.

import { form, opener } from "./actions.js";
import { ApiError, get } from "./api.js";
import { partyField } from "./directory.js";
import { Region, h } from "./dom.js";
import { Draft } from "./drafts.js";
import { issueLink } from "./links.js";
import { Pager } from "./paging.js";
import { empty, pageHead, person, select, sentence, standing, table, time } from "./widgets.js";
import { spent } from "./words.js";

const PROGRESS = {
  "": "Any progress",
  needs_you: "Needs you",
  working: "Working",
  queued: "Queued",
  waiting: "Waiting",
  failed: "Failed",
  finished: "Finished",
  idle: "Idle",
};
const TYPING_MS = 200;

/**
 * @param {import("./main.js").Visit} visit
 * @returns {import("./main.js").Page}
 */
export function page(visit) {
  const { query } = visit;
  const [results, pager, writer] = [new Region(), new Pager(visit), newIssue()];

  async function load() {
    const keys = ["q", "assignee", "progress", "parent"];
    const filter = Object.fromEntries(keys.map((key) => [key, query.get(key)]));
    const status = query.get("status") ?? "open";
    const filtered = Object.values(filter).some(Boolean) || status === "closed";
    const [, number] = filter.q?.match(/^#(\d{1,15})$/) ?? [];
    pager.node.hidden = Boolean(number);
    try {
      const asked = { ...filter, status: status === "any" ? null : status, usage: true, limit: 50 };
      /** @type {Wire.Issue[]} */
      const found = number ? [await numbered(number)] : await pager.read("issues", asked);
      results.show([found, filtered], () => (found.length > 0 ? rows(found) : nothing(filtered)));
    } catch (error) {
      // A name that is half typed is no fault, and the answer says which names are close.
      if (!(error instanceof ApiError && [404, 422].includes(error.status))) throw error;
      results.show(error.message, () => empty(sentence(error.message)));
    }
  }

  const title = query.has("parent") ? "Sub-issues" : "Issues";
  const content = [
    pageHead(title, opener("New issue", writer, { class: "primary" })),
    writer,
    filters(query, (changes) => visit.ask({ ...changes, ...pager.rewound })),
    h("div", { class: "card" }, results.node, pager.node),
  ];
  return { title, content, load, everyMs: 5000 };
}

/**
 * @param {string} number
 * @returns {Promise<Wire.Issue>}
 */
async function numbered(number) {
  /** @type {Wire.Issue} */
  const issue = await get(`issues/${number}`);
  return { ...issue, usage: await get("usage", { issue: number }) };
}

/**
 * @param {URLSearchParams} query
 * @param {import("./main.js").Visit["ask"]} ask
 */
function filters(query, ask) {
  const words = h("input", {
    type: "search",
    value: query.get("q"),
    placeholder: "Words in the title, or #7",
    "aria-label": "Words in the title",
  });
  const assignee = partyField("assignees", {
    type: "search",
    value: query.get("assignee"),
    placeholder: "Any assignee",
    "aria-label": "Filter by assignee",
  });
  const statuses = { "": "Open", closed: "Closed", any: "Open or closed" };
  const status = select("Status", statuses, query.get("status"));
  const stage = select("Progress", PROGRESS, query.get("progress"));
  const apply = () =>
    ask({
      q: words.value.trim(),
      assignee: assignee.input.value.trim(),
      status: status.value,
      progress: stage.value,
    });
  let timer = 0;
  const oninput = () => {
    clearTimeout(timer);
    timer = setTimeout(apply, TYPING_MS);
  };
  return h(
    "div",
    { class: "filters", role: "search", oninput },
    words,
    assignee.input,
    assignee.choices,
    status,
    stage,
  );
}

/** @param {Wire.Issue[]} issues */
function rows(issues) {
  return table(
    ["Issue", "Progress", "Assignee", "Spent", "Updated"],
    issues.map((issue) => [
      issueLink(issue),
      standing(issue),
      issue.assignee && person(issue.assignee),
      spent(issue.usage) || null,
      time(issue.updated_at),
    ]),
  );
}

/** @param {boolean} filtered */
function nothing(filtered) {
  if (filtered) return empty("No issue matches.");
  const command = h("code", {}, "squadpost issue create");
  return empty("No open issues. Open one here, or with ", command, ".");
}

function newIssue() {
  const draft = new Draft("new issue", { title: "", body: "", assignee: "" });
  const { fields } = draft;
  const title = h("input", { required: true, dir: "auto", value: fields.title });
  const body = h("textarea", { rows: 4, dir: "auto" });
  body.value = fields.body;
  const assignee = partyField("new-assignees", {
    placeholder: "An agent, a human or a squad",
    value: fields.assignee,
  });
  const oninput = () =>
    draft.save({ title: title.value, body: body.value, assignee: assignee.input.value });
  async function open() {
    const request = { ...draft.fields, assignee: draft.fields.assignee.trim() || undefined };
    /** @type {Wire.Issue} */
    const issue = await draft.send("issues", request);
    if (title.isConnected) location.hash = `#/issues/${issue.id}`;
    return `Opened #${issue.number}.`;
  }
  const hidden = !Object.values(fields).some(Boolean);
  return form(
    { class: "card stack", hidden, "aria-label": "New issue", oninput },
    "Open the issue",
    open,
    [
      h("label", {}, "Title", title),
      h("label", {}, "Body", body),
      h("label", {}, "Assignee", assignee.input),
      assignee.choices,
    ],
  );
}
