// A task as a row: where it stands, why, and what can be done about it.

import { action } from "./actions.js";
import { ApiError, call } from "./api.js";
import { h } from "./dom.js";
import { threadLink } from "./links.js";
import { entry, facts, names, person, pill, sentence, stopwatch, tail, time } from "./widgets.js";
import * as words from "./words.js";

/** @param {Wire.Task} task */
export function keyOfTask({ id }) {
  return id;
}

/**
 * @param {Wire.Task} task
 * @param {"issue" | "task"} [page] The page of its own that it is on, and so does not link to.
 */
export function taskRow(task, page) {
  const { id, agent, state, cause, reason, outcome, attempt, error } = task;
  const parties = ["A conversation of ", names([...task.delegators, agent], " and ")];
  const head = [
    page !== "issue" && threadLink(task, parties),
    facts(
      cause ? pill("held", words.cause(cause.code)) : pill(state),
      person(agent),
      reason && words.reason(reason),
      outcome && words.outcome(outcome),
      attempt > 1 && words.count(attempt, "attempt"),
      timing(task),
      task.usage?.usd != null && words.cost(task.usage),
    ),
  ];
  const tools = [
    page !== "task" && task.started_at && h("a", { href: `#/tasks/${id}` }, "Log"),
    (state === "failed" || state === "cancelled") && retryButton(id, agent),
    (state === "queued" || state === "running") && cancelButton(task),
  ];
  const body = [
    cause &&
      h(
        "p",
        { class: "why" },
        sentence(cause.detail),
        cause.until && [" Next: ", time(cause.until)],
      ),
    error && state !== "done" && tail(error),
  ];
  return entry(head, tools, body);
}

/**
 * Only a task that is running has a clock that runs.
 * @param {Wire.Task} task
 */
function timing({ state, attempt, created_at, started_at, ended_at }) {
  if (ended_at) {
    const span = started_at && words.duration(Date.parse(ended_at) - Date.parse(started_at));
    return ["ended ", time(ended_at), span && `, after ${span}`];
  }
  if (state !== "running" || !started_at) return ["asked ", time(created_at)];
  return attempt > 1 ? ["first started ", time(started_at)] : ["for ", stopwatch(started_at)];
}

/**
 * @param {string} id
 * @param {Wire.Named} agent
 */
export function retryButton(id, agent) {
  async function retry() {
    /** @type {Wire.Task} */
    const { state } = await call("POST", `tasks/${id}/retry`);
    return `The task of ${agent.name} is ${state} again.`;
  }
  return action("Retry", retry);
}

/** @param {Wire.Task} task */
function cancelButton({ id, agent, issue_number }) {
  const which = `the task of ${agent.name}${issue_number == null ? "" : ` in #${issue_number}`}`;
  async function cancel() {
    /** @type {Wire.Task} */
    const { state, reason } = await call("POST", `tasks/${id}/cancel`);
    if (reason === "cancelled") return `Cancelled ${which}.`;
    const ending =
      state === "done" ? "finished" : state === "failed" ? "failed" : "been called off";
    throw new ApiError(409, `It had already ${ending}, so nothing was cancelled.`);
  }
  const question = {
    title: `Cancel ${which}?`,
    detail:
      "A run that is under way is stopped, and whoever asked is told that no answer will come.",
    yes: "Cancel the task",
  };
  return action("Cancel", cancel, {}, question);
}
