"""A service, a mock model and a real runtime, in a scratch home."""

import json
import os
import subprocess
import sys
import time
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import model
from launch import RUNTIMES, Place
from model import Json, Refusal, ToolCall

PATIENCE = 300

# What the model does with one request.
Step = Callable[[], ToolCall | Refusal | None]


def eventually(what: str, holds: Callable[[], object]) -> None:
    deadline = time.monotonic() + PATIENCE
    while not holds():
        if time.monotonic() > deadline:
            sys.exit(f"FAILED: it never happened that {what}")
        time.sleep(0.1)


def check(what: str, found: object, expected: object) -> None:
    if found != expected:
        sys.exit(f"FAILED: {what}: expected {expected}, found {found}")
    print(f"ok: {what}", flush=True)


class Trial:
    def __init__(self, runtime: str, modules: Path, home: Path) -> None:
        self.runtime, self.home, self.project = runtime, home, home / "my project"
        self.project.mkdir()
        self.modules = modules
        self.requests: list[str] = []
        self.steps: list[Step] = []
        self.launch = RUNTIMES[runtime](
            Place(modules, home, self.project, model.serve(self.answer))
        )
        scratch = ["HOME", "TMPDIR", "XDG_RUNTIME_DIR", "CLAUDE_CODE_TMPDIR"]
        self.variables = {
            "PATH": os.environ["PATH"],
            **dict.fromkeys(scratch, str(home)),
        }

    def answer(self, request: Json) -> ToolCall | Refusal | None:
        self.requests.append(json.dumps(request))
        try:
            return self.steps.pop(0)() if self.steps else None
        except (subprocess.CalledProcessError, SystemExit):
            traceback.print_exc()
            return None

    def squadpost(self, *words: str) -> Any:
        command = ["squadpost", "--json", *words]
        return json.loads(
            subprocess.check_output(command, cwd=self.project, env=self.variables)
        )

    def seen(self, word: str) -> list[int]:
        """How often each request to the model has held `word`."""
        return [request.count(word) for request in self.requests]

    @contextmanager
    def running(self, *command: str, **extra: str) -> Iterator["subprocess.Popen[str]"]:
        variables = {**self.variables, **self.launch.variables, **extra}
        with open(self.home / "log", "a") as log:
            process = subprocess.Popen(
                command,
                cwd=self.project,
                env={"PWD": str(self.project), **variables},
                stdin=subprocess.PIPE,
                stdout=log,
                stderr=log,
                text=True,
            )
        try:
            yield process
        finally:
            process.kill()
            process.wait()

    @contextmanager
    def serving(self) -> Iterator[None]:
        with self.running("squadpost", "serve", "--listen", "127.0.0.1:0"):
            eventually(
                "the service is up",
                (self.home / ".local/share/squadpost/local.json").exists,
            )
            yield
