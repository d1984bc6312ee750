"""A throwaway Gitea, in which `ann` may write to `acme/shop` and `eve` may not."""

import json
import os
import shutil
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

from harness import Daemon, answers, eventually, free_port, request

NOBODY = 65534
SETTINGS = """
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = {port}
ROOT_URL = http://127.0.0.1:{port}/
DISABLE_SSH = true
OFFLINE_MODE = true
[database]
DB_TYPE = sqlite3
[security]
INSTALL_LOCK = true
[webhook]
ALLOWED_HOST_LIST = loopback
[cron.update_checker]
ENABLED = false
[log]
LEVEL = Error
"""


class Gitea:
    def __init__(self, url, tokens):
        self.url, self.tokens = url, tokens

    def call(self, user, method, path, **fields):
        """A `path` without a leading slash is below the repository's."""
        path = path if path.startswith("/") else f"/repos/acme/shop/{path}"
        headers = {
            "Authorization": f"Bearer {self.tokens[user]}",
            "Content-Type": "application/json",
        }
        body = json.dumps(fields).encode() if fields else None
        status, answer = request(method, f"{self.url}/api/v1{path}", body, headers)
        assert status < 300, (method, path, status, answer)
        return json.loads(answer or "null")

    def get(self, path):
        return self.call("ann", "GET", path)

    def written(self, number):
        """The comments of the token's user."""
        comments = self.get(f"issues/{number}/comments")
        return [it["body"] for it in comments if it["user"]["login"] == "acme"]


@contextmanager
def running(binary):
    with tempfile.TemporaryDirectory() as folder:
        port, settings = free_port(), Path(folder, "app.ini")
        settings.write_text(SETTINGS.format(port=port))
        options = {"cwd": folder, "env": {"HOME": folder, "PATH": os.environ["PATH"]}}
        # Gitea refuses to be root, and nobody else may be able to enter the checkout.
        if os.geteuid() == 0:
            binary = shutil.copy(binary, folder)
            for path in [folder, settings]:
                os.chown(path, NOBODY, NOBODY)
            options |= {"user": NOBODY, "group": NOBODY, "extra_groups": []}
        gitea = [binary, "--work-path", folder, "--config", settings]

        def create(user):
            words = f"admin user create --username {user} --email {user}@example.com"
            words += " --random-password --must-change-password=false --access-token"
            words += " --access-token-scopes write:repository,write:issue,write:user"
            said = subprocess.check_output(
                [*gitea, *words.split()], text=True, **options
            )
            return said.split()[-1]

        subprocess.check_output([*gitea, "migrate"], **options)
        tokens = {user: create(user) for user in ["acme", "ann", "eve"]}
        words = "admin user generate-access-token --raw --username acme"
        words += " --token-name reading --scopes read:repository,read:issue"
        said = subprocess.check_output([*gitea, *words.split()], text=True, **options)
        tokens["reader"] = said.split()[-1]
        forge = Gitea(f"http://127.0.0.1:{port}", tokens)
        with Daemon([*gitea, "web", "--quiet"], **options):
            eventually("Gitea", lambda: answers(f"{forge.url}/api/healthz"))
            forge.call("acme", "POST", "/user/repos", name="shop", auto_init=True)
            forge.call("acme", "PUT", "collaborators/ann", permission="write")
            yield forge
