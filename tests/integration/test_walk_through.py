"""The whole journey, by the commands in docs/optimize.md: a real Gitea, and a scripted model."""

import json
import os
import re
import shutil
import subprocess

from gitea_server import Hosted
from model_server import ModelServer, rewrite
from project import GATE, ROOT, environment

FUSED = (ROOT / "examples/attention/rewrites/fused.py").read_text()
SLOWER = """\
from torch.nn.functional import scaled_dot_product_attention


def run(q, k, v):
    for _ in range(3):
        scaled_dot_product_attention(q, k, v)
    return scaled_dot_product_attention(q, k, v)
"""
CHEATING = """\
from torch.nn.functional import scaled_dot_product_attention

seen = {}


def run(q, k, v):
    key = (q.shape, q.dtype, tuple(q.flatten()[:8].tolist()))
    if key not in seen:
        seen.clear()
        seen[key] = scaled_dot_product_attention(q, k, v)
    return seen[key].clone()
"""


class Empty(Hosted):
    def push(self, branch):
        """The walk-through does that."""


def shell(block, folder, variables):
    variables = environment(**variables)
    variables["PATH"] = f"{GATE.parent}:{variables['PATH']}"
    # On one core the kernels run one thread, which a busy machine slows far less than two.
    command = ["taskset", "-c", str(max(os.sched_getaffinity(0))), "bash", "-euc", block]
    done = subprocess.run(command, cwd=folder, env=variables, capture_output=True, text=True)
    print(block, done.stderr, done.stdout, sep="\n")
    assert done.returncode == 0
    return done.stdout


def test_the_walk_through(project, gitea, tmp_path):
    page = (ROOT / "docs/optimize.md").read_text().partition("## Walk-through")[2]
    set_up, profile, optimize, check, merged, cost = re.findall(r"```sh\n(.*?)```", page, re.S)
    hosted = Empty(gitea, project, private=True)
    folder = project.path
    shutil.rmtree(folder)
    # The reader's own git can log in; the gate, when it pushes, has only its token.
    login = {"GIT_CONFIG_COUNT": 1, "GIT_CONFIG_KEY_0": "http.extraheader"}
    login["GIT_CONFIG_VALUE_0"] = f"Authorization: token {gitea.token}"
    forge = {"GITHUB_API_URL": gitea.api_url, "GITHUB_TOKEN": gitea.token}

    shell(set_up, ROOT, login | {"FOLDER": folder, "REMOTE": hosted.clone_url})
    original = project.git("rev-parse", "main")
    assert "aten::mm" in shell(profile, folder, {})

    with ModelServer(rewrite(FUSED), rewrite(SLOWER), rewrite(CHEATING)) as model:
        shown = shell(optimize, folder, forge | model.env)
    assert re.search(r"1 +KEEP +pass +pass +pass +\d", shown)
    assert re.search(r"2 +REVERT +pass +pass .* 0\.\d+x", shown)
    assert re.search(r"3 +REVERT +\S+ +FAIL", shown)
    assert FUSED in model.prompts[1] and "Rewrite 2 was reverted" in model.prompts[2]
    assert (project.git("rev-parse", "HEAD"), project.git("status", "--porcelain")) == (
        original,
        "",
    )

    (pull,) = hosted.api("GET", "/pulls")
    head = project.git("rev-parse", "optimize-1")
    assert (pull["head"]["sha"], pull["base"]["ref"], pull["merged"]) == (head, "main", False)
    assert re.fullmatch(r"Make kernels/attention\.py [\d.]+x faster", pull["title"])
    assert all(part in pull["body"] for part in ("KEEP", "REVERT", "Byte audit", "poisoned"))
    print(pull["body"])

    runner = tmp_path / "runner"
    hosted.git("clone", "-q", "--depth", "1", "--branch", "optimize-1", hosted.clone_url, runner)
    shell(check, runner, hosted.pull_request_job(pull["number"]))
    assert [status["status"] for status in hosted.statuses(head)] == ["success"]
    assert "faster" in hosted.comments(pull["number"])[0]["body"]

    hosted.merge(pull["number"])
    assert "the pull request measured" in shell(merged, folder, hosted.variables() | login)
    assert (folder / "kernels/attention.py").read_text() == FUSED
    assert project.run("audit").code == 0
    report = json.loads((tmp_path / "merged.json").read_text())
    assert report["verdict"] == "pass"
    assert "faster" in [cell["verdict"] for cell in report["cells"]]

    assert re.search(r"\$[123],\d{3}", shell(cost, folder, {}))
