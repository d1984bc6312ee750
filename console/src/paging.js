// Filtering a list and turning its pages, with both kept in the address.

import { get } from "./api.js";
import { Region, h } from "./dom.js";
import { count, matching } from "./words.js";

/** One of the service's lists, a page at a time, so that a poll never reads more than that. */
export class Pager {
  #visit;
  #buttons = new Region(h("p", { class: "more pager" }));
  node = this.#buttons.node;
  /** Whether the list had other pages when it was last read. */
  hasOthers = false;

  /** @param {import("./main.js").Visit} visit */
  constructor(visit) {
    this.#visit = visit;
  }

  /** The change to the address that goes back to the first page. */
  get rewound() {
    return { pages: "" };
  }

  /**
   * @template T
   * @param {string} path
   * @param {import("./api.js").Query} query
   * @returns {Promise<T[]>}
   */
  async read(path, query) {
    const trail = this.#visit.query.get("pages")?.split(".") ?? [];
    /** @type {{items: T[], next?: string | null}} */
    const { items, next } = await get(path, { ...query, cursor: trail.at(-1) });
    const turn = (/** @type {string} */ label, /** @type {string[] | false} */ to) => {
      const onclick = () => {
        this.#visit.ask({ pages: (to || []).join(".") });
        this.node.parentElement?.scrollIntoView({ block: "start" });
      };
      return h("button", { disabled: !to, onclick }, label);
    };
    this.hasOthers = trail.length > 0 || next != null;
    this.#buttons.show(
      [trail, next],
      () =>
        this.hasOthers && [
          turn("Previous", trail.length > 0 && trail.slice(0, -1)),
          h("span", {}, `Page ${trail.length + 1}`),
          turn("Next", next != null && [...trail, next]),
        ],
    );
    return items;
  }
}

/** A list that is at hand whole, such as the agents. */
export class NameList {
  #visit;
  #options;

  /**
   * @param {import("./main.js").Visit} visit
   * @param {{key: string, noun: string, size: number}} options `key` names it in the address.
   */
  constructor(visit, options) {
    this.#visit = visit;
    this.#options = options;
    const { key, noun } = options;
    const label = `Filter ${noun}s`;
    const value = visit.query.get(key);
    const field = h("input", { type: "search", value, placeholder: label, "aria-label": label });
    field.addEventListener("input", () =>
      visit.ask({ [key]: field.value.trim(), ...this.rewound }),
    );
    this.field = field;
  }

  /** The change to the address that goes back to the first page. */
  get rewound() {
    return { [`${this.#options.key}_first`]: "" };
  }

  /**
   * @template {Wire.Named} T
   * @param {T[]} items
   */
  pageOf(items) {
    const [{ query }, { key, size }] = [this.#visit, this.#options];
    const found = matching(items, query.get(key) ?? "");
    const asked = Math.floor(Number(query.get(`${key}_first`)));
    const first = asked > 0 && asked < found.length ? asked : 0;
    return { shown: found.slice(first, first + size), place: { first, total: found.length } };
  }

  /** @param {{first: number, total: number}} place */
  pager({ first, total }) {
    const { key, noun, size } = this.#options;
    if (total <= size) return null;
    const turn = (/** @type {string} */ way, /** @type {number} */ to) => {
      const onclick = () => this.#visit.ask({ [`${key}_first`]: String(Math.max(to, 0)) });
      const label = `${way} ${noun}s`;
      const disabled = to <= -size || to >= total;
      return h(
        "button",
        { disabled, onclick, "data-key": label, "aria-label": label },
        to > first ? "›" : "‹",
      );
    };
    const range = `${first + 1}–${Math.min(first + size, total)} of ${count(total, noun)}`;
    return h(
      "span",
      { class: "pager" },
      range,
      turn("Previous", first - size),
      turn("Next", first + size),
    );
  }
}
