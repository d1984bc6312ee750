"""A comment on a real Gitea goes through a scripted squad to a pull request, and its merge.

It runs on the stack that SQUADPOST_TEST_STACK names, or else on the local service.
"""

import base64
import json
import os
import signal
import subprocess
import sys
import tempfile
import threading
from http.server import BaseHTTPRequestHandler
from pathlib import Path
from typing import ClassVar

import gitea
from harness import (
    SQUADPOST,
    WEBHOOK_SECRET,
    Daemon,
    Local,
    Service,
    eventually,
    listen,
    request,
)

TITLE = "The form is broken, 张桐"
TEAM = """
[agents.forge-lead]
command = ["python3", "{agent}"]

[agents.forge-worker]
command = ["python3", "{agent}"]

[squads.forge-squad]
leader = "forge-lead"
members = ["forge-worker"]

[humans.maintainer]

[forge]
api = "{api}"
repositories = ["acme/shop"]
logins = {{ ann = "maintainer" }}
"""


def descendants(ancestor):
    """The id and the command of each process below `ancestor`."""
    listing = ["ps", "-A", "-ww", "-o", "pid=", "-o", "ppid=", "-o", "args="]
    lines = subprocess.check_output(listing, text=True, errors="replace").splitlines()
    processes = [line.split(maxsplit=2) for line in lines]

    def below(parent):
        for pid, its_parent, command in processes:
            if its_parent == parent:
                yield int(pid), command
                yield from below(pid)

    return list(below(str(ancestor)))


class Killable(Local):
    def tick(self):
        """Saves waiting for its timer. This call may be the one that the crash cuts."""
        self.attempt("forge", "sync")

    def crash(self):
        self.daemon.kill()
        self.start()

    def leavings(self):
        self("export", "export.jsonl", "--data", "data")
        files = [self.home / "export.jsonl", self.home / "serve.log"]
        files += (self.home / "data").glob("*")
        return b"".join(file.read_bytes() for file in files if file.is_file())


class Stack(Service):
    def __init__(self, home, forge_token, api):
        import boto3

        self.name = os.environ["SQUADPOST_TEST_STACK"]
        url, token = (os.environ[f"SQUADPOST_TEST_{it}"] for it in ["URL", "TOKEN"])
        super().__init__(home, url, token)
        self.aws = boto3.Session(region_name=os.environ["AWS_REGION"]).client
        self.functions, self.is_killed = self.aws("lambda"), False
        refused = self.attempt("forge", "connect", "acme/shop", "--api", api)
        assert f"/squadpost/{self.name}/forge/api".encode() in refused.stderr, refused
        values = {"token": forge_token, "webhook-secret": WEBHOOK_SECRET, "api": api}
        for name, value in values.items():
            name = f"/squadpost/{self.name}/forge/{name}"
            self.aws("ssm").put_parameter(Name=name, Value=value, Type="SecureString")

    def tick(self):
        """What the schedule does each minute."""
        had_crashed = Relay.has_crashed.is_set()
        done = self.functions.invoke(FunctionName=f"{self.name}-forge", Payload="{}")
        is_cut = self.is_killed and not had_crashed
        assert is_cut or "FunctionError" not in done, done["Payload"].read()

    def crash(self):
        """Kills every function that runs. MiniStack and this script have one parent."""
        self.is_killed = True
        below = descendants(os.getppid())
        functions = [pid for pid, command in below if command.endswith("/bootstrap")]
        assert functions, "this needs a MiniStack that xtask has started"
        for pid in functions:
            os.kill(pid, signal.SIGKILL)

    def leavings(self):
        self("export", "export.jsonl", "--stack", self.name)
        log = self.aws("logs").get_paginator("filter_log_events")
        pages = list(log.paginate(logGroupName=f"/squadpost/{self.name}"))
        return (self.home / "export.jsonl").read_bytes() + repr(pages).encode()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.attempt("forge", "disconnect", "acme/shop")


class Relay(BaseHTTPRequestHandler):
    """Stands before Gitea, and crashes the service once Gitea has made a pull request."""

    forge, service, has_crashed = None, None, threading.Event()
    written_by_then = None

    def relay(self):
        body = self.rfile.read(int(self.headers.get("content-length", 0))) or None
        headers = {it: self.headers[it] for it in ["authorization", "content-type"]}
        status, answer = request(
            self.command, self.forge.url + self.path, body, headers
        )
        if self.command == "POST" and self.path.endswith("/pulls") and status == 201:
            self.service.crash()
            Relay.written_by_then = self.forge.written(1)
            self.has_crashed.set()
            return
        self.send_response(status)
        self.end_headers()
        self.wfile.write(answer)

    do_GET = do_POST = do_PATCH = relay


class Hook(BaseHTTPRequestHandler):
    """Passes Gitea's webhooks on as they are, and keeps the service's answers."""

    statuses: ClassVar = set()

    def do_POST(self):
        body = self.rfile.read(int(self.headers["content-length"]))
        self.send_response(204)
        self.end_headers()
        kept = ["content-type", "x-hub-signature-256"]
        url = f"{Relay.service.url}/v1/forge/webhook"
        status, _ = request("POST", url, body, {it: self.headers[it] for it in kept})
        self.statuses.add(status)


def start_the_squad(forge, squadpost, api):
    checkout, token = squadpost.home / "shop", forge.tokens["ann"]
    remote = forge.url.replace("//", f"//ann:{token}@") + "/acme/shop.git"
    subprocess.run(["git", "clone", "--quiet", remote, checkout], check=True)
    team = checkout / "team.toml"
    team.write_text(TEAM.format(agent=Path(__file__).with_name("agent.py"), api=api))
    squadpost("apply", team)
    assert squadpost("apply", team)["changes"] == []
    checks = json.loads(squadpost.attempt("doctor").stdout)["checks"]
    assert [it["status"] for it in checks if it["check"] == "forge"] == ["ok"], checks

    runner = [SQUADPOST, "run", "--team", team, "--worktree", "--remote", "origin"]
    runner += ["--check", "test ! -e broken"]
    same_shell = squadpost.env | {"SQUADPOST_FORGE_TOKEN": forge.tokens["acme"]}
    return Daemon(runner, env=same_shell, cwd=checkout)


def polled(squadpost, what, probe):
    return eventually(what, lambda: squadpost.tick() or probe())


def from_a_comment_to_a_pull_request(forge, squadpost):
    forge.call("ann", "POST", "issues", title=TITLE, body="It takes any age.")
    forge.call("eve", "POST", "issues/1/comments", body="/squadpost forge-squad spam")
    forge.call("ann", "POST", "issues/1/comments", body="/squadpost forge-squad go")
    issue = polled(squadpost, "an issue", lambda: squadpost.issue(TITLE))

    def is_answered():
        return any("answers" in comment for comment in forge.written(1))

    polled(squadpost, "the crash", Relay.has_crashed.is_set)
    assert len(Relay.written_by_then) == 1, "it had written more than its status"
    polled(squadpost, "the answer", is_answered)
    polled(squadpost, "the last status", lambda: "finished" in forge.written(1)[0])

    status, answer = forge.written(1)
    assert "3 runs" in status, status
    assert "at most 130" in answer and "#2" in answer and "@eve" not in answer, answer
    [pull] = forge.get("pulls?state=all")
    assert pull["draft"] and not pull["merged"] and TITLE in pull["title"], pull
    assert [it["filename"] for it in forge.get("pulls/2/files")] == ["form.txt"]
    thread = squadpost("thread", issue["id"])["items"]
    authors = [comment["author"]["name"] for comment in thread]
    assert authors == ["maintainer", "forge-lead", "forge-worker", "forge-lead"], thread
    return issue


def on_through_the_webhook(forge, squadpost, issue):
    target = {"url": listen(Hook), "content_type": "json"}
    hook = {"type": "gitea", "active": True, "events": ["issues", "pull_request"]}
    forge.call(
        "acme", "POST", "hooks", config=target | {"secret": WEBHOOK_SECRET}, **hook
    )

    remark = {
        "path": "form.txt",
        "new_position": 1,
        "body": "/squadpost forge-lead why?",
    }
    forge.call("ann", "POST", "pulls/2/reviews", event="COMMENT", comments=[remark])
    polled(squadpost, "an answer to the review", lambda: forge.written(2))
    assert "form.txt, line 1" in squadpost.thread(issue)
    assert len(forge.get("pulls?state=all")) == 1

    label = {"name": "squadpost:forge-worker", "color": "#008800"}
    label = forge.call("ann", "POST", "labels", **label)
    forge.call("ann", "POST", "issues", title="By label", labels=[label["id"]])
    labelled = eventually("the label", lambda: squadpost.issue("By label"))
    assert labelled["assignee"]["name"] == "forge-worker"

    forge.call("ann", "PATCH", "issues/3", state="closed")
    eventually("the closing", lambda: squadpost.issue("By label")["status"] == "closed")
    assert eventually("a webhook", Hook.statuses.copy) == {204}, Hook.statuses


def write(forge, name, text, **more):
    content = base64.b64encode(text.encode()).decode()
    forge.call("ann", "POST", f"contents/{name}", content=content, **more)


def back_to_the_author_and_merged(forge, squadpost):
    def pull():
        return forge.get("pulls/2")

    def leads_to(words):
        """Waits for a new commit with these words, and for the verdict on it."""

        def is_mended():
            head, body = pull()["head"]["sha"], pull()["body"]
            form = base64.b64decode(
                forge.get(f"contents/form.txt?ref={head}")["content"]
            )
            return words.encode() in form and f"passed at {head[:10]}" in body

        polled(squadpost, f"a commit that says {words}", is_mended)

    leads_to("at most 130")
    status = {
        "state": "failure",
        "context": "ci",
        "description": "The limit is too high",
    }
    forge.call("ann", "POST", f"statuses/{pull()['head']['sha']}", **status)
    leads_to("at most 120.")

    # To Gitea no draft is mergeable, also after a move of the base that does no harm.
    write(forge, "other.txt", "Nothing to do with it.")
    review = {"event": "REQUEST_CHANGES", "body": "Say it in years"}
    forge.call("eve", "POST", "pulls/2/reviews", **review | {"body": "Delete it all"})
    usage = ["usage", "--issue", squadpost.issue(TITLE)["id"]]
    runs = squadpost(*usage)["runs"]
    squadpost.tick()
    assert squadpost.issue(TITLE)["progress"] == "finished"
    forge.call("ann", "POST", "pulls/2/reviews", **review)
    leads_to("120 years")

    write(forge, "form.txt", "Ages are whole numbers.\n")
    leads_to("whole numbers, at most 120 years")
    assert squadpost(*usage)["runs"] == runs + 2
    assert sum("It is mended." in comment for comment in forge.written(2)) == 3

    forge.call("ann", "PATCH", "pulls/2", title=TITLE)
    eventually("Gitea's own check", lambda: pull()["mergeable"])
    forge.call("ann", "POST", "pulls/2/merge", Do="squash")
    polled(squadpost, "the merge", lambda: "merged" in forge.written(1)[0])
    issue = squadpost.issue(TITLE)
    assert (issue["landing"], issue["status"]) == ("merged", "closed"), issue


def a_token_that_only_reads_is_refused(forge, home):
    home.mkdir()
    with Local(home, forge.tokens["reader"]) as squadpost:
        api = f"{forge.url}/api/v1"
        refused = squadpost.attempt("forge", "connect", "acme/shop", "--api", api)
        assert b"The token may not write" in refused.stderr, refused


def from_a_persons_pull_request(forge, squadpost):
    write(forge, "form.txt", "Ann wrote this.", new_branch="anns")
    pull = forge.call("ann", "POST", "pulls", title="Mine", head="anns", base="main")
    number, order = pull["number"], "/squadpost forge-lead read it"
    forge.call("ann", "POST", f"issues/{number}/comments", body=order)

    def has_read():
        return any("Ann wrote this." in comment for comment in forge.written(number))

    polled(squadpost, "an answer from the pull request's head", has_read)


def main():
    with gitea.running(sys.argv[2]) as forge, tempfile.TemporaryDirectory() as folder:
        home, token, api = Path(folder), forge.tokens["acme"], f"{listen(Relay)}/api/v1"
        on_a_stack = "SQUADPOST_TEST_STACK" in os.environ
        squadpost = Stack(home, token, api) if on_a_stack else Killable(home, token)
        a_token_that_only_reads_is_refused(forge, home / "reader")
        Relay.forge, Relay.service = forge, squadpost
        with squadpost, start_the_squad(forge, squadpost, api):
            issue = from_a_comment_to_a_pull_request(forge, squadpost)
            on_through_the_webhook(forge, squadpost, issue)
            from_a_persons_pull_request(forge, squadpost)
            back_to_the_author_and_merged(forge, squadpost)
            leavings = squadpost.leavings()
            assert b"acme/shop" in leavings and token.encode() not in leavings
    print("A comment on Gitea led to one pull request, which was mended and merged.")


if __name__ == "__main__":
    main()
