// Completing @names in a text area.

import { directory } from "./directory.js";
import { h, replace } from "./dom.js";
import { person } from "./widgets.js";
import { fold, matching } from "./words.js";

const MOST_CHOICES = 8;
/**
 * An at sign of any width, and what has been typed since. One in an e-mail address or a link starts
 * no name. One right after Chinese, which has no spaces, does. The preview has the last word.
 */
const TYPING = /(?<![\p{sc=Latin}\d[\\])[@＠﹫]((?:[^\s@＠﹫][^\n@＠﹫]{0,63})?)$/u;
/** Any other name could be read as Markdown, and so goes in as its link. */
const PLAIN_NAME = /^[\p{L}\p{N}]+(?:[-_.][\p{L}\p{N}]+)*$/u;

/**
 * @param {HTMLTextAreaElement} area
 * @returns {HTMLElement} The list of choices, to be put beside it.
 */
export function completeNames(area) {
  const box = h("ul", { id: "names", class: "choices", role: "listbox", "aria-label": "Names" });
  /** @type {Wire.Party[]} */
  let choices = [];
  /** @type {Wire.Party[]} */
  let everybody = [];
  let active = 0;
  /** Whether a name is being typed, and its list has not been closed. */
  let isOpen = false;

  const typed = () => area.value.slice(0, area.selectionStart).slice(-200).match(TYPING)?.[1];

  /** @param {Wire.Party[]} parties */
  function offer(parties, first = 0) {
    [choices, active] = [parties, first];
    const option = (/** @type {Wire.Party} */ party, /** @type {number} */ i) =>
      h(
        "li",
        {
          id: `name-${i}`,
          role: "option",
          "aria-selected": String(i === active),
          onclick: () => accept(party),
        },
        person(party),
        h("span", { class: "muted" }, party.kind),
      );
    replace(box, choices.map(option));
    box.hidden = choices.length === 0;
    if (box.hidden) area.removeAttribute("aria-activedescendant");
    else area.setAttribute("aria-activedescendant", `name-${active}`);
  }

  /** At once, so that Enter never takes a choice that was offered for fewer letters. */
  function search() {
    const start = typed();
    // A space after a whole name ends it, though a longer name may start the same way.
    const isFinished = everybody.some(({ name }) => fold(`${name} `) === fold(start ?? ""));
    if (start === undefined || isFinished) return close();
    // Without the list, a name can still be typed.
    if (!isOpen) directory().then(learn, () => {});
    isOpen = true;
    offer(matching(everybody, start).slice(0, MOST_CHOICES));
  }

  /** @param {import("./directory.js").Directory} read */
  function learn({ parties }) {
    const isNews = JSON.stringify(parties) !== JSON.stringify(everybody);
    everybody = parties;
    if (isOpen && isNews) search();
  }

  function close() {
    isOpen = false;
    offer([]);
  }

  /** @param {Wire.Party} party */
  function accept(party) {
    const [start, end] = [typed(), area.selectionStart];
    close();
    if (start === undefined) return;
    const mention = PLAIN_NAME.test(party.name) ? `@${party.name}` : party.mention;
    area.setRangeText(`${mention} `, end - start.length - 1, end, "end");
    area.dispatchEvent(new Event("input", { bubbles: true }));
  }

  /** @param {KeyboardEvent} event */
  function steer(event) {
    const choice = choices[active];
    if (!choice || event.isComposing || event.ctrlKey || event.metaKey || event.shiftKey) return;
    if (event.key === "ArrowDown") offer(choices, (active + 1) % choices.length);
    else if (event.key === "ArrowUp") offer(choices, (active || choices.length) - 1);
    else if (event.key === "Enter" || event.key === "Tab") accept(choice);
    else if (event.key === "Escape") close();
    else return /^(Arrow|Home|End)/.test(event.key) ? close() : undefined;
    event.preventDefault();
  }

  area.ariaAutoComplete = "list";
  area.setAttribute("aria-controls", box.id);
  area.addEventListener("input", search);
  area.addEventListener("keydown", steer);
  area.addEventListener("blur", close);
  area.addEventListener("click", close);
  // Pressing on the list must not take the focus, which would close it.
  box.addEventListener("mousedown", (event) => event.preventDefault());
  offer([]);
  return box;
}
