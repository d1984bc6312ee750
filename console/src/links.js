// Links that name the issue or the conversation to which they lead.

import { h } from "./dom.js";
import { me } from "./session.js";
import { name, names } from "./widgets.js";

/**
 * @param {{id: string, number?: number | null, title?: string | null}} issue
 * @param {number} [seq] A comment to go to.
 */
export function issueLink({ id, number, title }, seq) {
  return h(
    "a",
    { class: "title", href: `#/issues/${id}${place(seq)}` },
    h("span", { class: "muted" }, `#${number} `),
    h("bdi", {}, title),
  );
}

/**
 * @param {{thread_id: string, issue_number?: number | null, issue_title?: string | null}} item
 * @param {import("./dom.js").Child} label For a thread that is no issue.
 * @param {number} [seq]
 */
export function threadLink(
  { thread_id: id, issue_number: number, issue_title: title },
  label,
  seq,
) {
  if (number != null) return issueLink({ id, number, title }, seq);
  return h("a", { class: "title", href: `#/threads/${id}${place(seq)}` }, label);
}

/**
 * For below a text whose middle has been left out.
 * @param {string} thread
 * @param {boolean} isIssue
 * @param {number} [seq]
 */
export function restLink(thread, isIssue, seq) {
  const href = `#/${isIssue ? "issues" : "threads"}/${thread}${place(seq)}`;
  return h(
    "p",
    { class: "warning" },
    "Its middle is left out. ",
    h("a", { href }, "Read all of it"),
  );
}

/** @param {Wire.Participants} participants */
export function conversationName({ between, squad }) {
  if (between.length === 0) return ["The channel of ", squad && name(squad)];
  const others = between.filter(({ id }) => id !== me().id);
  return [
    others.length < between.length && "You and ",
    names(others, " and "),
    squad && [", in ", name(squad)],
  ];
}

/** @param {number | undefined} seq */
function place(seq) {
  return seq ? `?c=${seq}` : "";
}
