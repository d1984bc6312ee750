// The page of the human's inbox and conversations, and of starting a new one.

import { opener } from "./actions.js";
import { all, get } from "./api.js";
import { composer } from "./composer.js";
import { partyField } from "./directory.js";
import { Region, h } from "./dom.js";
import { inbox } from "./inbox.js";
import { conversationName, threadLink } from "./links.js";
import { entry, listCard, name, pageHead, section, time } from "./widgets.js";

const CONVERSATIONS_IN_VIEW = 50;

/**
 * @param {import("./main.js").Visit} visit
 * @returns {import("./main.js").Page}
 */
export function page(visit) {
  const [mail, foot] = [inbox(visit), new Region(h("p", { class: "more" }))];
  const list = listCard(({ id }) => id, row, "No conversations yet.", foot.node);
  const writer = composer({
    draft: "new message",
    path: "messages",
    request,
    recipient: partyField("recipients", {
      required: true,
      placeholder: "An agent, a human, or a squad for its channel",
    }),
    onPosted: ({ thread_id }) => (location.hash = `#/threads/${thread_id}`),
  });
  writer.node.hidden = writer.isBlank;

  async function loadConversations() {
    /** @type {Wire.Conversation[]} */
    const found = await all("conversations");
    // The service has them by name.
    const sorted = found.toSorted(
      (a, b) => Date.parse(b.last.sent_at) - Date.parse(a.last.sent_at),
    );
    const older = sorted.splice(visit.query.has("all") ? Infinity : CONVERSATIONS_IN_VIEW).length;
    const onclick = () => visit.ask({ all: "true" });
    list.show(sorted);
    foot.show(older, () => older > 0 && h("button", { onclick }, `Show ${older} older`));
  }

  const load = async () =>
    void (await Promise.all([mail.load(), loadConversations(), writer.foresee()]));
  const content = [
    pageHead("Messages", opener("New message", writer.node, { class: "primary" })),
    writer.node,
    h(
      "div",
      { class: "columns" },
      section("Conversations", list.node),
      section("Your inbox", mail.node),
    ),
  ];
  return { title: "Messages", content, load, everyMs: 5000 };
}

/** @param {import("./composer.js").Fields} fields */
async function request({ to, body }) {
  /** @type {Wire.Party} */
  const { id, kind } = await get("lookup", { ref: to.trim() });
  return kind === "squad" ? { channel: id, body } : { to: id, body };
}

/** @param {Wire.Conversation} conversation */
function row({ id, participants, last }) {
  const excerpt = h("p", { class: "excerpt" }, name(last.from), ": ", h("bdi", {}, last.text));
  return entry(
    threadLink({ thread_id: id }, conversationName(participants)),
    time(last.sent_at),
    excerpt,
  );
}
