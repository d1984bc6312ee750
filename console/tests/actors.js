// Agents and humans who use the API, to give the console something to show.

import assert from "node:assert/strict";
import { randomBytes } from "node:crypto";

export class Actor {
  constructor(url, fields) {
    Object.assign(this, fields, { url });
  }

  async call(method, path, body) {
    const headers = { authorization: `Bearer ${this.token}` };
    const answer = await fetch(`${this.url}/v1/${path}`, {
      method,
      headers,
      body: JSON.stringify(body),
    });
    const text = await answer.text();
    assert(answer.ok, `${method} ${path}: ${text}`);
    return text && JSON.parse(text);
  }

  get = (path) => this.call("GET", path);
  post = (path, body = {}) => this.call("POST", path, body);
  patch = (path, body) => this.call("PATCH", path, body);
  say = (issue, body, more) => this.post(`issues/${issue.id}/comments`, { body, ...more });

  async create(kind, name, description, more) {
    return new Actor(this.url, await this.post(kind, { name, description, ...more }));
  }

  async claim() {
    // A stack waits for less time than it is asked to.
    for (const deadline = Date.now() + 60_000; Date.now() < deadline;) {
      const task = await this.post("tasks/claim", { wait: 5, lease_seconds: 600, messages: true });
      if (task) return task;
    }
    assert.fail(`${this.name} got no task`);
  }

  /** The status of a comment's first receipt, as it stands. */
  async fate({ thread_id, seq }) {
    const { items } = await this.get(`threads/${thread_id}/comments?after=${seq - 1}&limit=1`);
    return items[0].receipts[0].status;
  }

  bodies = async ({ id }) => (await this.get(`threads/${id}/comments`)).items.map((it) => it.body);

  report = (task, how, result, more) =>
    this.post(`tasks/${task.id}/${how}`, { lease: task.lease, result, ...more });

  async read() {
    const { cursor } = await this.post("inbox/poll", { from: "start", wait: 25 });
    await this.post("inbox/ack", { cursor });
  }

  /** Fails a task until it is tried no more. */
  async giveUp(error) {
    while ((await this.report(await this.claim(), "fail", error)).state !== "failed");
  }
}

/** The squad `web`, of `lead`, `web-dev` and `reviewer`, has an issue. `data-dev` is outside. */
export async function team(owner) {
  const lead = await owner.create("agents", "lead", "Plans, delegates and merges");
  const dev = await owner.create("agents", "web-dev", "Front end");
  const reviewer = await owner.create("agents", "reviewer", "Reads every change");
  const outsider = await owner.create("agents", "data-dev", "Pipelines and migrations");
  const web = await owner.post("squads", {
    name: "web",
    leader: lead.id,
    members: [dev.id, reviewer.id],
    instructions: "Ship small changes.",
  });
  await owner.post("squads", { name: "data", leader: outsider.id });
  const body = "Signing in hangs on **Safari** since the last release.";
  const issue = await owner.post("issues", { title: "Fix the login page", body, assignee: "web" });
  return { lead, dev, reviewer, outsider, web, issue };
}

/** An agent of its own, with an issue that is assigned to it. */
export async function hire(owner, name, title, more) {
  const agent = await owner.create("agents", name);
  return { agent, issue: await owner.post("issues", { title, assignee: agent.id, ...more }) };
}

/** Ends the agent's task as a runner does, with new code that passes unless `check` says more. */
export async function deliver(agent, result, { check, diff }, task) {
  task ??= await agent.claim();
  const commit = randomBytes(20).toString("hex");
  const title = task.issue_title.toLowerCase().replaceAll(" ", "-");
  const code = {
    branch: `squadpost/${task.issue_number}-${title}`,
    commit,
    base: "main",
    start: "0".repeat(40),
    files: 2,
    insertions: 3,
    deletions: 2,
  };
  const change = { code, check: { commit, succeeded: true, ...check }, diff, is_author: true };
  await agent.report(task, "complete", result, { change, usage: { usd: 0.42 } });
  return commit;
}

/** Two new agents go on until the loop guard holds `held`. It takes `loop_pair_turns: 1`. */
export async function loop(owner, word) {
  const issue = await owner.post("issues", { title: `Loop ${word}` });
  const ping = await owner.create("agents", `ping-${word}`);
  const pong = await owner.create("agents", `pong-${word}`);
  await ping.say(issue, `@${pong.name} ping`);
  return { issue, held: await pong.say(issue, `@${ping.name} pong`) };
}
