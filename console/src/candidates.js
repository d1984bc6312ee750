// Finished code that has yet to land: its verdict, its command, and rejecting it.

import { action } from "./actions.js";
import { call } from "./api.js";
import { size } from "./diff.js";
import { h } from "./dom.js";
import { issueLink, restLink } from "./links.js";
import { markdown } from "./markdown.js";
import { command, entry, facts, person, pill, sentence } from "./widgets.js";
import * as words from "./words.js";

/** @param {Wire.Candidate} candidate */
export function keyOfCandidate({ issue }) {
  return issue.id;
}

/** For the top of a list of those that are ready, which may not have them all. */
export function mergeHint() {
  return h(
    "p",
    { class: "list-head" },
    "To land all that is ready, run:",
    command("squadpost merge"),
  );
}

/**
 * One that is ready has its answer, and any other what keeps it from being so.
 * @param {Wire.Candidate} candidate
 */
export function candidateRow(candidate) {
  const { issue, group, detail, author, answer } = candidate;
  const [{ check }, isReady] = [issue, group === "ready"];
  const head = [
    issueLink(issue),
    facts(
      issue.landing === "clashes" && pill("clashes"),
      ...evidence(issue),
      // The answer below may be its leader's.
      author && ["code by ", person(author)],
      words.spent(issue.usage),
    ),
  ];
  const body = [
    isReady && answer && [markdown(answer), answer.includes(" […] ") && restLink(issue.id, true)],
    check && check.verdict !== "passed" && check.verdict !== "unchecked" && finding(check),
    detail !== "" && h("p", { class: isReady && "why" }, sentence(detail)),
  ];
  return entry(head, [!isReady && command(candidate.command), rejectButton(issue)], body);
}

/**
 * The verdict, and the size of what it is on.
 * @param {Pick<Wire.Review, "code" | "check">} judged
 */
export function evidence({ code, check }) {
  return [
    check && pill(check.verdict, check.verdict.replaceAll("_", " ")),
    code && [words.count(code.files, "file"), " ", size(code.insertions, code.deletions)],
  ];
}

/** @param {Wire.Check} check */
export function finding({ detail }) {
  return h("p", {}, detail.charAt(0).toUpperCase(), detail.slice(1), ".");
}

/**
 * The service refuses it if the issue has other code by then, or more depends on it.
 * @param {Pick<Wire.Issue, "id" | "number" | "code">} issue
 */
export function rejectButton({ id, number, code }) {
  /** @type {number[]} */
  let only = [];
  /** @returns {Promise<Wire.Rejected>} */
  const send = (/** @type {object} */ terms) =>
    call("POST", `issues/${id}/reject`, { body: { commit: code?.commit, ...terms } });
  async function question() {
    const { items } = await send({ dry_run: true });
    only = items.map((item) => item.number);
    const others = items.length > 1 ? ", and what depends on it" : "";
    return {
      title: `Reject #${number}${others}?`,
      detail: "What is listed here is closed, and its code will not land. Its branch stays.",
      list: items.map((item) => [`#${item.number} `, h("bdi", {}, item.title)]),
      yes: "Reject",
    };
  }
  async function reject() {
    const { items } = await send({ only });
    return `Rejected ${items.map((item) => `#${item.number}`).join(", ")}.`;
  }
  return action("Reject", reject, {}, question);
}
