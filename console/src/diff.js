// An issue's change, file by file, with a button on each line.

import { h } from "./dom.js";
import { filesOf, placeOf } from "./patch.js";
import { pill } from "./widgets.js";

/**
 * @import { File, Line, Place } from "./patch.js"
 * @typedef {(place: Place, row: HTMLElement) => void} OnPick
 */

/** Files start folded once so many lines are above them. */
const LINES_IN_VIEW = 300;
/** @type {Record<string, string>} */
const KINDS = { "+": "added", "-": "removed", " ": "kept" };

/**
 * @param {Wire.Diff} diff
 * @param {string} commit
 * @param {OnPick} onPick
 */
export function diffView({ text, tests = [] }, commit, onPick) {
  let above = 0;
  return filesOf(text).map((file) => {
    const open = above < LINES_IN_VIEW;
    above += file.lines.length;
    const first = file.lines.find(({ number }) => number);
    const rows = file.lines.map((line) =>
      row(line, line === first, (node) => onPick(placeOf(commit, file.path, line), node)),
    );
    return h(
      "details",
      { class: "file", open },
      summary(file, tests.includes(file.path)),
      h("div", { class: "lines", onkeydown: step }, rows),
    );
  });
}

/**
 * @param {File} file
 * @param {boolean} isTest
 */
function summary({ path, notes, lines }, isTest) {
  const counted = (/** @type {string} */ sign) =>
    lines.filter(({ text }) => text[0] === sign).length;
  return h(
    "summary",
    {},
    h("bdi", { class: "path" }, path),
    isTest && pill("held", "test"),
    lines.length > 0 && size(counted("+"), counted("-")),
    notes.map((note) => h("bdi", {}, note)),
  );
}

/**
 * @param {number} added
 * @param {number} removed
 */
export function size(added, removed) {
  return h("span", { class: "size" }, h("ins", {}, `+${added}`), " ", h("del", {}, `−${removed}`));
}

/**
 * @param {Line} line
 * @param {boolean} isFirst Tab stops once in a file, and the arrows go on from there.
 * @param {(row: HTMLElement) => void} pick
 */
function row({ text, number }, isFirst, pick) {
  const kind = KINDS[text.charAt(0)] ?? "remark";
  const label = `Comment on ${kind === "removed" ? "removed " : ""}line ${number}`;
  const attributes = { "aria-label": label, title: label, tabindex: isFirst ? 0 : -1 };
  /** @type {HTMLElement} */
  const node = h(
    "div",
    { class: `line ${kind}` },
    number ? h("button", { ...attributes, onclick: () => pick(node) }, number) : h("span"),
    h("code", {}, text),
  );
  return node;
}

/** @param {KeyboardEvent & {currentTarget: HTMLElement}} event */
function step(event) {
  const buttons = [...event.currentTarget.querySelectorAll(".line > button")];
  const [at, by] = [
    buttons.findIndex((it) => it === event.target),
    { ArrowDown: 1, ArrowUp: -1 }[event.key],
  ];
  const next = at >= 0 && by && buttons[at + by];
  if (!(next instanceof HTMLElement)) return;
  event.preventDefault();
  next.focus();
}
