// A thread's comments, each with its receipts beside it.

import { action } from "./actions.js";
import { call } from "./api.js";
import { Region, h } from "./dom.js";
import { markdown } from "./markdown.js";
import { me } from "./session.js";
import { clamped, name, person, pill, sentence, time } from "./widgets.js";
import * as words from "./words.js";

/** A channel's comment can have 500. */
const RECEIPTS_IN_VIEW = 8;
/** @type {Partial<Record<Wire.Comment["kind"], string>>} */
const KINDS = { opened: "opened the issue", note: "note", result: "ended a task" };

/** Adds to itself in place, so that a selection or a scrolled block of code survives a refresh. */
export class CommentList {
  node = h("ol", { class: "comments", "aria-label": "Comments" });
  /** @type {Map<number, {item: HTMLElement, text: Region, fates: Region}>} */
  #drawn = new Map();
  #onRedacted;
  #onReply;

  /**
   * @param {(comment: Wire.Comment) => void} onRedacted
   * @param {(comment: Wire.Comment) => void} [onReply]
   */
  constructor(onRedacted, onReply) {
    this.#onRedacted = onRedacted;
    this.#onReply = onReply;
  }

  /** @param {Wire.Comment[]} comments Oldest first, and no fewer than last time. */
  show(comments) {
    /** @type {HTMLElement | undefined} */
    let previous;
    for (const comment of comments) {
      const { item, text, fates } = this.#drawn.get(comment.seq) ?? this.#add(comment, previous);
      const answered = comment.reply_to
        ? comments.find(({ id }) => id === comment.reply_to)
        : undefined;
      text.show([comment.author, comment.body, answered?.seq], () => [
        this.#head(comment, answered),
        comment.body.trim() !== "" && clamped(markdown(comment.body)),
        Boolean(comment.evidence) &&
          h("p", { class: "evidence" }, `Squadpost: ${comment.evidence}`),
        Boolean(comment.options?.length) &&
          h(
            "p",
            { class: "offered some" },
            comment.options?.map((option) => h("code", {}, option)),
          ),
      ]);
      fates.show([comment.receipts, comment.warnings], () => receipts(comment));
      previous = item;
    }
  }

  /** @param {number} seq */
  reveal(seq) {
    const item = this.#drawn.get(seq)?.item;
    item?.scrollIntoView({ block: "center" });
    item?.focus({ preventScroll: true });
  }

  /**
   * @param {Wire.Comment} comment
   * @param {HTMLElement | undefined} previous
   */
  #add({ seq, kind }, previous) {
    const [text, fates] = [new Region(), new Region(h("div", { class: "beside" }))];
    const item = h(
      "li",
      { class: "comment", "data-kind": kind, tabindex: -1 },
      text.node,
      fates.node,
    );
    if (previous) previous.after(item);
    else this.node.prepend(item);
    const drawn = { item, text, fates };
    this.#drawn.set(seq, drawn);
    return drawn;
  }

  /**
   * @param {Wire.Comment} comment
   * @param {Wire.Comment | undefined} answered
   */
  #head(comment, answered) {
    const reply = {
      class: "quiet",
      "aria-label": `Reply to comment ${comment.seq}`,
      onclick: () => this.#onReply?.(comment),
    };
    return h(
      "div",
      { class: "comment-head" },
      person(comment.author),
      comment.ask && h("span", {}, "asks"),
      KINDS[comment.kind] && h("span", {}, KINDS[comment.kind]),
      answered &&
        h(
          "button",
          { class: "quiet", onclick: () => this.reveal(answered.seq) },
          `in reply to c${answered.seq}`,
        ),
      time(comment.created_at),
      h(
        "span",
        { class: "comment-tools" },
        h("span", { class: "seq" }, `c${comment.seq}`),
        this.#onReply && h("button", reply, "Reply"),
        !comment.redacted_by &&
          (me().admin || comment.author.id === me().id) &&
          this.#redactButton(comment),
      ),
    );
  }

  /** @param {Wire.Comment} comment */
  #redactButton({ id, thread_id, seq, author, task_id }) {
    const redact = async () => {
      this.#onRedacted(await call("POST", `threads/${thread_id}/comments/${id}/redact`));
      return `Redacted c${seq}.`;
    };
    const question = {
      title: `Redact c${seq}, by ${author.name}?`,
      detail: [
        "Its words leave the thread and every inbox, for good.",
        task_id ? "The logs of all runs of its task are removed too." : [],
        "Replace any secret in it: an agent may have read it.",
      ]
        .flat()
        .join(" "),
      yes: "Redact",
    };
    return action(
      "Redact",
      redact,
      { class: "quiet", "aria-label": `Redact comment ${seq}` },
      question,
    );
  }
}

/**
 * Those that were stopped come first, so that they are never among the ones folded away.
 * @param {Pick<Wire.Comment, "receipts" | "warnings">} comment
 * @param {boolean} [isPreview]
 */
export function receipts({ receipts, warnings }, isPreview = false) {
  const sorted = receipts.toSorted((a, b) => Number(b.reason != null) - Number(a.reason != null));
  const items = sorted.map((each) => receipt(each, isPreview));
  const rest = items.splice(RECEIPTS_IN_VIEW);
  return [
    items.length === 0 &&
      h("p", { class: "muted" }, isPreview ? "This wakes nobody." : "Woke nobody."),
    items.length > 0 && h("ul", { class: "receipts" }, items),
    rest.length > 0 &&
      h(
        "details",
        {},
        h("summary", {}, `${rest.length} more`),
        h("ul", { class: "receipts" }, rest),
      ),
    warnings.map((warning) => h("p", { class: "warning" }, sentence(warning.detail))),
  ];
}

/**
 * @param {Wire.Receipt} receipt
 * @param {boolean} isPreview
 */
function receipt({ target, via, status, reason, detail }, isPreview) {
  const label = isPreview && status === "queued" ? "will wake" : status;
  const why = reason ? words.reason(reason) : words.via(via);
  return h(
    "li",
    { class: "receipt" },
    h(
      "div",
      { title: !isPreview && detail },
      pill(status, label),
      name(target),
      h("span", { class: "why" }, why),
    ),
    (reason != null || status === "skipped") && h("p", {}, sentence(detail)),
  );
}
