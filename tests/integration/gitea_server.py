"""A real Gitea on loopback, with its data in a temporary folder."""

import json
import os
import secrets
import shutil
import socket
import subprocess
import time
import urllib.error
import urllib.request

from project import environment

CONFIG = """\
RUN_MODE = prod
I_AM_BEING_UNSAFE_RUNNING_AS_ROOT = true
WORK_PATH = {folder}
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = {port}
ROOT_URL = http://127.0.0.1:{port}/
DISABLE_SSH = true
OFFLINE_MODE = true
[database]
DB_TYPE = sqlite3
PATH = {folder}/gitea.db
SQLITE_JOURNAL_MODE = WAL
[security]
INSTALL_LOCK = true
[repository]
DEFAULT_BRANCH = main
[cron.update_checker]
ENABLED = false
[log]
LEVEL = Warn
"""


def wait_for(condition, what, seconds=60):
    """Gitea does much in the background, such as noticing a push or testing a merge."""
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.2)
    return found


class Gitea:
    """`url` and `api_url` reach it; `token` belongs to the user `owner`."""

    owner = "owner"

    def __init__(self, folder):
        self.program = shutil.which("gitea")
        assert self.program, "gitea is not on PATH: run `make test-integration`"
        with socket.socket() as probe:
            probe.bind(("127.0.0.1", 0))
            port = probe.getsockname()[1]
        self.url = f"http://127.0.0.1:{port}"
        self.api_url = f"{self.url}/api/v1"
        self.folder = folder
        (folder / "app.ini").write_text(CONFIG.format(folder=folder, port=port))
        self._environment = environment(HOME=folder, GITEA_WORK_DIR=folder)
        self._cli("migrate")
        self.token = self.add_user(self.owner)
        with open(folder / "log", "w") as log:
            self._process = subprocess.Popen(
                self._command("web"), env=self._environment, stdout=log, stderr=log
            )

    def _command(self, *arguments):
        return [self.program, "--config", os.fspath(self.folder / "app.ini"), *arguments]

    def _cli(self, *arguments):
        done = subprocess.run(
            self._command(*arguments), env=self._environment, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    def answers(self):
        assert self._process.poll() is None, (self.folder / "log").read_text()
        return self.attempt("GET", "/version") is not None

    def stop(self):
        self._process.kill()
        self._process.wait()

    def add_user(self, name):
        """Returns a token with every scope."""
        self._cli(
            *("admin", "user", "create", "--username", name, "--email", f"{name}@example.invalid"),
            *("--random-password", "--must-change-password=false"),
        )
        return self.add_token(name, "all")

    def add_token(self, user, scopes):
        return self._cli(
            *("admin", "user", "generate-access-token", "--raw", "--username", user),
            *("--token-name", secrets.token_hex(4), "--scopes", scopes),
        ).split()[-1]

    def api(self, method, path, body=None, token=None):
        request = urllib.request.Request(
            self.api_url + path,
            method=method,
            data=None if body is None else json.dumps(body).encode(),
            headers={
                "Authorization": f"token {token or self.token}",
                "Content-Type": "application/json",
            },
        )
        with urllib.request.urlopen(request, timeout=60) as reply:
            return json.loads(reply.read() or "{}")

    def attempt(self, method, path, body=None):
        """As api(), with None for a failure."""
        try:
            return self.api(method, path, body)
        except (urllib.error.URLError, ConnectionError):
            return None

    def host(self, project, private=True):
        """Push the project's main branch to a new repository, which becomes its origin."""
        return Hosted(self, project, private)


class Hosted:
    """One repository. Its clone holds no credentials, so the gate must bring its own."""

    def __init__(self, gitea, project, private):
        self.gitea = gitea
        self.project = project
        name = f"kernels-{secrets.token_hex(4)}"
        self.full_name = f"{gitea.owner}/{name}"
        self.clone_url = f"{gitea.url}/{self.full_name}.git"
        self.credentials = ("-c", f"http.extraheader=Authorization: token {gitea.token}")
        gitea.api("POST", "/user/repos", {"name": name, "private": private})
        project.git("remote", "add", "origin", self.clone_url)
        self.push("main")

    def api(self, method, path, body=None, token=None):
        """`path` follows /repos/OWNER/NAME."""
        return self.gitea.api(method, f"/repos/{self.full_name}{path}", body, token)

    def git(self, *arguments):
        """Run git in the project, with credentials."""
        return self.project.git(*self.credentials, *arguments)

    def push(self, branch):
        self.git("push", "-q", "origin", branch)
        tip = self.project.git("rev-parse", branch)

        def noticed():
            found = self.gitea.attempt("GET", f"/repos/{self.full_name}/branches/{branch}")
            return found and found["commit"]["id"] == tip and not self.api("GET", "")["empty"]

        wait_for(noticed, f"the push of {branch}")

    def open_pull(self, branch):
        return self.api("POST", "/pulls", {"head": branch, "base": "main", "title": branch})[
            "number"
        ]

    def merge(self, number, style="merge"):
        """Returns the commit that the merge put on main."""
        path = f"/repos/{self.full_name}/pulls/{number}/merge"
        wait_for(lambda: self.gitea.attempt("POST", path, {"Do": style}) is not None, "the merge")
        return self.api("GET", f"/pulls/{number}")["merge_commit_sha"]

    def comments(self, number):
        return self.api("GET", f"/issues/{number}/comments")

    def statuses(self, commit):
        return self.api("GET", f"/commits/{commit}/statuses")

    def variables(self):
        """What the gate needs to reach this repository outside a job."""
        return {
            "GITHUB_API_URL": self.gitea.api_url,
            "GITHUB_SERVER_URL": self.gitea.url,
            "GITHUB_REPOSITORY": self.full_name,
            "GITHUB_TOKEN": self.gitea.token,
        }

    def job(self, event, sha, payload):
        """The variables of a Gitea Actions job."""
        file = self.project.path.parent / f"event-{secrets.token_hex(4)}.json"
        file.write_text(json.dumps(payload | {"repository": self.api("GET", "")}))
        return self.variables() | {
            "GITHUB_ACTIONS": "true",
            "GITEA_ACTIONS": "true",
            "GITHUB_EVENT_NAME": event,
            "GITHUB_EVENT_PATH": file,
            "GITHUB_SHA": sha,
        }

    def pull_request_job(self, number):
        pull = self.api("GET", f"/pulls/{number}")
        return self.job(
            "pull_request", pull["head"]["sha"], {"number": number, "pull_request": pull}
        )

    def push_job(self, before, after):
        return self.job("push", after, {"ref": "refs/heads/main", "before": before, "after": after})
