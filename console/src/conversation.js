// The page of a channel or a direct conversation.

import { ApiError } from "./api.js";
import { composer } from "./composer.js";
import { Region, h } from "./dom.js";
import { conversationName } from "./links.js";
import { me } from "./session.js";
import { threadNeeds } from "./thread-needs.js";
import { Thread } from "./thread.js";
import { empty, pageHead, section } from "./widgets.js";

/**
 * @param {import("./main.js").Visit} visit
 * @returns {import("./main.js").Page}
 */
export function page(visit) {
  const { id } = visit;
  const [head, needs, thread] = [new Region(), threadNeeds(id), new Thread(visit)];
  /** @type {object | undefined} */
  let address;
  const writer = composer({
    draft: `message in ${id}`,
    path: "messages",
    request: ({ body }) => ({ ...address, body }),
    isReady: () => address !== undefined,
    // Two who have come to share a squad since talk in that squad's conversation.
    onPosted: ({ thread_id }) => (location.hash = `#/threads/${thread_id}`),
  });
  const onlooker = h(
    "p",
    { class: "empty" },
    "You are not in this conversation, and so can only read it.",
  );
  const body = h(
    "div",
    { hidden: true },
    needs.node,
    section("Messages", thread.node, writer.node, onlooker),
  );

  async function load() {
    try {
      await show();
    } catch (error) {
      // One who is not in it may read it only while something there waits for them.
      if (!(error instanceof ApiError && error.status === 403)) throw error;
      body.hidden = true;
      head.show(error.message, () => empty("Nothing here waits for you. ", error.message));
    }
  }

  async function show() {
    const [summary] = await Promise.all([needs.load(), thread.load()]);
    const { conversation } = summary;
    if (!body.isConnected) return;
    if (!conversation) return location.replace(`#/issues/${id}`);
    address = addressOf(conversation);
    writer.keepInPlace(() => {
      [body.hidden, writer.node.hidden, onlooker.hidden] = [false, !address, Boolean(address)];
      head.show(conversation, () => pageHead(conversationName(conversation)));
      needs.show(summary);
      thread.draw();
    });
    await writer.foresee();
  }

  return { title: "Conversation", content: [head.node, body], load, everyMs: 2000 };
}

/**
 * How a message gets there, if one of mine can.
 * @param {Wire.Participants} participants
 */
function addressOf({ between, squad }) {
  if (between.length === 0) return { channel: squad?.id };
  const others = between.filter(({ id }) => id !== me().id);
  return others.length < between.length ? { to: others[0]?.id, squad: squad?.id } : undefined;
}
