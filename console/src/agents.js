// The page of agents: what each has waiting, and what it is doing.

import { all, get } from "./api.js";
import { directory, ids, roster } from "./directory.js";
import { Region, h } from "./dom.js";
import { NameList } from "./paging.js";
import { pauseButton, pausedMark } from "./pause.js";
import { empty, name, pageHead, person, pill, select, sentence, table, time } from "./widgets.js";
import { count } from "./words.js";

/** @import { Page, Visit } from "./main.js" */

/** Running tasks that a row links to, and squads that it names. */
const MOST_NAMED = 3;

/**
 * @param {Visit} visit
 * @returns {Page}
 */
export function page(visit) {
  const { query, ask } = visit;
  const [rows, pages, stop] = [new Region(h("div", { class: "card" })), new Region(), new Region()];
  const names = new NameList(visit, { key: "q", noun: "agent", size: 50 });

  async function load() {
    /** @type {[import("./directory.js").Directory, Wire.Settings]} */
    const [{ agents, squads }, { paused }] = await Promise.all([directory(), get("settings")]);
    const squad = squads.find(({ id }) => id === query.get("squad"));
    const members = squad && new Set(roster(squad).map(({ id }) => id));
    const isGone = query.has("squad") && !squad;
    const listed = agents.filter((agent) => members?.has(agent.id) ?? !isGone);
    const { shown, place, activity } = await choose(listed, names, query.get("order"));

    const data = shown.map((agent) => ({
      agent,
      activity: activity.find(({ actor }) => actor.id === agent.id),
      squads: squads
        .filter((squad) => roster(squad).some(({ id }) => id === agent.id))
        .map(({ id, name, paused }) => ({ id, name, paused })),
    }));
    const columns = ["Agent", "Squads", "Unread", "Skipped", "Last seen", "Running", ""];
    rows.show([data, agents.length], () =>
      data.length > 0 ? table(columns, data.map(row)) : nothing(agents.length),
    );
    const showAll = () => ask({ squad: "", ...names.rewound });
    pages.show([place, squad?.name, isGone], () => [
      query.has("squad") &&
        h(
          "span",
          { class: "pager" },
          squad ? ["In ", name(squad)] : "That squad has been removed.",
          h("button", { onclick: showAll }, "Show all"),
        ),
      names.pager(place),
    ]);
    // It reaches those whom the page lists, and so a filter by name leaves no button.
    const isWhole = !query.get("q") && !isGone && agents.length > 0;
    stop.show([isWhole, paused, squad?.id, squad?.paused], () => {
      if (!isWhole) return null;
      if (squad) return pauseButton(`squads/${squad.id}`, `the squad ${squad.name}`, squad.paused);
      return !paused && pauseButton("settings", "the workspace", false);
    });
  }

  const orders = { "": "By name", unread: "Most unread first", running: "Running first" };
  const order = select("Order", orders, query.get("order"));
  order.addEventListener("change", () => ask({ order: order.value, ...names.rewound }));
  const content = [
    pageHead("Agents", stop.node),
    h("div", { class: "filters" }, names.field, order, pages.node),
    rows.node,
  ];
  return { title: "Agents", content, load, everyMs: 5000 };
}

/**
 * The agents in view, with their activity. Only an order that depends on it reads everybody's.
 * @param {Wire.Actor[]} agents
 * @param {NameList} names
 * @param {string | null} order
 * @returns {Promise<{shown: Wire.Actor[], place: {first: number, total: number}, activity: Wire.Activity[]}>}
 */
async function choose(agents, names, order) {
  if (!order) {
    const { shown, place } = names.pageOf(agents);
    const activity = shown.length > 0 ? await all("activity", { actors: ids(shown) }) : [];
    return { shown, place, activity };
  }
  /** @type {Wire.Activity[]} */
  const everybody = await all("activity");
  const byId = new Map(everybody.map((each) => [each.actor.id, each]));
  const weight = (/** @type {Wire.Actor} */ { id }) => {
    const { running = [], running_in_conversations = 0, unread = 0 } = byId.get(id) ?? {};
    return order === "running" ? running.length + running_in_conversations : unread;
  };
  const { shown, place } = names.pageOf(agents.toSorted((a, b) => weight(b) - weight(a)));
  return { shown, place, activity: shown.flatMap(({ id }) => byId.get(id) ?? []) };
}

/**
 * @param {{agent: Wire.Actor, activity?: Wire.Activity, squads: (Wire.Named & {paused: boolean})[]}} data
 */
function row({ agent, activity, squads }) {
  const { unread = 0, skipped = 0, seen_at = null, running = [] } = activity ?? {};
  const { running_in_conversations: answering = 0, held_back } = activity ?? {};
  const park = held_back?.code === "provider_limit" && held_back;
  const muted = (/** @type {string | number} */ text) => h("span", { class: "muted" }, text);
  return [
    [
      h(
        "span",
        { class: "some" },
        person(agent),
        agent.archived && pill("archived"),
        (agent.paused || squads.some((squad) => squad.paused)) &&
          pausedMark(agent, agent.paused ? "paused" : "squad paused"),
        park && pill("held", "parked"),
      ),
      park && h("p", { class: "warning" }, sentence(park.detail)),
      agent.description !== "" &&
        h("p", { class: "description", dir: "auto", title: agent.description }, agent.description),
    ],
    some(squads, (squad) => h("a", { href: `#/agents?squad=${squad.id}` }, name(squad))),
    unread > 0 ? pill("delivered", unread) : muted(0),
    skipped > 0 ? pill("held", skipped) : muted(0),
    running.length + answering > 0 ? "at work" : seen_at ? time(seen_at) : muted("never"),
    [
      some(running, ({ task_id, issue_number, issue_title }) =>
        h("a", { href: `#/tasks/${task_id}` }, `#${issue_number} `, h("bdi", {}, issue_title)),
      ),
      answering > 0 && muted(`in ${count(answering, "conversation")}`),
    ],
    !agent.archived && [
      park && pauseButton(`agents/${agent.id}`, agent.name, true, true),
      pauseButton(`agents/${agent.id}`, agent.name, agent.paused, true),
    ],
  ];
}

/**
 * @template T
 * @param {T[]} items
 * @param {(item: T) => Node} draw
 */
function some(items, draw) {
  const shown = items.map(draw);
  const rest = shown.splice(MOST_NAMED);
  const fold = h(
    "details",
    {},
    h("summary", {}, `${rest.length} more`),
    h("div", { class: "some" }, rest),
  );
  return shown.length > 0 && h("div", { class: "some" }, shown, rest.length > 0 && fold);
}

/** @param {number} total */
function nothing(total) {
  if (total > 0) return empty("No agent matches.");
  return empty(
    "No agents yet. Add one with ",
    h("code", {}, "squadpost agent create"),
    ", or a team with ",
    h("code", {}, "squadpost apply"),
    ".",
  );
}
