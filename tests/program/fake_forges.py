"""Loopback stand-ins for GitHub and GitLab, which enforce their documented limits and failures."""

import json
import re
import ssl
import threading
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

TOKEN = "test-token-0123456789"
SHA = "ab" * 20


class Refusal(Exception):
    def __init__(self, status, message):
        self.reply = (status, {"message": message}, {})


def require(condition, status, message):
    if not condition:
        raise Refusal(status, message)


@dataclass
class Fault:
    """Answers in place of the forge, `times` times. With `lands` the request takes effect first.

    The status "drop" closes the connection, and "hang" never answers.
    """

    method: str
    path: str
    status: int | str
    message: str = "trouble"
    headers: dict = field(default_factory=dict)
    times: int = 1
    lands: bool = False


class Handler(BaseHTTPRequestHandler):
    def serve(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        forge = self.server.forge
        status, reply, headers = forge.answer(self.command, self.path, self.headers, body)
        if status == "hang":
            forge.closing.wait()
        if status in ("hang", "drop"):
            return
        encoded = json.dumps(reply).encode()
        self.send_response(status)
        for name, value in (headers | {"Content-Length": len(encoded)}).items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(encoded)

    do_GET = do_POST = do_PATCH = do_PUT = serve

    def log_message(self, *arguments):
        pass


class Forge:
    def __init__(self):
        self.requests = []
        self.faults = []
        self.comments = []
        self.statuses = []
        self.closing = threading.Event()
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self._server.forge = self
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        self.api_url = self.url + self.prefix

    def behind_tls(self, certificate, key):
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(certificate, key)
        self._server.socket = context.wrap_socket(self._server.socket, server_side=True)
        self.url = self.url.replace("http:", "https:")
        self.api_url = self.url + self.prefix
        return self

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.01,)).start()
        return self

    def __exit__(self, *error):
        self.closing.set()
        self._server.shutdown()
        self._server.server_close()

    def count(self, method, part=""):
        return sum(sent == method and part in path for sent, path, _ in self.requests)

    def answer(self, method, target, headers, raw):
        body = json.loads(raw) if raw else None
        self.requests.append((method, target, body))
        for fault in self.faults:
            if fault.times and fault.method == method and fault.path in target:
                fault.times -= 1
                if fault.lands:
                    self.route(method, target, headers, body)
                return fault.status, {"message": fault.message}, fault.headers
        return self.route(method, target, headers, body)

    def route(self, method, target, headers, body):
        url = urlsplit(target)
        try:
            self.admit(headers)
            require(body is None or headers["Content-Type"] == "application/json", 415, "not JSON")
            for pattern, serve in self.routes().items():
                if found := re.fullmatch(pattern, f"{method} {url.path.removeprefix(self.prefix)}"):
                    reply = serve(
                        dict(parse_qsl(url.query)) if body is None else body, *found.groups()
                    )
                    reply, extra = reply if isinstance(reply, tuple) else (reply, {})
                    return 201 if method == "POST" else 200, reply, extra
            raise Refusal(404, "Not Found")
        except Refusal as refusal:
            return refusal.reply

    @staticmethod
    def page(items, query, default_size):
        """One page of `items`, and the next one's number or None."""
        size, number = min(int(query.get("per_page", default_size)), 100), int(query.get("page", 1))
        return items[(number - 1) * size : number * size], number + 1 if number * size < len(
            items
        ) else None


class GitHub(Forge):
    """An Enterprise Server's address, so that the API's own path must be kept."""

    prefix = "/api/v3"
    bot = "github-actions[bot]"

    def __init__(self):
        super().__init__()
        self.permissions = {"checks", "statuses", "pull-requests"}
        # A personal token's owner; None for a job's own token.
        self.user = None
        self.repository = "team/kernels"
        self.check_runs = []
        self.pulls = []

    def variables(self, folder, event, payload, sha=SHA):
        (folder / "event.json").write_text(json.dumps(payload))
        return {
            "GITHUB_ACTIONS": "true",
            "GITHUB_API_URL": self.api_url,
            "GITHUB_SERVER_URL": self.url,
            "GITHUB_REPOSITORY": "team/kernels",
            "GITHUB_TOKEN": TOKEN,
            "GITHUB_RUN_ID": "99",
            "GITHUB_SHA": sha,
            "GITHUB_EVENT_NAME": event,
            "GITHUB_EVENT_PATH": folder / "event.json",
            "GITHUB_OUTPUT": folder / "outputs",
            "GITHUB_STEP_SUMMARY": folder / "summary",
        }

    def route(self, method, target, headers, body):
        moved = target.replace("/repos/team/kernels/", f"/repos/{self.repository}/")
        if moved != target:
            return 301 if method == "GET" else 307, {}, {"Location": self.url + moved}
        return super().route(method, target, headers, body)

    def admit(self, headers):
        require(headers["User-Agent"], 403, "no User-Agent")
        require(headers["X-GitHub-Api-Version"] == "2022-11-28", 400, "unknown version")
        require(headers["Authorization"] == f"Bearer {TOKEN}", 401, "Bad credentials")

    def allow(self, permission):
        require(permission in self.permissions, 403, "Resource not accessible by integration")

    def routes(self):
        root = f"/repos/{self.repository}"
        return {
            "GET /user": self.who,
            f"POST {root}/check-runs": self.add_check_run,
            f"GET {root}/commits/\\w+/check-runs": lambda _: {"check_runs": self.check_runs},
            f"POST {root}/statuses/(\\w+)": self.add_status,
            f"GET {root}/commits/\\w+/status": lambda _: {"statuses": self.statuses[-1:]},
            f"GET {root}/issues/(\\d+)/comments": self.list_comments,
            f"POST {root}/issues/(\\d+)/comments": self.add_comment,
            f"PATCH {root}/issues/comments/(\\d+)": self.edit_comment,
            f"GET {root}/pulls": lambda query: self.linked(self.pulls, query, "pulls"),
            f"GET {root}/pulls/(\\d+)": lambda _, n: next(
                p for p in self.pulls if p["number"] == int(n)
            ),
        }

    def who(self, _):
        require(self.user, 403, "Resource not accessible by integration")
        return {"login": self.user}

    def add_check_run(self, run):
        require(not self.user, 403, "You must authenticate via a GitHub App.")
        self.allow("checks")
        output = run["output"]
        require(run["name"] and run["head_sha"] and output["title"], 422, "a field is missing")
        require(run["conclusion"] in ("success", "failure", "neutral"), 422, "bad conclusion")
        require(len(output["summary"].encode()) <= 65535, 422, "summary is too long")
        require(len(output.get("annotations", [])) <= 50, 422, "too many annotations")
        for note in output.get("annotations", []):
            require(note["path"] and note["start_line"] and note["end_line"], 422, "no place")
            require(note["annotation_level"] in ("notice", "warning", "failure"), 422, "bad level")
            require(0 < len(note["message"].encode()) <= 65536, 422, "bad message")
            require(len(note.get("title", "")) <= 255, 422, "title is too long")
        self.check_runs.append(run)
        return run

    def add_status(self, status, sha):
        self.allow("statuses")
        require(status["state"] in ("error", "failure", "pending", "success"), 422, "bad state")
        require(len(status["description"]) <= 140, 422, "description is too long")
        require(max(map(ord, status["description"])) < 0x10000, 422, "4-byte character")
        self.statuses.append(status | {"sha": sha})
        return status

    def linked(self, items, query, path):
        found, following = self.page(items, query, 30)
        address = (
            f"{self.api_url}/repos/{self.repository}/{path}?per_page={query.get('per_page', 30)}"
        )
        links = f'<{address}&page=1>; rel="first", <{address}&page={following}>; rel="next"'
        return found, {"Link": links} if following else {}

    def list_comments(self, query, pull):
        there = [comment for comment in self.comments if comment["pull"] == int(pull)]
        return self.linked(there, query, f"issues/{pull}/comments")

    def say(self, author, body, pull=7):
        comment = {
            "id": len(self.comments) + 1,
            "pull": pull,
            "user": {"login": author},
            "body": body,
        }
        self.comments.append(comment)
        return comment

    def admit_comment(self, comment):
        self.allow("pull-requests")
        require(len(comment["body"].encode()) <= 65536, 422, "Body is too long")

    def add_comment(self, comment, pull):
        self.admit_comment(comment)
        return self.say(self.user or self.bot, comment["body"], int(pull))

    def edit_comment(self, comment, number):
        """A writer may edit anyone's comment, so the server is no guard against that."""
        self.admit_comment(comment)
        self.comments[int(number) - 1]["body"] = comment["body"]
        return comment


class GitLab(Forge):
    """The pipeline runs in project 5, and merge request 7 lives in `target_project`."""

    prefix = "/api/v4"
    bot = "project_5_bot"

    def __init__(self):
        super().__init__()
        self.target_project = 5
        self.jobs = {"gate"}
        self.advisory = False
        self.quick_actions = []

    def variables(self):
        return {
            "GITLAB_CI": "true",
            "GITLAB_TOKEN": TOKEN,
            "CI_API_V4_URL": self.api_url,
            "CI_SERVER_URL": self.url,
            "CI_PROJECT_ID": 5,
            "CI_PIPELINE_ID": 31,
            "CI_PIPELINE_SOURCE": "merge_request_event",
            "CI_JOB_ID": 8,
            "CI_JOB_NAME": "gate",
            "CI_JOB_URL": f"{self.url}/team/kernels/-/jobs/8",
            "CI_COMMIT_SHA": SHA,
            "CI_MERGE_REQUEST_ID": 7007,
            "CI_MERGE_REQUEST_IID": 7,
            "CI_MERGE_REQUEST_PROJECT_ID": self.target_project,
            "CI_MERGE_REQUEST_EVENT_TYPE": "detached",
        }

    def admit(self, headers):
        require(not headers["JOB-TOKEN"], 404, "404 Not Found")
        require(headers["PRIVATE-TOKEN"] == TOKEN, 401, "401 Unauthorized")

    def routes(self):
        notes = f"/projects/{self.target_project}/merge_requests/7/notes"
        return {
            "GET /user": lambda _: {"username": self.bot},
            "POST /projects/5/statuses/(\\w+)": self.add_status,
            "GET /projects/5/repository/commits/\\w+/statuses": lambda _: self.statuses[-1:],
            "GET /projects/5/jobs/8": lambda _: {"allow_failure": self.advisory},
            f"GET {notes}": self.list_notes,
            f"POST {notes}": lambda note: self.say(self.bot, self.obey(note["body"])),
            f"PUT {notes}/(\\d+)": self.edit_note,
        }

    def add_status(self, status, sha):
        require(sha == SHA and status.get("pipeline_id") == 31, 404, "404 Pipeline Not Found")
        require(status["state"] in ("pending", "running", "success", "failed"), 400, "bad state")
        require(status["name"] not in self.jobs, 400, {"name": ["has already been taken"]})
        require(max(len(status["description"]), len(status["target_url"])) <= 255, 400, "too long")
        self.statuses.append(status | {"status": status["state"]})
        return status

    def list_notes(self, query):
        """Newest first. Hidden notes go after paging, which leaves short and even empty pages."""
        found, following = self.page(self.comments[::-1], query, 20)
        return [note for note in found if not note["hidden"]], {"x-next-page": following or ""}

    def say(self, author, body, hidden=False):
        number = len(self.comments) + 1
        note = {"id": number, "author": {"username": author}, "body": body, "hidden": hidden}
        self.comments.append(note)
        return note

    def obey(self, body):
        """Stricter than GitLab: neither a fence nor an indent shields a line."""
        require(len(body) <= 1_000_000, 400, {"note": ["is too long"]})
        self.quick_actions += re.findall(r"^\s*/\w+", body.replace("\r", ""), re.MULTILINE)
        return body

    def edit_note(self, note, number):
        earlier = self.comments[int(number) - 1]
        require(earlier["author"]["username"] == self.bot, 403, "403 Forbidden")
        earlier["body"] = self.obey(note["body"])
        return earlier
