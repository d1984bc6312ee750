// What has been written and not yet sent. It outlives a reload, and ends with the tab or a sign-out.

import { ApiError, call } from "./api.js";
import { me, ownKey } from "./session.js";

/**
 * The fields are kept with the idempotency key, so that sending again, at any time, posts once.
 * @template {object} Fields
 */
export class Draft {
  #name;
  #blank;
  #key;

  /**
   * @param {string} name
   * @param {Fields} blank
   */
  constructor(name, blank) {
    this.#name = ownKey(`draft of ${me().id}: ${name}`);
    this.#blank = blank;
    /** @type {{fields?: Fields, key?: string}} */
    const kept = JSON.parse(sessionStorage.getItem(this.#name) ?? "{}");
    /** @type {Fields} */
    this.fields = { ...blank, ...kept.fields };
    this.#key = kept.key ?? newKey();
  }

  /** @param {Partial<Fields>} changes */
  save(changes) {
    this.fields = { ...this.fields, ...changes };
    sessionStorage.removeItem(this.#name);
    if (JSON.stringify(this.fields) === JSON.stringify(this.#blank)) return;
    try {
      sessionStorage.setItem(this.#name, this.#stored());
    } catch {
      // The storage is full. The draft can still be sent from this page.
    }
  }

  /**
   * Posts `body`, and then is blank but for what has been changed meanwhile.
   * @template T
   * @param {string} path
   * @param {object} body
   * @returns {Promise<T>}
   */
  async send(path, body) {
    const sent = Object.values(this.fields);
    /** @type {T} */
    const answer = await call("POST", path, { body, key: this.#key }).catch((error) => {
      if (!(error instanceof ApiError && error.code === "idempotency_mismatch")) throw error;
      this.#key = newKey();
      this.save({});
      const cause = "What you sent before this edit did arrive. Send again to post this as well.";
      throw new ApiError(error.status, cause);
    });
    // Anything else there was written meanwhile, perhaps on a later visit to the page.
    if (sessionStorage.getItem(this.#name) === this.#stored())
      sessionStorage.removeItem(this.#name);
    const changed = Object.entries(this.fields).filter(([, value], i) => value !== sent[i]);
    [this.fields, this.#key] = [{ ...this.#blank, ...Object.fromEntries(changed) }, newKey()];
    if (changed.length > 0) this.save({});
    return answer;
  }

  #stored() {
    return JSON.stringify({ fields: this.fields, key: this.#key });
  }
}

/** Not `crypto.randomUUID`, which a page that is served without TLS lacks. */
function newKey() {
  return crypto.getRandomValues(new Uint32Array(4)).join("-");
}
