// Showing bodies. The service parses them, so a mention here is a mention to the dispatcher.

import { call } from "./api.js";
import { h } from "./dom.js";

/** @import { Child } from "./dom.js" */

const BATCH_BODIES = 100;
/** JSON takes at most 6 bytes for a character, and a request at most 1 MiB. */
const BATCH_CHARS = 160_000;
const MOST_KEPT = 2000;
const TAGS = /** @type {const} */ ({
  emphasis: "em",
  strong: "strong",
  paragraph: "p",
  quote: "blockquote",
  item: "li",
  row: "tr",
  cell: "td",
});

/** @type {Map<string, Wire.MarkdownNode[]>} */
const trees = new Map();

/**
 * Has the service parse those of `bodies` that are new, so that `markdown` can show them.
 * @param {string[]} bodies
 */
export async function parse(bodies) {
  if (trees.size > MOST_KEPT + bodies.length) trees.clear();
  const waiting = [...new Set(bodies)].filter((body) => !trees.has(body));
  while (waiting.length > 0) {
    let chars = 0;
    const batch = waiting
      .slice(0, BATCH_BODIES)
      .filter((body, i) => (chars += body.length) <= BATCH_CHARS || i === 0);
    /** @type {{trees: Wire.MarkdownNode[][]}} */
    const answer = await call("POST", "markdown", { body: { bodies: batch } }).catch((error) => {
      if (error.status !== 413) throw error;
      return { trees: batch.map(verbatim) };
    });
    for (const tree of answer.trees) trees.set(waiting.shift() ?? "", tree);
  }
}

/** @param {string} body */
export function markdown(body) {
  const tree = trees.get(body) ?? verbatim(body);
  return h("div", { class: "markdown", dir: "auto" }, tree.map(draw));
}

/**
 * @param {string} text
 * @returns {Wire.MarkdownNode[]}
 */
function verbatim(text) {
  return [{ kind: "code_block", text }];
}

/**
 * @param {Wire.MarkdownNode} node
 * @returns {Child}
 */
function draw(node) {
  const inner = "children" in node && node.children.map(draw);
  switch (node.kind) {
    case "text":
      return node.text;
    case "code":
      return h("code", {}, node.text);
    case "code_block":
      return h("pre", {}, node.text);
    case "mention":
      return h("bdi", { class: "mention", title: node.party.kind }, `@${node.party.name}`);
    case "link":
      return link(node.url, inner);
    case "heading":
      return h(node.level > 2 ? "h4" : "h3", {}, inner);
    case "list":
      return node.start == null ? h("ul", {}, inner) : h("ol", { start: node.start }, inner);
    case "table":
      return h("table", {}, h("tbody", {}, inner));
    case "line_break":
      return h("br");
    case "divider":
      return h("hr");
    default:
      return h(TAGS[node.kind] ?? "span", {}, inner);
  }
}

/**
 * The service has checked the scheme by its spelling. This checks it as the browser reads it.
 * @param {string} address
 * @param {Child} label
 */
function link(address, label) {
  const url = URL.canParse(address) ? new URL(address) : undefined;
  if (!url || !["http:", "https:", "mailto:"].includes(url.protocol)) return label;
  return h(
    "a",
    { href: url.href, title: url.href, target: "_blank", rel: "noopener noreferrer" },
    label,
  );
}
