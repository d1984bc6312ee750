// Buttons and forms that change something: each acts once, and says what came of it.

import { explain } from "./api.js";
import { h, replace } from "./dom.js";
import { refreshAll } from "./live.js";
import { sentence } from "./widgets.js";

/**
 * @import { Attributes, Children } from "./dom.js"
 * @typedef {() => Promise<string | void>} Work Gives its result in words.
 * @typedef {{title: string, detail: string, list?: Children, yes: string}} Question
 */

const DOUBLE_CLICK = { ms: 500, pixels: 16 };
const RESULT_MS = 8000;

const result = h("div", { role: "status", "aria-label": "Result" });
const failure = h("div", { role: "alert" });
/** Where the outcome of an action is told, since the row that it was in may be gone. */
export const outcomes = h("div", { class: "outcomes" }, result, failure);
let resultTimer = 0;

/** @type {MouseEvent | undefined} */
let lastAct;
// By the second click of a double click, something else may lie under the pointer: the next row's
// button, the opposite of the first, or a link. So that click is dropped, whatever it hits.
document.addEventListener(
  "click",
  (event) => {
    const button = event.target instanceof Element ? event.target.closest("button") : null;
    const isEnterInForm = event.detail === 0 && button?.type === "submit" && button.form;
    if (isEnterInForm) return;
    if (lastAct && repeats(event, lastAct)) {
      event.preventDefault();
      event.stopPropagation();
    } else if (button?.hasAttribute("data-acts")) {
      lastAct = event;
    }
  },
  { capture: true },
);
// A key that is held down is one press.
document.addEventListener("keydown", (event) => {
  const isOnButton = event.target instanceof HTMLButtonElement;
  if (event.repeat && event.key === "Enter" && isOnButton) event.preventDefault();
});
addEventListener("hashchange", () => replace(failure));

/**
 * A key's clicks all have the same place, and so a double Enter counts too.
 * @param {MouseEvent} click
 * @param {MouseEvent} first
 */
function repeats(click, first) {
  const distance = Math.hypot(click.clientX - first.clientX, click.clientY - first.clientY);
  const isSoon = click.detail > 1 || click.timeStamp - first.timeStamp < DOUBLE_CLICK.ms;
  return isSoon && distance < DOUBLE_CLICK.pixels;
}

/**
 * @param {string} label
 * @param {Work} work
 * @param {Attributes} [attributes]
 * @param {Question | (() => Promise<Question>)} [question] Asked first, for what cannot be undone.
 */
export function action(label, work, attributes = {}, question = undefined) {
  const button = h("button", { type: "button", "data-acts": true, ...attributes }, label);
  const askAndWork = async () => {
    const asked = typeof question === "function" ? await question() : question;
    if (!asked || (await confirm(asked))) tell(await work());
  };
  const act = async () => {
    await askAndWork().catch((error) => complain(explain(error)));
    // After a refusal too, which often means that the page is out of date.
    await refreshAll();
  };
  button.addEventListener("click", () => void oneAtATime(button, act));
  return button;
}

/**
 * It says within itself why it failed. Ctrl+Enter sends it from a text area.
 * @param {Attributes} attributes
 * @param {string} label
 * @param {Work} work
 * @param {Children} fields
 * @param {Children} [tools]
 */
export function form(attributes, label, work, fields, tools = []) {
  const alert = h("p", { class: "error", role: "alert" });
  const button = h("button", { class: "primary", "data-acts": true }, label);
  const submit = async () => {
    replace(alert);
    // An edit to what is on its way could only be lost, or be sent as well.
    const lock = (/** @type {boolean} */ isLocked) => {
      for (const field of node.querySelectorAll("input, textarea")) {
        field.toggleAttribute("readonly", isLocked);
      }
    };
    lock(true);
    await work().then(tell, (error) => {
      const cause = explain(error);
      if (node.isConnected) replace(alert, sentence(cause));
      else complain(cause);
    });
    lock(false);
    void refreshAll();
  };
  const onsubmit = (/** @type {Event} */ event) => {
    event.preventDefault();
    void oneAtATime(button, submit);
  };
  const onkeydown = (/** @type {KeyboardEvent} */ event) => {
    if (event.key !== "Enter" || !(event.ctrlKey || event.metaKey)) return;
    event.preventDefault();
    node.requestSubmit();
  };
  const node = h(
    "form",
    { ...attributes, onsubmit, onkeydown },
    fields,
    alert,
    h("div", { class: "tools" }, button, tools),
  );
  return node;
}

/**
 * A button that shows or hides a form.
 * @param {string} label
 * @param {HTMLElement} panel
 * @param {Attributes} [attributes]
 */
export function opener(label, panel, attributes = {}) {
  const onclick = () => {
    panel.hidden = !panel.hidden;
    const field = /** @type {HTMLInputElement | null} */ (panel.querySelector("input, textarea"));
    field?.focus();
    field?.select();
  };
  return h("button", { type: "button", "data-acts": true, ...attributes, onclick }, label);
}

/**
 * @param {HTMLElement} button It is not `disabled` meanwhile, which would drop the focus.
 * @param {() => Promise<void>} act
 */
async function oneAtATime(button, act) {
  if (button.ariaDisabled === "true") return;
  button.ariaDisabled = "true";
  await act().finally(() => (button.ariaDisabled = null));
}

/**
 * The focus starts on the answer that changes nothing.
 * @param {Question} question
 * @returns {Promise<boolean>}
 */
function confirm({ title, detail, list, yes }) {
  const answer = (/** @type {string} */ value) => ({
    type: "button",
    "data-acts": true,
    onclick: () => dialog.close(value),
  });
  /** @type {HTMLDialogElement} */
  const dialog = h(
    "dialog",
    { class: "card", "aria-label": title },
    h("h2", {}, title),
    h("p", {}, detail),
    list &&
      h(
        "ul",
        { tabindex: 0 },
        list.map((item) => h("li", {}, item)),
      ),
    h(
      "div",
      { class: "tools" },
      h("button", { ...answer(""), autofocus: true }, "Go back"),
      h("button", { ...answer("yes"), class: "danger" }, yes),
    ),
  );
  const dismiss = () => dialog.close();
  addEventListener("hashchange", dismiss);
  document.body.append(dialog);
  dialog.showModal();
  return new Promise((resolve) =>
    dialog.addEventListener("close", () => {
      removeEventListener("hashchange", dismiss);
      dialog.remove();
      resolve(dialog.returnValue === "yes");
    }),
  );
}

/** @param {string | void} words */
function tell(words) {
  replace(failure);
  if (!words) return;
  replace(result, h("p", {}, h("span", {}, sentence(words))));
  clearTimeout(resultTimer);
  resultTimer = setTimeout(() => replace(result), RESULT_MS);
}

/**
 * It stays until it is dismissed, or the next action or page.
 * @param {string} cause
 */
function complain(cause) {
  const dismiss = h("button", { onclick: () => replace(failure) }, "Dismiss");
  replace(result);
  replace(failure, h("p", {}, h("span", {}, sentence(cause)), dismiss));
}
