"""Claude Code meets its limit in the middle of a task, and Codex finishes it."""

import json

import model
from harness import check, eventually
from launch import RUNTIMES, Place
from model import Json, ToolCall
from runner import RunnerTrial, does


class FallbackTrial(RunnerTrial):
    def run(self) -> None:
        heard: list[str] = []

        def play_codex(request: Json) -> ToolCall | None:
            heard.append(json.dumps(request))
            return codex.shell("sh test.sh") if len(heard) == 1 else None

        place = Place(self.modules, self.home, self.project, model.serve(play_codex))
        codex = RUNTIMES["codex"](place)
        self.install("codex", codex)
        self.variables |= codex.variables
        self.prepare()
        edit = self.launch.create("answer.txt", "42")
        self.steps = does(edit, *[self.launch.limit] * 20)
        with self.serving():
            self.assign("ada")
            with self.running(*self.runner("ada", "--fallback", "codex")):
                eventually("the task ends", lambda: self.task("ada")["ended_at"])
            task, runs = self.task("ada"), self.runs("ada")
        found = (task["outcome"], task["attempt"], [run["runtime"] for run in runs])
        check("Codex takes over", found, ("answered", 1, ["claude", "codex"]))
        check("with the end of the log", "[tool] Write" in heard[0], True)
        check("and the work so far", "TEST-42-PASSED" in heard[1], True)
