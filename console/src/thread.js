// A thread's newest comments, kept up to date at a cost that does not depend on its length.

import { action } from "./actions.js";
import { all } from "./api.js";
import { CommentList } from "./comments.js";
import { Region, h } from "./dom.js";
import { parse } from "./markdown.js";
import { count } from "./words.js";

/** How many comments are shown at first, and added by each "Show earlier". */
const WINDOW = 30;

export class Thread {
  #path;
  /** @type {Map<number, Wire.Comment>} */
  #known = new Map();
  /** The list runs from this `seq` to the newest, with no gaps. */
  #first = 0;
  /** The comment that the address names, which is shown however old it is. */
  #linked;
  #hasRevealed = false;
  #polls = 0;
  #older;
  #list;
  #earlier = new Region();

  /**
   * @param {import("./main.js").Visit} visit
   * @param {(comment: Wire.Comment) => void} [onReply]
   */
  constructor({ id, query }, onReply) {
    this.#path = `threads/${id}/comments`;
    this.#linked = Math.max(Math.floor(Number(query.get("c"))) || 0, 0);
    const onRedacted = (/** @type {Wire.Comment} */ comment) => this.#keep([comment]);
    this.#older = new CommentList(onRedacted, onReply);
    this.#list = new CommentList(onRedacted, onReply);
    this.node = h("div", { class: "card" }, this.#older.node, this.#earlier.node, this.#list.node);
  }

  /** Oldest first. */
  get comments() {
    const listed = [...this.#known.values()].filter(({ seq }) => seq >= this.#first);
    return listed.sort((a, b) => a.seq - b.seq);
  }

  /**
   * Reads the newest comments, and one stretch of the earlier ones in turn: their receipts move on,
   * and an edit or a redaction changes their bodies. What has not changed is not sent again.
   */
  async load() {
    /** @type {Wire.Comment[]} */
    const newest = await all(this.#path, { last: WINDOW });
    const start = newest[0]?.seq ?? 1;
    this.#first ||= start;
    const next = (this.comments.at(-1)?.seq ?? this.#first - 1) + 1;
    if (next < start) await this.#fetch(next, start - next);
    this.#keep(newest);

    const stretches = Math.ceil((start - this.#first) / WINDOW);
    if (stretches > 0)
      await this.#fetch(this.#first + (this.#polls++ % stretches) * WINDOW, WINDOW);
    if (this.#linked > 0 && this.#linked < this.#first) await this.#fetch(this.#linked, 1);
    await parse([...this.#known.values()].map(({ body }) => body));
  }

  draw() {
    const [left, linked] = [this.#first - 1, this.#known.get(this.#linked)];
    this.#older.node.hidden = !linked || linked.seq > left;
    if (linked && linked.seq <= left) this.#older.show([linked]);
    this.#list.show(this.comments);
    const showMore = (/** @type {number} */ number) => async () => {
      const first = Math.max(this.#first - number, 1);
      await this.#fetch(first, this.#first - first);
      this.#first = first;
    };
    const more = [
      count(left, "earlier comment"),
      action("Show earlier", showMore(WINDOW)),
      left > WINDOW && action("Show all", showMore(left)),
    ];
    this.#earlier.show(left, () => left > 0 && h("p", { class: "more pager earlier" }, more));
    if (linked && !this.#hasRevealed) this.reveal(linked.seq);
    this.#hasRevealed = true;
  }

  /** @param {number} seq */
  reveal(seq) {
    (seq < this.#first ? this.#older : this.#list).reveal(seq);
  }

  /**
   * @param {number} seq
   * @param {number} most
   */
  async #fetch(seq, most) {
    this.#keep(await all(this.#path, { after: seq - 1 }, most));
  }

  /** @param {Wire.Comment[]} comments */
  #keep(comments) {
    for (const comment of comments) this.#known.set(comment.seq, comment);
  }
}
