"""Repositories behind a token: the real `git http-backend`, and a stand-in for an LFS server."""

import base64
import hashlib
import json
import shutil
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from project import Project, environment

TOKEN = "private-token-0123456789"
LOGIN = "Basic " + base64.b64encode(f"x-access-token:{TOKEN}".encode()).decode()
# In C, so that a run starts no Python.
CONFIG = """
kernels:
  k:
    build: cc -shared -fPIC -I"$KERNELGATE_LIBRARY/include" k.c -o k.so
    library: k.so
    inputs: {x: [1]}
"""
KERNEL = """
#include <kernelgate/kernel.h>
#include "dep/factor.h"
KERNELGATE_KERNEL(run, call) {
  const kg_argument* x = call->arguments;
  if (x->dtype[5] != '3') return "only float32";
  *(float*)call->output(call, "float32", 1, x->shape) = *(float*)x->data * FACTOR;
  return 0;
}
"""


def factor(value):
    return f"#define FACTOR ({value})\n"


class Handler(BaseHTTPRequestHandler):
    def serve(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        path, _, query = self.path.partition("?")
        forge = self.server
        if self.headers["Authorization"] != LOGIN:
            self.answer(b"", {"WWW-Authenticate": "Basic"}, 401)
        elif path.endswith("/objects/batch"):
            objects = json.loads(body)["objects"]
            for one in objects:
                download = {"href": f"{forge.url}/large/{one['oid']}"}
                one["actions"] = {"download": download | {"header": {"Authorization": LOGIN}}}
            kind = {"Content-Type": "application/vnd.git-lfs+json"}
            self.answer(json.dumps({"objects": objects}).encode(), kind)
        elif path.startswith("/large/"):
            forge.downloads.append(forge.large[path.removeprefix("/large/")])
            self.answer(forge.downloads[-1].encode(), {})
        else:
            forge.connections += self.command == "GET"
            self.run_git(path, query, body)

    def run_git(self, path, query, body):
        variables = environment(
            GIT_PROJECT_ROOT=self.server.root,
            GIT_HTTP_EXPORT_ALL=1,
            REMOTE_USER="job",
            REQUEST_METHOD=self.command,
            PATH_INFO=path,
            QUERY_STRING=query,
            CONTENT_TYPE=self.headers.get("Content-Type", ""),
            HTTP_CONTENT_ENCODING=self.headers.get("Content-Encoding", ""),
            GIT_PROTOCOL=self.headers.get("Git-Protocol", ""),
        )
        done = subprocess.run(
            ["git", "http-backend"], input=body, env=variables, capture_output=True
        )
        head, _, reply = done.stdout.partition(b"\r\n\r\n")
        headers = dict(line.split(": ", 1) for line in head.decode().splitlines())
        self.answer(reply, headers, int(headers.pop("Status", "200")[:3]))

    def answer(self, body, headers, status=200):
        self.send_response(status)
        for name, value in (headers | {"Content-Length": len(body)}).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    do_GET = do_POST = serve

    def log_message(self, *arguments):
        pass


class PrivateForge(ThreadingHTTPServer):
    def __init__(self, root):
        super().__init__(("127.0.0.1", 0), Handler)
        self.root = root
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.large, self.downloads, self.connections = {}, [], 0
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def __exit__(self, *error):
        self.shutdown()
        self.server_close()

    def host(self, name, object_format="sha1"):
        project = Project(self.root / name, f"--object-format={object_format}")
        project.git("config", "uploadpack.allowFilter", "true")
        return project

    def pointer(self, text):
        """Keep `text` in LFS, and give what is committed in its place."""
        oid = hashlib.sha256(text.encode()).hexdigest()
        self.large[oid] = text
        return f"version https://git-lfs.github.com/spec/v1\noid sha256:{oid}\nsize {len(text)}\n"

    def checkout(self, origin, *options, then=()):
        """As a checkout step does it: one commit, and no credentials left behind."""
        clone = Project(self.root / "clone")
        shutil.rmtree(clone.path / ".git")
        login = ("-c", f"http.{self.url}/.extraheader=Authorization: {LOGIN}")
        login += ("-c", f"url.{self.url}/.insteadOf=git@127.0.0.1:")
        clone.git(*login, "clone", "--depth=1", *options, f"{self.url}/{origin.path.name}", ".")
        for command in then:
            clone.git(*login, *command.split())
        self.downloads, self.connections = [], 0
        return clone

    def push_job(self, origin, **more):
        """The variables of a job for the push of origin's last commit."""
        before, after = origin.git("rev-parse", "HEAD~1", "HEAD").split()
        event = {"ref": "refs/heads/main", "before": before, "after": after, "forced": False}
        (self.root / "event.json").write_text(json.dumps(event))
        return {
            "GITHUB_ACTIONS": "true",
            "GITHUB_SERVER_URL": self.url,
            "GITHUB_TOKEN": TOKEN,
            "GITHUB_EVENT_NAME": "push",
            "GITHUB_EVENT_PATH": self.root / "event.json",
        } | more

    def verify(self, clone, origin, *arguments, **more):
        job = self.push_job(origin, **more)
        result = clone.run("verify", "--seed", 1, *arguments, env=job, json_report=True)
        assert TOKEN not in repr(result) + (clone.path / ".git/config").read_text()
        return result
