// The page of one task: its runs, and the log of one of them as it is written.

import { all, get } from "./api.js";
import { Region, h } from "./dom.js";
import { keyOfTask, taskRow } from "./task-rows.js";
import {
  branch,
  facts,
  listCard,
  pageHead,
  pill,
  section,
  stopwatch,
  tail,
  time,
} from "./widgets.js";
import * as words from "./words.js";

/** A terminal's codes for colour and the cursor, which a page would show as litter. */
// eslint-disable-next-line no-control-regex
const TERMINAL_CODES = /\x1b\[[0-9;?]*[A-Za-z]/g;
/** How long a secret that has been removed from a log can stay on a page that is open. */
const REREAD_MS = 30_000;

/**
 * @param {import("./main.js").Visit} visit
 * @returns {import("./main.js").Page}
 */
export function page({ id, query, ask }) {
  const summary = listCard(keyOfTask, (task) => taskRow(task, "task"), null);
  const [choices, about] = [new Region(h("div", { class: "tools choices-of-run" })), new Region()];
  const log = new Log(id);
  const runsPart = section(
    "Runs",
    choices.node,
    h("div", { class: "card run-card" }, about.node, h("h3", {}, "Log"), log.node),
  );
  runsPart.hidden = true;

  async function load() {
    /** @type {[Wire.Task, Wire.Run[]]} */
    const [task, runs] = await Promise.all([get(`tasks/${id}`), all(`tasks/${id}/runs`)]);
    summary.show([task]);
    const run = runs.find(({ number }) => String(number) === query.get("run")) ?? runs.at(-1);
    runsPart.hidden = !run;
    if (!run) return;
    const choice = (/** @type {Wire.Run} */ { number }) => {
      // Choosing the newest is to follow the task, into its next run too.
      const onclick = () => ask({ run: number === runs.at(-1)?.number ? "" : String(number) });
      return h(
        "button",
        { "aria-pressed": String(number === run.number), onclick },
        `Run ${number}`,
      );
    };
    choices.show([runs.length, run.number], () => runs.length > 1 && runs.map(choice));
    about.show(run, () => describe(run));
    await log.follow(run.number);
  }

  const content = [pageHead("Task"), h("div", { class: "below" }, summary.node), runsPart];
  return { title: "Task", content, load, everyMs: 2000 };
}

/** @param {Wire.Run} run */
function describe({ ending, started_at, ended_at, usage, code, last_words, error }) {
  const tokens = (usage.input_tokens ?? 0) + (usage.output_tokens ?? 0);
  const fold = (/** @type {string} */ label, /** @type {string} */ text) =>
    h("details", { open: true }, h("summary", {}, label), tail(text));
  const state = { completed: "done", lost: "failed" }[ending] ?? ending;
  return [
    facts(
      pill(state, ending.replaceAll("_", " ")),
      ["started ", time(started_at)],
      ended_at
        ? `ran for ${words.duration(Date.parse(ended_at) - Date.parse(started_at))}`
        : ending === "running" && ["for ", stopwatch(started_at)],
      tokens > 0 && words.count(tokens, "token"),
      usage.usd != null && `${usage.estimated ? "~" : ""}${words.dollars(usage.usd)}`,
      code && branch(code),
    ),
    error && fold("Error", error),
    last_words && fold("Last words", last_words),
  ];
}

/** Follows a run's log, and stays at its end unless it is scrolled away. */
class Log {
  node = h("pre", { class: "log tail", tabindex: 0, role: "log", "aria-label": "Log" });
  #path;
  #run = 0;
  #rereadAt = 0;
  /** @type {string | undefined} */
  #cursor;

  /** @param {string} task */
  constructor(task) {
    this.#path = `tasks/${task}/log`;
  }

  /** @param {number} run */
  async follow(run) {
    const isAfresh = run !== this.#run || Date.now() > this.#rereadAt;
    let [cursor, text, isGone] = [isAfresh ? undefined : this.#cursor, "", false];
    for (let more = true; more;) {
      /** @type {Wire.LogPart} */
      const part = await get(this.#path, { run, cursor });
      if (part.missing > 0) text += `\n[${words.count(part.missing, "byte")} not kept]\n`;
      text += part.text;
      [cursor, more, isGone] = [part.next, part.more, part.expired];
    }
    text = isGone ? "" : text.replace(TERMINAL_CODES, "");
    [this.#run, this.#cursor] = [run, cursor];
    if (isAfresh) this.#rereadAt = Date.now() + REREAD_MS;
    if (!isAfresh && !isGone) this.node.append(...(text ? [text] : []));
    else if (this.node.textContent !== text) this.node.textContent = text;
    this.node.dataset.otherwise = isGone
      ? "This run's log is no longer kept."
      : "Nothing has been logged.";
  }
}
