// Reading what `git diff` prints, and quoting a line of it.

/**
 * @typedef {object} Line
 * @property {string} text With its sign in front.
 * @property {number} [number] In the new file or, if it was removed, in the old.
 *
 * @typedef {{path: string, notes: string[], lines: Line[]}} File
 * @typedef {{label: string, quotation: string}} Place
 */

const FILE_START = "diff --git ";
const QUOTED_CHARS = 1000;
/** What would be invisible, or would reorder the code around it. */
const HIDDEN = /(?!\t)[\p{Cc}\p{Bidi_Control}\p{Zl}\p{Zp}]/gu;

/** @param {string} text */
export function filesOf(text) {
  /** @type {File[]} */
  const files = [];
  let [before, after] = [0, 0];
  for (const line of text.split("\n").filter(Boolean).map(spelledOut)) {
    const file = files.at(-1);
    const hunk = line.match(/^@@ -(\d+)\S* \+(\d+)/);
    if (line.startsWith(FILE_START)) {
      files.push({ path: pathOf(line.slice(FILE_START.length)), notes: [], lines: [] });
    } else if (hunk) {
      [before, after] = [Number(hunk[1]), Number(hunk[2])];
      file?.lines.push({ text: line });
    } else if (file?.lines.length) {
      const numbers = { "-": before, "+": after, " ": after };
      file.lines.push({ text: line, number: numbers[/** @type {"+"} */ (line[0])] });
      if (/^[- ]/.test(line)) before += 1;
      if (/^[+ ]/.test(line)) after += 1;
    } else if (file && line.startsWith("rename to ")) {
      file.path = line.slice("rename to ".length);
    } else if (!/^(index|similarity|---|\+\+\+) /.test(line)) {
      file?.notes.push(line.replace(/ mode 100644$/, ""));
    }
  }
  return files;
}

/**
 * Where a comment belongs. The fence keeps the code from being read as a mention or an order.
 * @param {string} commit
 * @param {string} path
 * @param {Line} line
 * @returns {Place}
 */
export function placeOf(commit, path, { text, number }) {
  const label = `${path}, ${text.startsWith("-") ? "removed " : ""}line ${number}`;
  const chars = [...text];
  const code = chars.length > QUOTED_CHARS ? `${chars.slice(0, QUOTED_CHARS).join("")} […]` : text;
  const quoted = `${label}, at ${commit.slice(0, 10)}\n${code}`;
  const longest = Math.max(2, ...quoted.split(/[^`]+/).map((run) => run.length));
  const fence = "`".repeat(longest + 1);
  return { label, quotation: `${fence}\n${quoted}\n${fence}` };
}

/** @param {string} line */
function spelledOut(line) {
  const code = (/** @type {string} */ c) => c.charCodeAt(0).toString(16).toUpperCase();
  return line.replace(HIDDEN, (c) => (c === "\r" ? "^M" : `<U+${code(c).padStart(4, "0")}>`));
}

/** @param {string} both `a/PATH b/PATH`, whose halves are as long unless it was renamed. */
function pathOf(both) {
  return both.slice((both.length + 1) / 2).replace("b/", "");
}
