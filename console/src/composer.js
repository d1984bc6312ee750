// Writing a comment or a message, with a preview of whom it would wake.

import { form } from "./actions.js";
import { call, explain } from "./api.js";
import { receipts } from "./comments.js";
import { completeNames } from "./completion.js";
import { h, Region, replace } from "./dom.js";
import { Draft } from "./drafts.js";
import { name, sentence } from "./widgets.js";

const TYPING_MS = 250;

/**
 * @typedef {object} Fields
 * @property {string} body
 * @property {boolean} note
 * @property {boolean} interrupt
 * @property {Pick<Wire.Comment, "id" | "seq" | "author"> | null} answers
 * @property {import("./patch.js").Place | null} place The line of code that it is about.
 * @property {string} to
 *
 * @typedef {object} Terms
 * @property {string} draft The name under which what is unsent is kept.
 * @property {string} path Where it is posted.
 * @property {(fields: Fields) => object | Promise<object>} request
 * @property {() => boolean} [isReady] Whether `request` can be made yet.
 * @property {boolean} [onIssue]
 * @property {{input: HTMLInputElement, choices: HTMLElement}} [recipient] A field for `to`.
 * @property {(posted: Wire.Comment) => void} [onPosted]
 */

/** @param {Terms} terms */
export function composer(terms) {
  const {
    draft: draftName,
    path,
    request,
    isReady = () => true,
    onIssue,
    recipient,
    onPosted,
  } = terms;
  /** @type {Draft<Fields>} */
  const draft = new Draft(
    draftName,
    /** @type {Fields} */ ({
      body: "",
      note: false,
      interrupt: false,
      answers: null,
      place: null,
      to: "",
    }),
  );
  const area = h("textarea", {
    rows: 3,
    dir: "auto",
    required: true,
    "aria-label": onIssue ? "Comment" : "Message",
    placeholder: onIssue ? "Write a comment. @name wakes an agent or a squad." : "Write a message.",
  });
  /** @type {HTMLInputElement} */
  const note = h("input", { type: "checkbox", oninput: () => (interrupt.checked = false) });
  const interrupt = h("input", { type: "checkbox", oninput: () => (note.checked = false) });
  const replying = h("p", { class: "replying" });
  const preview = new Region(
    h("div", { class: "beside", role: "status", "aria-label": "Who will be woken" }),
  );
  let [timer, edition] = [0, 0];

  function showDraft() {
    const { body, answers, place, to } = draft.fields;
    if (area.value !== body) area.value = body;
    [note.checked, interrupt.checked] = [draft.fields.note, draft.fields.interrupt];
    if (recipient) recipient.input.value = to;
    const cancel = h(
      "button",
      { type: "button", class: "quiet", onclick: () => aim({}) },
      "Cancel",
    );
    replace(
      replying,
      answers && [`Replying to c${answers.seq}, by `, name(answers.author), cancel],
      place && ["On ", h("bdi", { class: "name" }, place.label), cancel],
    );
    if (!place && node.parentNode !== home) home.append(node);
    void foresee();
  }

  /** One who is done with a line of code goes on from that line. */
  function goOn() {
    const { answers, place } = draft.fields;
    const line = answers || place ? null : node.previousElementSibling?.querySelector("button");
    showDraft();
    (line ?? area).focus();
  }

  function typed() {
    draft.save({
      body: area.value,
      note: note.checked,
      interrupt: interrupt.checked,
      to: recipient?.input.value ?? "",
    });
    edition += 1;
    clearTimeout(timer);
    timer = setTimeout(foresee, TYPING_MS);
  }

  /** The page calls this at each poll too: a pause or an assignment changes the outcome. */
  async function foresee() {
    const asked = ++edition;
    if (!isReady() || draft.fields.body.trim() === "" || recipient?.input.value.trim() === "") {
      const hint = h("p", { class: "muted" }, "As you type, this shows who will be woken.");
      return preview.show(null, () => hint);
    }
    try {
      const body = await request(draft.fields);
      /** @type {Wire.Comment} */
      const comment = await call("POST", path, { query: { dry_run: true }, body });
      if (asked !== edition) return;
      preview.show([comment.receipts, comment.warnings], () => receipts(comment, true));
    } catch (error) {
      const cause = explain(error);
      if (asked === edition) preview.show(cause, () => h("p", { class: "error" }, sentence(cause)));
    }
  }

  async function post() {
    const { place } = draft.fields;
    /** @type {Wire.Comment} */
    const posted = await draft.send(path, await request(draft.fields));
    if (!home.isConnected) return;
    goOn();
    onPosted?.(posted);
    return place ? `Commented on ${place.label}.` : undefined;
  }

  /** @param {Partial<Pick<Fields, "answers" | "place">>} subject */
  function aim({ answers = null, place = null }) {
    draft.save({ answers, place });
    goOn();
  }

  /** @param {Wire.Comment} comment */
  function replyTo({ id, seq, author }) {
    aim({ answers: { id, seq, author } });
  }

  /** @type {import("./diff.js").OnPick} */
  function pointAt(place, row) {
    row.after(node);
    aim({ place });
  }

  /**
   * Has `draw` change the page above, without moving the composer from under one who is at it.
   * @param {() => void} draw
   */
  function keepInPlace(draw) {
    const before = node.getBoundingClientRect();
    const isInView = before.height > 0 && before.top < innerHeight && before.bottom > 0;
    const isInUse = scrollY > 0 || area.value !== "" || node.contains(document.activeElement);
    const hadFocus = document.activeElement === area;
    draw();
    // The lines among which it stood have been replaced.
    if (!home.contains(node) && !node.isConnected) {
      home.append(node);
      if (hadFocus) area.focus({ preventScroll: true });
    }
    if (isInView && isInUse) scrollBy(0, node.getBoundingClientRect().top - before.top);
  }

  const fields = [
    recipient && [h("label", {}, "To", recipient.input), recipient.choices],
    replying,
    h("div", { class: "field" }, area, completeNames(area)),
  ];
  const editor = form({ oninput: typed }, onIssue ? "Comment" : "Send", post, fields, [
    onIssue && h("label", { class: "check" }, note, "Note: wakes nobody"),
    onIssue && h("label", { class: "check" }, interrupt, "Interrupt the runs under way"),
    h("span", { class: "hint" }, "Ctrl+Enter sends"),
  ]);
  const node = h("div", { class: "comment composer" }, editor, preview.node);
  const home = h("div", { class: "composer-home" }, node);
  showDraft();
  return {
    node: home,
    replyTo,
    pointAt,
    foresee,
    keepInPlace,
    isBlank: !draft.fields.body && !draft.fields.to,
  };
}
