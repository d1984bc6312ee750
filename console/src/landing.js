// The page of all that is ready or needs a look, of which the overview has the first.

import { get } from "./api.js";
import { candidateRow, keyOfCandidate, mergeHint } from "./candidates.js";
import { listCard, pageHead, section } from "./widgets.js";

/** @returns {import("./main.js").Page} */
export function page() {
  const ready = listCard(keyOfCandidate, candidateRow, "Nothing is ready.");
  const doubtful = listCard(keyOfCandidate, candidateRow, "Nothing needs a look.");
  const hint = mergeHint();
  hint.hidden = true;
  ready.node.prepend(hint);

  async function load() {
    /** @type {Wire.Candidates} */
    const { items } = await get("landing");
    const landable = items.filter(({ group }) => group === "ready");
    hint.hidden = landable.length === 0;
    ready.show(landable);
    doubtful.show(items.filter(({ group }) => group === "needs_a_look"));
  }

  const title = "Yet to land";
  const content = [
    pageHead(title),
    section("Ready", ready.node),
    section("Needs a look", doubtful.node),
  ];
  return { title, content, load, everyMs: 15_000 };
}
