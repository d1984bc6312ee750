"""`examples/overnight`, with Claude Code and Codex as its agents.

The mock model answers each briefing by having the runtime run the example's script, and ends the
turn with what that has printed. On the way, the lead meets a rate limit and `up` is killed.
"""

import re
import shutil
import subprocess
import threading
from functools import partial
from pathlib import Path

import model
from harness import PATIENCE, check, eventually
from launch import LIMIT, RUNTIMES, Launch, Place
from model import Json, Refusal, ToolCall
from runner import RunnerTrial

EXAMPLE = Path(__file__).parents[2] / "examples/overnight"
CAST = {"lead": "codex", "dev": "claude"}
SCRIPT = 'printf "<words>%s</words>" "$(sh agent.sh "$SQUADPOST_AGENT_NAME")"'
READY = ("finished", "passed", "ready")
MORNING = [
    *[READY] * 3,
    ("finished", "tests_changed", None),
    ("failed", None, None),
]
# The runs that meet the limit and the kill have spent nothing and are handed back, so neither counts.
RUNS = {"lead": 10, "dev": 7}


def tool_output(request: Json) -> str | None:
    """What the request ends with, if that is the output of a tool."""
    if "input" in request:
        return request["input"][-1].get("output")  # type: ignore[no-any-return]
    last = next(it for it in reversed(request["messages"]) if it["role"] == "user")
    blocks = [] if isinstance(last["content"], str) else last["content"]
    return next((it["content"] for it in blocks if it["type"] == "tool_result"), None)


class NightTrial(RunnerTrial):
    def __init__(self, runtime: str, modules: Path, home: Path) -> None:
        super().__init__(runtime, modules, home)
        self.launches: dict[str, Launch] = {}
        for name in CAST.values():
            url = model.serve(partial(self.play, name))
            self.launches[name] = RUNTIMES[name](
                Place(modules, home, self.project, url)
            )
        self.launch = self.launches[runtime]
        self.was_limited = False
        self.is_thinking, self.was_killed = threading.Event(), threading.Event()

    def play(self, runtime: str, request: Json) -> ToolCall | Refusal | str:
        if not self.was_limited:
            self.was_limited = True
            return Refusal(429, LIMIT, {})
        self.is_thinking.set()
        self.was_killed.wait(PATIENCE)
        output = tool_output(request)
        if output is None:
            return self.launches[runtime].shell(SCRIPT)
        words = re.search("<words>(.*)</words>", output, re.DOTALL)
        if words is None:
            return f"The script has printed no words: {output}"
        return words[1] or "I have given up."

    def prepare(self) -> None:
        for name, launch in self.launches.items():
            self.install(name, launch)
            self.variables |= launch.variables
        shutil.copytree(EXAMPLE, self.project, dirs_exist_ok=True)
        team = self.project / "team.toml"
        team.write_text(
            re.sub(
                r'command = .*"(\w+)"\]',
                lambda role: f'runtime = "{CAST[role[1]]}"\naccess = "full"',
                team.read_text(),
            )
        )
        self.commit_all()

    def standing(self) -> list[tuple[str, str | None, str | None]]:
        issues = reversed(self.squadpost("issue", "list")["items"])
        return [
            (it["progress"], (it["check"] or {}).get("verdict"), it["landing"])
            for it in issues
        ]

    def await_up(self, times: int) -> None:
        log = self.home / "log"
        eventually("the team is up", lambda: log.read_text().count("Ctrl-C") == times)

    def run(self) -> None:
        self.prepare()
        with self.running("squadpost", "up"):
            self.await_up(1)
            self.squadpost("issue", "import", "backlog.md", "--assignee", "team")
            eventually("the lead is back after its limit", self.is_thinking.is_set)
        self.was_killed.set()
        with self.running("squadpost", "up"):
            self.await_up(2)
            eventually("it is morning", lambda: self.standing() == MORNING)
            runs = {it: self.squadpost("usage", "--agent", it)["runs"] for it in CAST}
            check("each agent's runs", runs, RUNS)
            self.squadpost("merge")
        check("three issues land", self.git("rev-list", "--count", "HEAD"), "4\n")
        tests = subprocess.run(["sh", "test.sh"], cwd=self.project, check=False)
        check("the tests pass on the base", tests.returncode, 0)
        test = (self.project / "tests/total.sh").read_text()
        check("the weakened test has not landed", "# expect" in test, False)
