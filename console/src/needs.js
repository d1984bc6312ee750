// The rows of what waits for a human, each with the buttons that deal with it.

import { action, form } from "./actions.js";
import { ApiError, call, get } from "./api.js";
import { budgetTools } from "./budget.js";
import { h } from "./dom.js";
import { Draft } from "./drafts.js";
import { conversationName, restLink, threadLink } from "./links.js";
import { markdown } from "./markdown.js";
import { retryButton } from "./task-rows.js";
import { entry, facts, names, person, pill, sentence, tail, time } from "./widgets.js";
import { count } from "./words.js";

/**
 * @import { Child, Children } from "./dom.js"
 * @typedef {{facts: Children, body?: Child, tools?: Child}} Parts
 */

/** @type {Record<string, (item: Wire.Attention) => Parts>} */
const KINDS = { question, loop, budget, failed };

/** @param {Wire.Attention} item */
export function keyOfNeed({ kind, thread_id, comment_id, task_id, budget, detail }) {
  return [kind, thread_id, comment_id ?? task_id ?? budget ?? detail].join();
}

/**
 * The bodies that must be parsed before `items` are drawn.
 * @param {Wire.Attention[]} items
 */
export function questionsOf(items) {
  return items.filter(({ kind }) => kind === "question").map(({ detail }) => detail);
}

/**
 * @param {Wire.Attention} item
 * @param {string} [here] The thread whose page this is, and which needs no link.
 */
export function need(item, here) {
  const { kind, thread_id, conversation } = item;
  const parts = (KINDS[kind] ?? stuck)(item);
  const title = thread_id
    ? thread_id !== here &&
      threadLink({ ...item, thread_id }, conversation && conversationName(conversation))
    : h("a", { class: "title", href: "#/services" }, "Services");
  const mark = pill(kind === "failed" ? "failed" : "held", kind);
  return entry([title, facts(mark, ...parts.facts)], parts.tools, parts.body);
}

/**
 * What a sentence calls the item's thread.
 * @param {Wire.Attention} item
 */
function where({ issue_number }) {
  return issue_number == null ? "the conversation" : `#${issue_number}`;
}

/**
 * @param {Wire.Attention} item
 * @returns {Parts}
 */
function question(item) {
  const { thread_id, issue_id, comment_id, from, options, detail, seq, truncated } = item;
  const draft = new Draft(`answer to ${comment_id}`, { body: "" });
  /** @type {HTMLTextAreaElement} */
  const area = h("textarea", {
    rows: 1,
    dir: "auto",
    required: true,
    "aria-label": "Your answer",
    placeholder: options.length > 0 ? "Or answer in your own words" : "Your answer",
    oninput: () => draft.save({ body: area.value }),
  });
  area.value = draft.fields.body;

  async function answer(/** @type {string} */ body) {
    // To the service, a second answer is one more comment, and would wake the asker again.
    /** @type {Wire.ThreadSummary} */
    const { attention } = await get(`threads/${thread_id}`);
    if (!attention.some((open) => open.comment_id === comment_id)) {
      throw new ApiError(
        409,
        `That question in ${where(item)} is no longer open, so nothing was sent. The thread has what happened.`,
      );
    }
    if (issue_id) await draft.send(`issues/${issue_id}/comments`, { body, reply_to: comment_id });
    else await draft.send("messages", { body, to: from?.id, reply_to: comment_id });
    area.value = "";
    return `Answered ${from?.name} in ${where(item)}.`;
  }

  const offered = options.map((option) =>
    action(option, () => answer(option), { class: "wraps", dir: "auto" }),
  );
  return {
    facts: [from && [person(from), " asks"]],
    body: [
      markdown(detail),
      truncated && thread_id && seq && restLink(thread_id, Boolean(issue_id), seq),
      h("div", { class: "tools" }, offered),
      form({ class: "answer" }, "Answer", () => answer(area.value), [area]),
    ],
  };
}

/**
 * @param {Wire.Attention} item
 * @returns {Parts}
 */
function loop(item) {
  const held = item.held_loop;
  const wakes = held ? count(held.wakes, "wake") : "wakes";
  // With `through`, the service touches only what is shown here, and refuses if that has gone.
  async function release(/** @type {boolean} */ discard) {
    const body = { discard, through: held?.through };
    /** @type {Wire.Released} */
    const { released, discarded } = await call("POST", `threads/${item.thread_id}/release`, {
      body,
    });
    return `${discard ? "Discarded" : "Released"} ${count(released + discarded, "wake")} in ${where(item)}.`;
  }
  const question = {
    title: `Discard ${wakes} in ${where(item)}?`,
    detail: "The comments stay, but they will never wake anybody.",
    yes: "Discard",
  };
  return {
    facts: [[`The loop guard holds ${wakes}`, held && [" between ", names(held.between)]]],
    tools: [
      action("Release", () => release(false), { class: "primary" }),
      action("Discard", () => release(true), {}, question),
    ],
  };
}

/**
 * @param {Wire.Attention} item
 * @returns {Parts}
 */
function budget({ budget, used_budget, detail }) {
  if (!budget || !used_budget) return { facts: [sentence(detail)] };
  const { buttons, editor } = budgetTools(budget, used_budget);
  return { facts: [`${used_budget.standing}, so its work waits.`], tools: buttons, body: editor };
}

/**
 * @param {Wire.Attention} item
 * @returns {Parts}
 */
function failed({ from, task_id, error }) {
  return {
    facts: [from && [person(from), " ended without an answer"]],
    body: error && tail(error),
    tools: task_id &&
      from && [h("a", { href: `#/tasks/${task_id}` }, "Log"), retryButton(task_id, from)],
  };
}

/**
 * Also a kind that is newer than this page: the service's words say what to do.
 * @param {Wire.Attention} item
 * @returns {Parts}
 */
function stuck({ from, since, detail }) {
  // What follows the first line is a program's own output.
  const [words = "", ...output] = detail.split("\n");
  return {
    facts: [from && person(from), since && time(since)],
    body: [h("p", {}, sentence(words)), output.length > 0 && tail(output.join("\n"))],
  };
}
