// The choice of page by the address's fragment.

import { replace } from "./dom.js";
import { frame } from "./frame.js";
import { keepFresh } from "./live.js";
import { linkHasCode, signIn } from "./session.js";

/**
 * @typedef {object} Visit
 * @property {string} id What follows the page's name in the address, if anything.
 * @property {URLSearchParams} query
 * @property {(changes: Record<string, string>) => void} ask Changes the query, and refreshes.
 *
 * @typedef {object} Page
 * @property {string} title
 * @property {import("./dom.js").Child} content
 * @property {() => Promise<void>} load
 * @property {number} everyMs
 *
 * @typedef {[tab: string, fetch: () => Promise<{page: (visit: Visit) => Page}>]} Route
 */

/** @type {Route} */
const HOME = ["overview", () => import("./overview.js")];
/**
 * Pages load on demand: on Lambda, each file that is fetched at once takes a concurrency slot.
 * @type {Record<string, Route>}
 */
const ROUTES = {
  "/attention": ["overview", () => import("./attention.js")],
  "/landing": ["overview", () => import("./landing.js")],
  "/tasks": ["overview", () => import("./tasks.js")],
  "/tasks/ID": ["issues", () => import("./task.js")],
  "/issues": ["issues", () => import("./issues.js")],
  "/issues/ID": ["issues", () => import("./issue.js")],
  "/messages": ["messages", () => import("./messages.js")],
  "/threads/ID": ["messages", () => import("./conversation.js")],
  "/agents": ["agents", () => import("./agents.js")],
  "/holds": ["agents", () => import("./holds.js")],
  "/squads": ["squads", () => import("./squads.js")],
  "/spend": ["spend", () => import("./spend.js")],
  "/services": ["services", () => import("./services.js")],
  "/grid": ["grid", () => import("./grid.js")],
};

addEventListener("hashchange", () => linkHasCode() && location.reload());
await signIn();
const { main, markTab, report } = frame();

/**
 * How far each entry of the history was scrolled. The browser would go back there before the page
 * has its data.
 * @type {Map<number, number>}
 */
const places = new Map();
history.scrollRestoration = "manual";
let leaving = new AbortController();
addEventListener("hashchange", () => void visit());
await visit();

async function visit() {
  leaving.abort();
  const { signal } = (leaving = new AbortController());
  const entry = history.state?.entry ?? Math.random();
  history.replaceState({ entry }, "");
  const [, name = "", id = "", search = ""] =
    location.hash.match(/^#(\/[a-z]+)(?:\/([0-9a-f-]+))?(?:\?(.*))?$/) ?? [];
  const [tab, fetchPage] = ROUTES[id ? `${name}/ID` : name] ?? HOME;
  const module = await fetchPage().catch(() => undefined);
  if (signal.aborted) return;
  report(module ? "" : "Part of the console could not be fetched. Reload the page.");
  if (!module) return;

  const query = new URLSearchParams(search);
  const ask = (/** @type {Record<string, string>} */ changes) => {
    if (signal.aborted) return;
    for (const [key, value] of Object.entries(changes)) {
      if (value) query.set(key, value);
      else query.delete(key);
    }
    const path = `#${name || "/overview"}${id && `/${id}`}`;
    history.replaceState({ entry }, "", query.size ? `${path}?${query}` : path);
    void refresh();
  };
  const page = module.page({ id, query, ask });
  document.title = `${page.title} · Squadpost`;
  markTab(tab);
  replace(main, page.content);
  main.focus({ preventScroll: true });
  scrollTo(0, 0);
  const refresh = keepFresh(page.load, { everyMs: page.everyMs, signal, report });
  await refresh();
  if (signal.aborted) return;
  const place = places.get(entry);
  if (place !== undefined) scrollTo(0, place);
  signal.addEventListener("abort", () => places.set(entry, scrollY));
}
