"""A runtime under `squadpost run`: it edits, tests, resumes, and meets limits."""

import json
import shlex
import shutil
import subprocess
import urllib.request
from functools import partial

from harness import PATIENCE, Step, Trial, check
from launch import Launch, write
from model import CACHED, FRESH, OUTPUT, Json, Refusal, ToolCall

# Its verdict is put together, so that only a run of it can show it to the model.
TEST = 'grep -q 42 answer.txt && echo "TEST-$((40 + 2))-PASSED"\n'
UNLISTED = """python3 -c 'print("UNLISTED" + "-RAN")'"""
LOW_BALANCE = {
    "type": "invalid_request_error",
    "code": 400,
    "message": "Your credit balance is too low to access the API.",
}
FAULT = {"type": "api_error", "code": 500, "message": "Something went wrong."}


def answers(count: int) -> list[int]:
    return [FRESH * count, CACHED * count, OUTPUT * count]


def tokens(run: Json) -> list[int]:
    return [run["usage"][f"{kind}_tokens"] for kind in ["input", "cached", "output"]]


def does(*calls: ToolCall | Refusal) -> list[Step]:
    return [partial(lambda it: it, call) for call in calls]


class RunnerTrial(Trial):
    def git(self, *words: str) -> str:
        who = ["-c", "user.name=Trial", "-c", "user.email=trial@example.invalid"]
        return subprocess.check_output(
            ["git", *who, *words], cwd=self.project, env=self.variables, text=True
        )

    def get(self, path: str) -> Json:
        data = self.home / ".local/share/squadpost"
        url = json.loads((data / "local.json").read_text())["url"]
        token = (data / "data/owner.token").read_text().strip()
        request = urllib.request.Request(
            f"{url}/v1{path}", headers={"authorization": f"Bearer {token}"}
        )
        with urllib.request.urlopen(request, timeout=PATIENCE) as answer:
            return dict(json.load(answer))

    def assign(self, agent: str) -> str:
        self.squadpost("agent", "create", agent)
        issue = self.squadpost("issue", "create", "Find it", "--assignee", agent)
        return str(issue["id"])

    def runner(self, agent: str, *options: str) -> list[str]:
        command = ["squadpost", "run", "--worktree", "--verbose", "--agent", agent]
        command += ["--runtime", self.runtime, *options]
        return [*command, "--", *self.launch.arguments]

    def task(self, agent: str) -> Json:
        """The agent's newest."""
        tasks = self.get(f"/tasks?agent={agent}")["items"]
        return dict(max(tasks, key=lambda task: task["created_at"]))

    def runs(self, agent: str) -> list[Json]:
        return list(self.get(f"/tasks/{self.task(agent)['id']}/runs")["items"])

    def install(self, name: str, launch: Launch) -> None:
        """Puts a runtime on the PATH."""
        program = self.home / "bin" / name
        write(program, f'#!/bin/sh\nexec {shlex.join(launch.program)} "$@"\n')
        program.chmod(0o755)
        self.variables["PATH"] += f":{program.parent}"

    def commit_all(self) -> None:
        for words in [["init", "-q"], ["add", "."], ["commit", "-qm", "Begin"]]:
            self.git(*words)

    def prepare(self) -> None:
        self.install(self.runtime, self.launch)
        write(self.project / "test.sh", TEST)
        self.commit_all()

    def once(self, agent: str, steps: list[Step], *options: str) -> tuple[Json, Json]:
        """Makes one run, and returns its task and its record."""
        self.requests, self.steps = [], steps
        command = self.runner(agent, "--once", "--wait", "60", *options)
        with self.running(*command) as runner:
            runner.communicate(timeout=PATIENCE)
        return self.task(agent), self.runs(agent)[-1]

    def works(self, issue: str) -> Json:
        commands = ["sh test.sh", f"squadpost comment {issue} Halfway", UNLISTED]
        calls = [self.launch.create("answer.txt", "42")]
        calls += map(self.launch.shell, commands)
        task, run = self.once("ada", does(*calls), "--allow", "sh test.sh")

        check("its task is answered", task["outcome"], "answered")
        edited = self.git("show", f"{run['code']['commit']}:answer.txt")
        check("it edits a file, which is committed", edited.strip(), "42")
        check("it runs a test", self.seen("TEST-42-PASSED")[:3], [0, 0, 1])
        check("it reports its usage", tokens(run), answers(5))
        comments = self.get(f"/issues/{issue}/comments")["items"]
        progress, result = (comment["body"] for comment in comments[-2:])
        check("it calls squadpost", progress, "Halfway")
        check("its last words are the result", result.splitlines()[0], "Done.")
        # Codex has no list, and runs any command.
        is_denied = self.runtime != "codex"
        ran, is_named = any(self.seen("UNLISTED-RAN")), "UNLISTED" in result
        check(
            "a command that is not allowed", (ran, is_named), (not is_denied, is_denied)
        )
        log = json.dumps(self.squadpost("task", "log", task["id"]))
        check("its log has each tool call", log.count("[tool]"), len(calls))
        check("and what a command printed", log.count("[output] TEST-42-PASSED"), 1)
        check("and its status", "[exit] 0" in log, self.runtime != "gemini")
        return run

    def resumes(self, issue: str, first: Json) -> None:
        self.squadpost("comment", issue, "FOLLOW-UP")
        _, run = self.once("ada", [])
        check("it resumes its session", run["session_id"], first["session_id"])
        heard = [self.seen(words)[0] for words in ["TEST-42-PASSED", "FOLLOW-UP"]]
        check("with its history and what is new", heard, [1, 1])
        check("and counts only this run's usage", tokens(run), answers(1))

    def starts_afresh(self, issue: str, first: Json) -> None:
        for state in ["opencode", "squadpost/runtimes"]:
            shutil.rmtree(self.home / ".local/share" / state, ignore_errors=True)
        self.squadpost("comment", issue, "ONCE-MORE")
        steps = does(self.launch.shell(UNLISTED))
        task, run = self.once("ada", steps, "--access", "full")
        is_new = run["session_id"] != first["session_id"]
        found = (task["outcome"], task["attempt"], is_new)
        check("a session that is gone costs no attempt", found, ("answered", 1, True))
        check("full access runs any command", self.seen("UNLISTED-RAN"), [0, 1])

    def goes_on_after_a_question(self, issue: str) -> None:
        """opencode would ask before it reads outside its folder, and nobody is there."""
        self.squadpost("comment", issue, "LOOK-OUTSIDE")
        steps = does(ToolCall("read", {"filePath": "/etc/passwd"}))
        task, run = self.once("ada", steps)
        found = (
            task["outcome"],
            run["last_words"].split()[0],
            "denied" in run["last_words"],
        )
        check(
            "it goes on after a tool that needs asking",
            found,
            ("answered", "Done.", True),
        )

    def is_parked(self, agent: str, what: str, refusal: Refusal) -> None:
        self.assign(agent)
        task, _ = self.once(agent, does(*[refusal] * 50), "--timeout", "45")
        found = (bool(self.requests), task["attempt"], task["cause"]["code"])
        check(
            f"{what} parks it and costs no attempt", found, (True, 0, "provider_limit")
        )

    def run(self) -> None:
        self.prepare()
        with self.serving():
            issue = self.assign("ada")
            first = self.works(issue)
            self.resumes(issue, first)
            self.starts_afresh(issue, first)
            if self.runtime == "opencode":
                self.goes_on_after_a_question(issue)
            self.is_parked("bo", "a rate limit", self.launch.limit)
            self.is_parked("di", "a low balance", Refusal(400, LOW_BALANCE, {}))
            self.is_parked("ed", "a provider's error", Refusal(500, FAULT, {}))
            bad_key = {"type": "authentication_error", "code": 401, "message": "No."}
            self.is_parked("cy", "a bad login", Refusal(401, bad_key, {}))
            check(
                "only the login needs a human", len(self.get("/attention")["items"]), 1
            )
