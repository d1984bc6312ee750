// The first page: what needs you, what is ready, what failed, finished, runs and waits, and what it cost.

import { get } from "./api.js";
import { candidateRow, keyOfCandidate, mergeHint } from "./candidates.js";
import { Region, h } from "./dom.js";
import { issueLink, restLink } from "./links.js";
import { markdown, parse } from "./markdown.js";
import { keyOfNeed, need, questionsOf } from "./needs.js";
import { keyOfTask, taskRow } from "./task-rows.js";
import {
  branch,
  entry,
  facts,
  listCard,
  pageHead,
  person,
  pill,
  section,
  select,
  time,
} from "./widgets.js";
import * as words from "./words.js";

/** @import { Child } from "./dom.js" */

const HOUR_MS = 3_600_000;
const SPANS = { 12: "Last 12 hours", 24: "Last 24 hours", 72: "Last 3 days", 168: "Last 7 days" };

/**
 * @param {import("./main.js").Visit} visit
 * @returns {import("./main.js").Page}
 */
export function page({ query, ask }) {
  const asked = query.get("hours") ?? "";
  const span = select(
    "Finished and spent in the",
    SPANS,
    Object.hasOwn(SPANS, asked) ? asked : "24",
  );
  span.addEventListener("change", () => ask({ hours: span.value }));
  const figures = new Region(h("div", { class: "figures" }));
  const held = new Region(h("p", { class: "banner inset" }));
  const needs = part(
    "Needs you",
    keyOfNeed,
    need,
    { attention: "All that needs you" },
    "Nothing waits for you.",
  );
  const failed = part("Failed", keyOfTask, taskRow, {
    attention: "All that needs you",
    "issues?progress=failed": "All failed issues",
  });
  const ready = part("Ready", keyOfCandidate, candidateRow, { landing: "All that is ready" });
  ready.card.prepend(mergeHint());
  const doubtful = part("Needs a look", keyOfCandidate, candidateRow, {
    landing: "All that needs a look",
  });
  const unchanged = part("No code changed", ({ issue }) => issue.id, finishedRow, {});
  const finished = part("Finished", ({ issue }) => issue.id, finishedRow, {
    "issues?progress=finished&status=any": "All finished issues",
  });
  const running = part("Running", keyOfTask, taskRow, {
    "tasks?state=running": "All running tasks",
  });
  const waiting = part("Waiting", keyOfTask, taskRow, {
    "tasks?state=queued": "All waiting tasks",
  });

  async function load() {
    // From a full hour, so that one poll's answer can be the same as the last.
    const since = new Date((Math.floor(Date.now() / HOUR_MS) - Number(span.value)) * HOUR_MS);
    /** @type {Wire.Overview} */
    const status = await get("status", { since: since.toISOString() });
    const answers = [
      ...status.finished.items.flatMap(({ answer }) => answer?.text ?? []),
      ...status.ready.items.flatMap(({ answer }) => answer ?? []),
    ];
    await parse([...questionsOf(status.needs_you.items), ...answers]);
    figures.show(status, () => summary(status));
    const paused = status.paused_wakes;
    held.show(
      paused,
      () =>
        paused > 0 && [
          `A pause holds ${words.count(paused, "wake")}.`,
          h("a", { href: "#/holds" }, "See which"),
        ],
    );
    needs.show(status.needs_you);
    // These wait for somebody too, and so "nothing" would mislead.
    needs.node.hidden =
      status.needs_you.items.length === 0 &&
      !status.needs_you.more &&
      [status.failed, status.ready, status.needs_a_look].some(({ items }) => items.length > 0);
    failed.show(status.failed);
    ready.show(status.ready);
    doubtful.show(status.needs_a_look);
    const { items, more } = status.finished;
    unchanged.show({
      items: items.filter(({ group }) => group === "no_code_changed"),
      more: false,
    });
    finished.show({ items: items.filter(({ group }) => !group), more });
    running.show(status.running);
    waiting.show(status.waiting);
  }

  const parts = [needs, failed, ready, doubtful, unchanged, finished, running, waiting].map(
    ({ node }) => node,
  );
  const content = [pageHead("Overview", span), figures.node, held.node, parts];
  return { title: "Overview", content, load, everyMs: 5000 };
}

/**
 * The first of a list. With no words for being empty, it is then left out.
 * @template T
 * @param {string} title
 * @param {(item: T) => string} keyOf
 * @param {(item: T) => Child} draw
 * @param {Record<string, string>} rest The pages that have the others, and their names.
 * @param {string} [otherwise]
 */
function part(title, keyOf, draw, rest, otherwise) {
  const links = Object.entries(rest).map(([place, label]) => h("a", { href: `#/${place}` }, label));
  const foot = h("p", { class: "more pager" }, links);
  const list = listCard(keyOf, draw, otherwise, foot);
  const node = section(title, list.node);
  node.hidden = true;
  return {
    node,
    card: list.node,
    show(/** @type {{items: T[], more: boolean}} */ { items, more }) {
      node.hidden = items.length === 0 && !more && !otherwise;
      foot.hidden = !more;
      list.show(items);
    },
  };
}

/** @param {Wire.Overview} status */
function summary(status) {
  const { needs_you, failed, ready, needs_a_look, finished, running, waiting } = status;
  const { usage, usage_since } = status;
  /**
   * @param {string} label
   * @param {string} state
   * @param {{items: unknown[], more: boolean}} list
   */
  const counted = (label, state, { items, more }) =>
    figure(`${items.length}${more ? "+" : ""}`, label, items.length > 0 ? state : "none");
  const start = new Date(usage_since).toLocaleString("en", { weekday: "short", hour: "numeric" });
  const spent = usage.usd == null ? words.count(usage.runs, "run") : words.cost(usage);
  return [
    counted("need you", "needs_you", needs_you),
    counted("failed", "failed", failed),
    ready.items.length + needs_a_look.items.length > 0
      ? [counted("ready", "ready", ready), counted("need a look", "needs_you", needs_a_look)]
      : counted("finished", "finished", finished),
    counted("running", "running", running),
    counted("waiting", "", waiting),
    figure(spent, h("a", { href: "#/spend" }, `since ${start}`), ""),
  ];
}

/**
 * @param {string} value
 * @param {Child} label
 * @param {string} state
 */
function figure(value, label, state) {
  return h("p", { class: "card", "data-state": state }, h("b", {}, value), label);
}

/** @param {Wire.Overview["finished"]["items"][number]} finished */
function finishedRow({ issue, sub_issues, answer, code }) {
  const head = [
    issueLink(issue, answer?.seq),
    facts(
      issue.landing && pill(issue.landing),
      answer && person(answer.from),
      issue.finished_at && time(issue.finished_at),
      sub_issues > 0 && `with ${words.count(sub_issues, "sub-issue")}`,
      words.spent(issue.usage),
      code && !issue.landing && branch(code),
    ),
  ];
  return entry(
    head,
    null,
    answer && [markdown(answer.text), answer.truncated && restLink(issue.id, true, answer.seq)],
  );
}
