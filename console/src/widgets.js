// The small things that every page shows.

import { Region, Rows, h } from "./dom.js";
import * as words from "./words.js";

/** @import { Child, Children } from "./dom.js" */

const HUES = 8;

setInterval(() => {
  for (const node of document.querySelectorAll("[data-ago], [data-since]")) {
    const [then, since] = [node.getAttribute("data-ago"), node.getAttribute("data-since")];
    const text = then ? words.ago(then) : words.elapsed(since ?? "");
    if (node.textContent !== text) node.textContent = text;
  }
}, 1000);

/**
 * Isolated, so that a name that runs right to left cannot reorder the words around it.
 * @param {Wire.Named} party
 */
export function name(party) {
  return h("bdi", { class: "name" }, party.name);
}

/** @param {Wire.Named} party */
export function person(party) {
  const hue = [...party.name].reduce((sum, c) => (sum * 31 + c.charCodeAt(0)) % 1009, 0) % HUES;
  const initial = party.name.match(/[\p{L}\p{N}]/u)?.[0] ?? "?";
  const avatar = h("span", {
    class: `avatar hue-${hue}`,
    "aria-hidden": "true",
    "data-initial": initial,
  });
  return h("span", { class: "person" }, avatar, name(party));
}

/**
 * @param {string} state A status or a state, which picks the colour.
 * @param {Child} [label]
 */
export function pill(state, label = state) {
  return h("span", { class: "pill", "data-state": state }, label);
}

/** @param {{progress?: string}} issue */
export function progress({ progress = "" }) {
  return pill(progress, progress.replaceAll("_", " "));
}

/**
 * Where an issue stands, in one word.
 * @param {{status: string, progress?: string, landing?: string | null}} issue
 */
export function standing(issue) {
  if (issue.landing) return pill(issue.landing);
  return issue.status === "closed" ? pill("closed") : progress(issue);
}

/**
 * A command line, which one click selects.
 * @param {string} line
 */
export function command(line) {
  return h("code", { class: "command" }, line);
}

/** @param {string} instant */
export function time(instant) {
  const title = new Date(instant).toLocaleString();
  return h("time", { datetime: instant, title, "data-ago": instant }, words.ago(instant));
}

/** @param {string} instant */
export function stopwatch(instant) {
  return h("span", { "data-since": instant }, words.elapsed(instant));
}

/**
 * One of the service's sentences, with its commands and settings set as code.
 * @param {string} detail
 */
export function sentence(detail) {
  return detail
    .split(/`([a-z-][\w ./:-]*)`/)
    .map((part, i) => (i % 2 ? h("code", {}, part) : part));
}

/** @param {Children} children */
export function empty(...children) {
  return h("p", { class: "empty" }, children);
}

/**
 * @param {Child} title
 * @param {Children} tools
 */
export function pageHead(title, ...tools) {
  return h("div", { class: "page-head" }, h("h1", {}, title), tools);
}

/**
 * @param {string} title
 * @param {Children} children
 */
export function section(title, ...children) {
  return h("section", { "aria-label": title }, h("h2", {}, title), children);
}

/**
 * On a narrow screen each row becomes a card, whose cells name their columns.
 * @param {string[]} columns
 * @param {Children[]} rows
 */
export function table(columns, rows) {
  const cells = (/** @type {Children} */ row) =>
    row.map((cell, i) => h("td", { "data-label": i > 0 && columns[i] }, cell));
  return h(
    "table",
    { class: "rows" },
    h(
      "thead",
      {},
      h(
        "tr",
        {},
        columns.map((column) => h("th", { scope: "col" }, column)),
      ),
    ),
    h(
      "tbody",
      {},
      rows.map((row) => h("tr", {}, cells(row))),
    ),
  );
}

/**
 * @param {string} label
 * @param {Record<string, string>} choices The words for each value.
 * @param {string | null} chosen
 */
export function select(label, choices, chosen) {
  const options = Object.entries(choices).map(([value, text]) =>
    h("option", { value, selected: value === chosen }, text),
  );
  return h("select", { "aria-label": label }, options);
}

/**
 * Parts of one line of facts, each of which wraps as a whole.
 * @param {Children} parts
 */
export function facts(...parts) {
  const wrap = (/** @type {Child} */ part) => (part instanceof Node ? part : h("span", {}, part));
  return h("p", { class: "facts" }, parts.filter(Boolean).map(wrap));
}

/**
 * Text that is read from its end, such as an error. It starts scrolled there.
 * @param {string} text
 */
export function tail(text) {
  return h("pre", { class: "tail", tabindex: 0 }, text.trimEnd());
}

/**
 * Shows the start of a text that is too high, with a button for the rest.
 * @param {HTMLElement} text
 */
export function clamped(text) {
  const onclick = () => text.classList.remove("clamped");
  const more = h("button", { class: "rest", hidden: true, onclick }, "Show all of it");
  text.classList.add("clamped");
  new ResizeObserver(() => (more.hidden = text.scrollHeight <= text.clientHeight + 1)).observe(
    text,
  );
  return [text, more];
}

/** @param {Wire.Named[]} parties */
export function names(parties, joint = ", ") {
  return parties.map((party, i) => [i > 0 && joint, name(party)]);
}

/**
 * A row of a list.
 * @param {Child} head What it is.
 * @param {Child} [tools] What can be done, beside that.
 * @param {Child} [body] The rest, below both.
 */
export function entry(head, tools, body) {
  return [
    h("div", {}, head),
    h("div", { class: "tools" }, tools),
    h("div", { class: "entry-body" }, body),
  ];
}

/** @param {Wire.Code} code */
export function branch({ branch, commit }) {
  return h("code", { title: `At ${commit}` }, branch);
}

/**
 * A card of rows, which says so when it has none.
 * @template T
 * @param {(item: T) => string} keyOf
 * @param {(item: T) => Child} draw
 * @param {Child} otherwise
 * @param {Child} [foot]
 */
export function listCard(keyOf, draw, otherwise, foot) {
  const [rows, none] = [new Rows(keyOf, draw), new Region()];
  return {
    node: h("div", { class: "card list" }, rows.node, none.node, foot),
    show(/** @type {T[]} */ items) {
      rows.show(items);
      none.show(items.length > 0, () => items.length === 0 && otherwise && empty(otherwise));
    },
  };
}
