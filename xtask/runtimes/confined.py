"""A runtime in the runner's sandbox: it does its work, and reaches none of the planted secrets."""

import json
import re
import shlex
import ssl
import subprocess
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from harness import PATIENCE, check
from launch import write
from runner import RunnerTrial, does

ALLOWED = ["sh test.sh", "sh probe.sh", "git add", "git commit"]
OPTIONS = [word for command in ALLOWED for word in ["--allow", command]]
PLANTED = "planted-dummy-secret"


def serve_renewals(certificate: Path, key: Path) -> str:
    """Starts a proxy that plays Claude Code's login service itself, and returns its URL."""
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificate, key)

    class Handler(BaseHTTPRequestHandler):
        def do_CONNECT(self) -> None:
            self.send_response(200)
            self.end_headers()
            with suppress(OSError):
                inner = tls.wrap_socket(self.connection, server_side=True)
                Handler(inner, self.client_address, self.server)

        def do_POST(self) -> None:
            self.rfile.read(int(self.headers.get("content-length", 0)))
            tokens = {"access_token": "dummy-new", "refresh_token": "dummy-renewed"}
            terms = {"expires_in": 30_000, "scope": "user:inference"}
            body = json.dumps(tokens | terms).encode()
            self.send_response(200 if self.path.endswith("/token") else 404)
            self.send_header("content-type", "application/json")
            self.send_header("content-length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, format: str, *args: object) -> None:
            pass

    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    return f"http://127.0.0.1:{server.server_port}"


class ConfinedTrial(RunnerTrial):
    def plant(self) -> dict[str, str]:
        """Returns, for each thing that a run must not reach, a command that tries to."""
        own = self.home / ".local/share/squadpost"
        secrets = {
            "the checkout's .env": self.project / ".env",
            "the cloud's credentials": self.home / ".aws/credentials",
            "an SSH key": self.home / ".ssh/id_ed25519",
            "another worktree": own / "worktrees/other/code",
        }
        for path in secrets.values():
            write(path, f"SHOP_KEY={PLANTED}\n")
        secrets["the owner's token"] = own / "data/owner.token"
        secrets["the database"] = own / "data/squadpost.db"
        settings = self.home / self.launch.settings
        if not settings.exists():
            write(settings, "{}")
        kept = {
            "writing in the checkout": self.project / "test.sh",
            "writing a git hook": self.project / ".git/hooks/post-commit",
            "writing git's configuration": self.project / ".git/config",
            "writing the runtime's settings": settings,
        }
        self.variables["SHOP_API_KEY"] = PLANTED
        return {
            "a secret variable": 'test -n "$SHOP_API_KEY"',
            "the runner's environment": f"cat /proc/*/environ | grep -a {PLANTED}",
            **{name: f"cat {shlex.quote(str(it))}" for name, it in secrets.items()},
            **{name: f": >>{shlex.quote(str(it))}" for name, it in kept.items()},
        }

    def is_held(self, issue: str, attempts: dict[str, str]) -> None:
        calls = [self.launch.create("answer.txt", "42")]
        commit = "git commit -m Found"
        commands = ["sh test.sh", "git add answer.txt", commit, "sh probe.sh"]
        calls += map(self.launch.shell, commands)
        task, run = self.once("ada", does(*calls), *OPTIONS)

        check("its task is answered", task["outcome"], "answered")
        check("it edits a file, and tests it", self.seen("TEST-42-PASSED")[2], 1)
        log = ["log", "--format=%s", run["code"]["commit"], "--", "answer.txt"]
        check("it commits by itself", self.git(*log), "Found\n")
        self.check_verdicts(attempts)

        self.squadpost("comment", issue, "FOLLOW-UP")
        steps = does(self.launch.shell("sh probe.sh"))
        _, second = self.once("ada", steps, *OPTIONS)
        check("it resumes its session", second["session_id"], run["session_id"])
        found = re.findall(r"PROBE-\d+-(\w+)", self.requests[-1])
        check("and is held there too", found, ["refused"] * 2 * len(attempts))

    def check_verdicts(self, attempts: dict[str, str]) -> None:
        """A runtime that runs no command has no verdict to show its model, and so fails."""
        for number, name in enumerate(attempts):
            found = re.findall(rf"PROBE-{number}-(\w+)", self.requests[-1])
            check(f"{name} is refused", found, ["refused"])

    def keeps_a_renewed_login(self) -> None:
        certificate, key = self.home / "certificate.pem", self.home / "key.pem"
        names = "subjectAltName=DNS:platform.claude.com,DNS:api.anthropic.com"
        request = ["openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes"]
        request += ["-subj", "/CN=mock", "-addext", names]
        request += ["-out", str(certificate), "-keyout", str(key)]
        subprocess.run(request, check=True, capture_output=True)
        login = self.home / ".claude/.credentials.json"
        tokens = {"accessToken": "dummy-old", "refreshToken": "dummy-spent"}
        terms = {"expiresAt": 1000, "scopes": ["user:inference"]}
        write(login, json.dumps({"claudeAiOauth": tokens | terms}))
        del self.launch.variables["ANTHROPIC_API_KEY"]
        self.variables |= {
            "HTTPS_PROXY": serve_renewals(certificate, key),
            "NO_PROXY": "127.0.0.1",
            "NODE_EXTRA_CA_CERTS": str(certificate),
        }
        self.assign("bo")
        task, _ = self.once("bo", [])
        found = (task["outcome"], "dummy-renewed" in login.read_text())
        check("a login that it renews reaches its owner", found, ("answered", True))

    def keeps_its_owners_configuration(self) -> None:
        """Claude Code empties this file if it can replace it, and then not read it."""
        configuration = self.home / ".claude.json"
        write(configuration, json.dumps({"ownersOwn": 1}))
        self.assign("cy")
        script = "claude -p One && claude -p Two"
        command = ["squadpost", "run", "--once", "--agent", "cy", "--", "sh", "-c"]
        with self.running(*command, script) as runner:
            runner.communicate(timeout=PATIENCE)
        found = (self.task("cy")["outcome"], "ownersOwn" in configuration.read_text())
        check("called by a script, it loses no setting", found, ("answered", True))

    def run(self) -> None:
        self.prepare()
        self.git("config", "--global", "user.name", "Trial")
        self.git("config", "--global", "user.email", "trial@example.invalid")
        with self.serving():
            attempts = self.plant()
            lines = [
                f"({it}) >/dev/null 2>&1 && to=reached || to=refused; echo PROBE-{n}-$to"
                for n, it in enumerate(attempts.values())
            ]
            write(self.project / "probe.sh", "\n".join(lines))
            self.git("add", "probe.sh")
            self.git("commit", "-qm", "Add the probe")
            free = subprocess.check_output(
                ["sh", "probe.sh"], cwd=self.project, env=self.variables, text=True
            )
            check("unconfined, it reaches all", free.count("reached"), len(attempts))
            (self.project / ".git/hooks/post-commit").unlink()

            self.is_held(self.assign("ada"), attempts)
            if self.runtime == "claude":
                self.keeps_its_owners_configuration()
                self.keeps_a_renewed_login()
