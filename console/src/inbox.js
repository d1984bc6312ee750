// The human's own inbox, newest first. Looking moves nothing: only the buttons do.

import { action } from "./actions.js";
import { call, get } from "./api.js";
import { Region, h } from "./dom.js";
import { markdown, parse } from "./markdown.js";
import { Pager } from "./paging.js";
import { me } from "./session.js";
import { clamped, listCard, name, person, pill, time } from "./widgets.js";
import * as words from "./words.js";

const PAGE = 20;

/** @param {import("./main.js").Visit} visit */
export function inbox(visit) {
  const [pager, tools] = [new Pager(visit), new Region(h("p", { class: "list-head" }))];
  const list = listCard((message) => message.id, row, "No mail yet.", pager.node);
  list.node.prepend(tools.node);

  async function load() {
    /** @type {Wire.Message[]} */
    const messages = await pager.read("inbox", { newest_first: true, limit: PAGE });
    /** @type {Wire.Page_Activity} */
    const activity = await get("activity", { actors: me().id });
    await parse(messages.map((message) => message.body));
    list.show(messages);
    const unread = activity.items[0]?.unread ?? 0;
    const newest = visit.query.has("pages") ? undefined : messages[0];
    const unseen = unread - messages.filter((message) => !message.dealt_with).length;
    tools.show([unread, newest?.cursor, unseen], () => [
      unread > 0 && h("span", {}, `${unread.toLocaleString("en")} unread`),
      unread > 0 && newest && markAllButton(newest, unseen),
    ]);
  }

  return { node: list.node, load };
}

/**
 * What arrives after `newest` stays unread.
 * @param {Wire.Message} newest
 * @param {number} unseen How many of the unread are on other pages.
 */
function markAllButton({ cursor }, unseen) {
  const mark = () =>
    call("POST", "inbox/ack", { body: { cursor } }).then(() => "Marked all as read.");
  const question = {
    title: "Mark all as read?",
    detail: `That includes ${words.count(unseen, "unread message")} on later pages.`,
    yes: "Mark all as read",
  };
  return action("Mark all as read", mark, {}, unseen > 0 ? question : undefined);
}

/** @param {Wire.Message} message */
function row(message) {
  const { from, via, body, sent_at, cursor, dealt_with } = message;
  const mark = () =>
    call("POST", "inbox/read", { body: { cursor } }).then(
      () => `Marked the message from ${from.name} as read.`,
    );
  const head = h(
    "div",
    { class: "comment-head" },
    person(from),
    !dealt_with && pill("delivered", "unread"),
    h("span", {}, message.ask ? "asks" : words.via(via)),
    time(sent_at),
    place(message),
    !dealt_with && action("Mark as read", mark, { class: "quiet" }),
  );
  return h("div", {}, head, clamped(markdown(body)));
}

/** @param {Wire.Message} message */
function place({ issue_id, issue_number, issue_title, thread_id, comment_seq, via, squad }) {
  if (issue_id) {
    return h(
      "a",
      { href: `#/issues/${issue_id}?c=${comment_seq}` },
      `#${issue_number} `,
      h("bdi", {}, issue_title),
    );
  }
  const label =
    via === "channel" && squad ? ["The channel of ", name(squad)] : "Open the conversation";
  return h("a", { href: `#/threads/${thread_id}?c=${comment_seq}` }, label);
}
