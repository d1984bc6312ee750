"""`examples/overnight`, with Claude Code and Codex as its agents.

The mock model answers each briefing by having the runtime run the example's script, and ends the
turn with what that has printed.
"""

import json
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
CAST = {"lead": "claude", "coder": "claude", "tester": "codex", "reviewer": "codex"}
# The run that is killed has spent nothing, and is handed back, so it does not count.
RUNS = {"lead": 5, "coder": 3, "tester": 2, "reviewer": 2}
SCRIPT = (
    "report=$(mktemp); export SQUADPOST_REPORT=$report EXAMPLE_WORK_SECONDS=0; "
    'words=$(python3 -B agent.py "${SQUADPOST_AGENT_NAME#night-}" 2>/dev/null); '
    'printf "<words>%s</words>" "$words"; cat "$report"'
)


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
        for name in set(CAST.values()):
            url = model.serve(partial(self.play, name))
            self.launches[name] = RUNTIMES[name](
                Place(modules, home, self.project, url)
            )
        self.launch = self.launches[runtime]
        self.is_limited, self.is_thinking = False, threading.Event()
        self.was_killed = threading.Event()

    def play(self, runtime: str, request: Json) -> ToolCall | Refusal | str:
        output = tool_output(request)
        if output is None:
            if runtime == CAST["tester"] and self.is_limited:
                self.is_thinking.set()
                self.was_killed.wait(PATIENCE)
            return self.launches[runtime].shell(SCRIPT)
        if '"limit"' in output:
            self.is_limited = True
            return Refusal(429, LIMIT, {})
        words = re.search("<words>(.*)</words>", output, re.DOTALL)
        return words[1] if words else f"The script has printed no words: {output}"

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

    def run(self) -> None:
        self.prepare()
        runner = ["squadpost", "run", "--team", "team.toml", "--lease-seconds", "15"]
        with self.serving():
            self.squadpost("apply", "team.toml")
            opening = ["Add discounts", "--assignee", "night-shop"]
            self.squadpost("issue", "create", *opening, "--budget-runs", "20")
            with self.running(*runner):
                eventually(
                    "the tester is back after its limit", self.is_thinking.is_set
                )
            self.was_killed.set()
            asked = [item["kind"] for item in self.get("/attention")["items"]]
            check("its human has one question", asked, ["question"])
            self.squadpost("comment", "1", "Down")
            with self.running(*runner):
                eventually(
                    "the issue is finished",
                    lambda: self.get("/issues/1")["progress"] == "finished",
                )
            self.check_the_morning()

    def check_the_morning(self) -> None:
        runs = {
            role: self.get(f"/usage?issue=1&agent=night-{role}")["runs"]
            for role in CAST
        }
        check("each agent's runs", runs, RUNS)
        comments = json.dumps(self.get("/issues/1/comments"))
        check("it is rejected once", comments.count('"Rejected'), 1)
        answer = self.squadpost("inbox", "--history")["items"]
        answers = [
            it["body"] for it in answer if it["body"].startswith("Discounts work")
        ]
        check("its human gets one answer", len(answers), 1)
        self.git("switch", "--quiet", "--detach", answers[0].split("`")[1])
        tests = subprocess.run(
            ["python3", "-B", "-m", "unittest"],
            cwd=self.project,
            capture_output=True,
            text=True,
            check=False,
        )
        passed = (tests.returncode, "Ran 3 tests" in tests.stderr)
        check("the tests pass on the branch that it names", passed, (0, True))
