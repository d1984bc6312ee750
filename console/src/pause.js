// Pausing and resuming an agent, a squad or the workspace.

import { action } from "./actions.js";
import { all, call } from "./api.js";
import { ids, roster } from "./directory.js";
import { h } from "./dom.js";
import { me } from "./session.js";
import { pill } from "./widgets.js";
import { count } from "./words.js";

/** So many ids fit a request for their activity. */
const MOST_NAMED = 100;

/**
 * Only admins get one. It always names what it reaches: in a row, to a screen reader only.
 * @param {string} path What is changed.
 * @param {string} what The same in words.
 * @param {boolean} isPaused
 */
export function pauseButton(path, what, isPaused, isInRow = false) {
  if (!me().admin) return null;
  const verb = isPaused ? "Resume" : "Pause";
  async function toggle() {
    /** @type {Wire.Actor | Wire.Squad | Wire.Settings} */
    const changed = await call("PATCH", path, { body: { paused: !isPaused } });
    const [first, ...others] = isPaused ? await stillHeld(changed) : [];
    if (!first) return `${verb}d ${what}.`;
    const who =
      others.length > 0
        ? `${first.actor.name} and ${count(others.length, "other")} are`
        : `${first.actor.name} is`;
    return `Resumed ${what}, but ${who} still held back. ${first.held_back?.detail}`;
  }
  const label = `${verb} ${what}`;
  return action(isInRow ? verb : label, toggle, {
    class: isInRow ? "quiet" : "wraps",
    "aria-label": label,
    "data-key": path,
  });
}

/**
 * Those whom a resume was for, and whom something else keeps from their work.
 * @param {Wire.Actor | Wire.Squad | Wire.Settings} resumed
 */
async function stillHeld(resumed) {
  const agents = "members" in resumed ? roster(resumed) : "id" in resumed ? [resumed] : undefined;
  const actors = agents && agents.length <= MOST_NAMED ? ids(agents) : undefined;
  /** @type {Wire.Activity[]} */
  const found = await all("activity", { actors });
  return found.filter(
    ({ actor, held_back }) => held_back && (agents?.some(({ id }) => id === actor.id) ?? true),
  );
}

/**
 * It leads to the wakes that are held for `party`.
 * @param {Wire.Named} party
 */
export function pausedMark(party, label = "paused") {
  return h(
    "a",
    { href: `#/holds?party=${party.id}`, title: "See what is held" },
    pill("held", label),
  );
}
