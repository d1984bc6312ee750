"""A runtime under a budget: where it is stopped, and whether it goes on from there."""

import math
import time

from harness import PATIENCE, Step, check, eventually
from model import CACHED, FRESH, OUTPUT, PRICES, Json, ToolCall
from runner import RunnerTrial, does

# What one model call counts for, in each unit of a budget.
CALL = {
    "tokens": FRESH + OUTPUT,
    "usd": (
        FRESH * PRICES["input"]
        + CACHED * PRICES["cache_read"]
        + OUTPUT * PRICES["output"]
    )
    / 1e6,
}
# The work takes so many tool calls, and the budget is used up in the middle of a call.
STEPS, BUDGET_IN_CALLS = 12, 4.5
# The runtimes that say what a call has cost.
PRICED = ["claude", "opencode"]


class BudgetTrial(RunnerTrial):
    def work(self) -> list[Step]:
        """A model that needs a second for each answer. It asks again for a step that did not run."""

        def step() -> ToolCall | None:
            is_done = self.steps_done() >= STEPS
            time.sleep(1)
            # Gemini CLI ends a turn that repeats one call.
            command = f"echo {len(self.requests)}; echo >> {self.home}/steps"
            return None if is_done else self.launch.shell(command)

        self.requests = []
        (self.home / "steps").write_text("")
        return [step] * (4 * STEPS)

    def steps_done(self) -> int:
        return len((self.home / "steps").read_text())

    def has(self, agent: str, cause: str) -> bool:
        return (self.task(agent)["cause"] or {}).get("code") == cause

    def spent(self, agent: str, unit: str) -> float:
        """In model calls."""
        used: Json = self.squadpost("usage", "--agent", agent)
        tokens = used["input_tokens"] + used["output_tokens"]
        return round(float(used["usd"] if unit == "usd" else tokens) / CALL[unit], 2)

    def limit(self, issue: str, unit: str, calls: float) -> None:
        amount = calls * CALL[unit]
        limit = f"{amount:.6f}" if unit == "usd" else str(math.ceil(amount))
        self.squadpost("budget", "set", "--issue", issue, f"--{unit}", limit)

    def is_stopped(self, unit: str) -> None:
        agent = f"within-{unit}"
        issue = self.assign(agent)
        self.limit(issue, unit, BUDGET_IN_CALLS)
        self.steps = self.work()
        with self.running(*self.runner(agent, "--access", "full")):
            eventually(
                "the budget holds the task",
                lambda: self.has(agent, "budget") or self.task(agent)["ended_at"],
            )
            spent, begun = self.spent(agent, unit), len(self.requests)
            print(
                f"measured: under {unit} for {BUDGET_IN_CALLS} calls, {spent} were counted and "
                f"{begun} begun, in {len(self.runs(agent))} runs that did {self.steps_done()} steps"
            )
            check(f"{unit} stop it within one call", spent, math.ceil(BUDGET_IN_CALLS))
            # Only Claude Code's own cap comes before the next request.
            unanswered = 0 if (self.runtime, unit) == ("claude", "usd") else 1
            check("with no further call answered", begun <= spent + unanswered, True)
            check("at no cost in attempts", self.task(agent)["attempt"], 0)
            eventually("a human is told", lambda: self.get("/attention")["items"])

            self.limit(issue, unit, 100)
            eventually("the task ends", lambda: self.task(agent)["ended_at"])
        task, sessions = self.task(agent), {it["session_id"] for it in self.runs(agent)}
        found = (task["outcome"], task["attempt"], len(sessions), self.steps_done())
        check(
            "once raised, it finishes in its session", found, ("answered", 1, 1, STEPS)
        )

    def counts_subagents(self, unit: str) -> None:
        """All the work goes to a subagent, if the model is offered one."""
        agent = f"delegating-{unit}"
        self.limit(self.assign(agent), unit, BUDGET_IN_CALLS)
        call = self.launch.subagent
        self.steps = (does(call) if call else []) + self.work()
        with self.running(*self.runner(agent, "--access", "full")):
            eventually(
                "the budget holds the task",
                lambda: self.has(agent, "budget") or self.task(agent)["ended_at"],
            )
        spent, begun = self.spent(agent, unit), len(self.requests)
        print(f"measured: with a subagent, {spent} were counted and {begun} begun")
        check(f"{unit} stop a subagent too", (spent, begun <= 6), (5, True))
        if not call:
            check("it is offered none", any(self.seen('"spawn_agent"')), False)

    def moves_on_small_allowances(self) -> None:
        issue = self.assign("slow")
        self.limit(issue, "usd", 1.9)
        self.steps = self.work()
        with self.running(*self.runner("slow", "--access", "full")):
            eventually("the budget holds the task", lambda: self.has("slow", "budget"))
        found = (self.steps_done(), self.spent("slow", "usd"))
        check("a call that is dearer than its allowance gets done", found, (1, 2))

    def is_paused_now(self) -> None:
        self.assign("halted")
        self.steps = self.work()
        command = self.runner(
            "halted", "--access", "full", "--once", "--lease-seconds", "9"
        )
        with self.running(*command) as runner:
            eventually("it is at work", lambda: self.steps_done() > 1)
            self.squadpost("pause", "halted", "--now")
            runner.communicate(timeout=PATIENCE)
        found = (self.steps_done() < STEPS, self.task("halted")["attempt"])
        check("pause --now stops it at no cost in attempts", found, (True, 0))
        check("and its tokens are known", self.spent("halted", "tokens") >= 1, True)
        if self.runtime in PRICED:
            check("and its dollars are known", self.spent("halted", "usd") >= 1, True)

    def run(self) -> None:
        self.prepare()
        with self.serving():
            if self.runtime in PRICED:
                self.is_stopped("usd")
                self.counts_subagents("usd")
            self.is_stopped("tokens")
            self.counts_subagents("tokens")
            if self.runtime == "claude":
                self.moves_on_small_allowances()
            self.is_paused_now()
