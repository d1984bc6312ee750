// Plain words for codes, counts and times.

/** @type {Record<string, string>} */
const REASONS = {
  outside_squad: "outside the squad",
  not_allowed: "denied by an allow-list",
  unknown_target: "nobody by that id",
  archived: "archived",
  self: "its own author",
  loop_guard: "loop guard",
  paused: "paused",
  waiting_for_all: "waiting for all",
  roster_unverified: "roster not checked",
  failed: "it reported a failure",
  lease_expired: "its lease ran out",
  stale: "nobody claimed it in time",
  cancelled: "by request",
  reassigned: "the issue was reassigned",
  issue_closed: "the issue was closed",
};

/** @type {Record<string, string>} */
const VIAS = {
  mention: "mentioned",
  squad: "as a squad's leader",
  assignment: "assigned",
  reply: "in reply",
  direct: "direct message",
  channel: "in a channel",
  system: "notice",
};

/** @type {Record<string, string>} */
const CAUSES = {
  after: "after another issue",
  retry: "to be retried",
  provider_limit: "parked",
  budget: "over budget",
  no_runner: "no runner",
};

/** @type {Record<string, string>} */
const OUTCOMES = { waiting: "its answer is still owed", silent: "said nothing" };

export const PRIORITIES = { 0: "P0, first", 1: "P1", 2: "P2, the default", 3: "P3, last" };

/** @param {string} code */
export function outcome(code) {
  return OUTCOMES[code] ?? code;
}

/** @param {string} code */
export function cause(code) {
  return CAUSES[code] ?? code;
}

/** @param {string} code */
export function reason(code) {
  return REASONS[code] ?? code;
}

/** @param {string} code */
export function via(code) {
  return VIAS[code] ?? code;
}

/**
 * @param {number} number
 * @param {string} noun
 */
export function count(number, noun) {
  return `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;
}

/** @param {number} ms */
export function duration(ms) {
  const seconds = Math.floor(Math.max(ms, 0) / 1000);
  const [minutes, hours] = [Math.floor(seconds / 60), Math.floor(seconds / 3600)];
  if (seconds < 1) return `${Math.max(ms, 0)} ms`;
  if (minutes < 1) return `${seconds} s`;
  if (hours < 1) return `${minutes} min ${seconds % 60} s`;
  if (hours < 48) return `${hours} h ${minutes % 60} min`;
  return `${Math.floor(hours / 24)} d`;
}

/** @param {string} instant */
export function elapsed(instant) {
  return duration(Math.max(Date.now() - Date.parse(instant), 1000));
}

/** @param {string} instant */
export function ago(instant) {
  const minutes = Math.floor((Date.now() - Date.parse(instant)) / 60_000);
  // The two clocks may differ a little.
  if (minutes < 1 && minutes >= -1) return "just now";
  const far = Math.abs(minutes);
  const span =
    far < 60
      ? `${far} min`
      : far < 48 * 60
        ? `${Math.floor(far / 60)} h`
        : `${Math.floor(far / (24 * 60))} d`;
  return minutes > 0 ? `${span} ago` : `in ${span}`;
}

/** @param {number} usd */
export function dollars(usd) {
  // Rounded to cents, a small sum would pass for nothing.
  return `$${usd > 0 && usd < 0.01 ? usd.toPrecision(1) : usd.toFixed(2)}`;
}

/**
 * A `~` marks an estimate, and a `+` a sum that leaves out some runs.
 * @param {Wire.UsageTotal} total
 */
export function cost({ usd, estimated, runs_without_usd }) {
  if (usd == null) return "unknown";
  return `${estimated ? "~" : ""}${dollars(usd)}${runs_without_usd > 0 ? "+" : ""}`;
}

/**
 * In the best unit that its runs have reported, or nothing if there were none.
 * @param {Wire.UsageTotal | null | undefined} total
 */
export function spent(total) {
  if (!total?.runs) return "";
  const runs = count(total.runs, "run");
  return total.usd == null ? runs : `${cost(total)} in ${runs}`;
}

/** @param {Partial<Wire.Budget>} budget */
export function budget({ runs, tokens, usd }) {
  const limits = [
    runs != null && count(runs, "run"),
    tokens != null && count(tokens, "token"),
    usd != null && dollars(usd),
  ];
  return limits.filter(Boolean).join(", ");
}

/**
 * Close to how the service compares names, which is enough for a filter.
 * @param {string} text
 */
export function fold(text) {
  return text.normalize("NFKC").toLowerCase();
}

/**
 * The one whose name is `typed`, then those whose names start with it, and then those that hold it.
 * @template {Wire.Named} T
 * @param {T[]} parties
 * @param {string} typed
 */
export function matching(parties, typed) {
  const start = fold(typed);
  const rank = (/** @type {T} */ { name }) =>
    fold(name) === start ? 0 : fold(name).startsWith(start) ? 1 : 2;
  return parties.filter(({ name }) => fold(name).includes(start)).sort((a, b) => rank(a) - rank(b));
}
