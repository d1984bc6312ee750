// An issue's code on its page: the verdict, the way to land it, and the change itself.

import { get } from "./api.js";
import { evidence, finding, rejectButton } from "./candidates.js";
import { diffView } from "./diff.js";
import { Region, h } from "./dom.js";
import { branch, command, entry, facts, pill, section, sentence, tail } from "./widgets.js";

/** Both reads are large, so while the issue stands still they are repeated only this often. */
const REREAD_MS = 30_000;

/** @param {import("./diff.js").OnPick} onPick */
export function review(onPick) {
  const [head, files] = [new Region(h("li")), new Region()];
  const node = section(
    "Change",
    h("div", { class: "card" }, h("ul", { class: "entries" }, head.node), files.node),
  );
  /** @type {{review: Wire.Review, candidate?: Wire.Candidate} | undefined} */
  let known;
  let [readFor, rereadAt] = ["", 0];

  /** @param {Wire.Issue} issue */
  async function load({ id, code, check, landing, status, progress }) {
    const state = JSON.stringify([code, check, landing, status, progress]);
    if (!code) known = undefined;
    if (!code || (state === readFor && Date.now() < rereadAt)) return;
    /** @type {[Wire.Review, Wire.Candidates | undefined]} */
    const [review, line] = await Promise.all([
      get(`issues/${id}/diff`),
      status === "open" ? get("landing") : undefined,
    ]);
    known = { review, candidate: line?.items.find(({ issue }) => issue.id === id) };
    [readFor, rereadAt] = [state, Date.now() + REREAD_MS];
  }

  /** @param {Wire.Issue} issue */
  function show({ id, number, landing }) {
    const { review, candidate } = known ?? {};
    node.hidden = !review?.code;
    if (!review?.code) return;
    const { code, check, output, diff } = review;
    head.show([code, check, output, landing, candidate?.detail, candidate?.command], () =>
      entry(
        facts(landing && pill(landing), ...evidence(review), branch(code)),
        candidate && [
          // The command of one that is ready would land all the others too.
          candidate.group &&
            command(candidate.group === "ready" ? `squadpost merge ${number}` : candidate.command),
          rejectButton({ id, number, code }),
        ],
        [
          check && finding(check),
          output && tail(output),
          candidate?.detail && h("p", {}, sentence(candidate.detail)),
        ],
      ),
    );
    const lack = diff
      ? diff.is_cut && "The rest is too long to show here. "
      : "No diff was reported. ";
    files.show([code.commit, diff], () => [
      diff && diffView(diff, code.commit, onPick),
      lack &&
        h("p", { class: "more" }, lack, command(`squadpost diff ${number}`), " shows all of it."),
    ]);
  }

  return { node, load, show, expire: () => void (rereadAt = 0) };
}
