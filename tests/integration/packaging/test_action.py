"""action.yml under act, on this machine. The cache service, GitHub and the model are stand-ins."""

import functools
import json
import re
import shutil
import subprocess
import sys
import threading
import time
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
from fake_forges import TOKEN, GitHub
from installing import conda, sh, system_environment
from model_server import ModelServer, rewrite
from project import GATE, ROOT

QUICK = "--batch-size 2 --time-budget 10s"
(CACHE_COMMIT,) = set(re.findall(r"actions/cache/\w+@(\S+)", (ROOT / "action.yml").read_text()))
(UPLOAD,) = re.findall(r"actions/upload-artifact@\S+", (ROOT / "action.yml").read_text())
CACHED_BUILD = r"build: ccache c++ -c \1 -o k.o && c++ -shared k.o -o \2"


@pytest.fixture
def has_torch(tmp_path):
    """A folder for PATH with the project's python3, and none of the tools beside it."""
    (tmp_path / "python").mkdir()
    (tmp_path / "python/python3").write_text(f'#!/bin/sh\nexec "{sys.executable}" "$@"\n')
    (tmp_path / "python/python3").chmod(0o755)
    return tmp_path / "python"


@pytest.fixture
def releases(tmp_path):
    """A loopback GitHub that has only what a test puts in the folder. No test reaches another."""
    folder = tmp_path / "github/local/kernelgate/releases/download"
    folder.mkdir(parents=True)
    handler = functools.partial(SimpleHTTPRequestHandler, directory=tmp_path / "github")
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield f"http://127.0.0.1:{server.server_port}", folder
        server.shutdown()


@pytest.fixture
def release(releases, dist):
    return shutil.copytree(dist, releases[1] / f"v{sh(GATE, '--version').split()[1]}")


@pytest.fixture
def act(tmp_path, example, action, releases):
    """Runs the action for an event that brings `branch` to main. Gives its outputs and the log."""
    outputs, cache = tmp_path / "outputs.json", tmp_path / "service"
    cache.mkdir()
    stand_in = Path(__file__).parent / "cache_action"

    def run(event, branch, inputs, first_on_path, services=(), example=example, **variables):
        outputs.unlink(missing_ok=True)
        services = {"GITHUB_SERVER_URL": releases[0], **dict(services)}
        base, head = (sh("git", "rev-parse", b, cwd=example).strip() for b in ("main", branch))
        payload = {"ref": "refs/heads/main", "before": base, "after": head}
        if event == "pull_request":
            sides = {"base": {"sha": base, "ref": "main"}, "head": {"sha": head, "ref": branch}}
            payload = {"number": 1, "pull_request": {"number": 1, **sides}}
        steps = [
            {"uses": "actions/checkout@v5"},
            {"uses": "local/kernelgate@v0", "id": "gate", "with": {"post": "false", **inputs}},
            {
                "if": "always()",
                "env": {"OUTPUTS": "${{ toJSON(steps.gate.outputs) }}"},
                "run": f'echo "$OUTPUTS" > {outputs}',
            },
        ]
        job = {"runs-on": "ubuntu-latest", "steps": steps}
        (tmp_path / "event.json").write_text(json.dumps(payload))
        (tmp_path / "workflow.yml").write_text(json.dumps({"on": event, "jobs": {"gate": job}}))
        sh("git", "checkout", "-q", branch, cwd=example)
        variables |= {"FAKE_CACHE": cache, "XDG_CACHE_HOME": tmp_path / "runner"}
        variables |= {"XDG_CONFIG_HOME": tmp_path / "config", "ACT_DISABLE_VERSION_CHECK": 1}
        done = subprocess.run(
            [
                *(shutil.which("act"), event, "-e", tmp_path / "event.json"),
                *("-W", tmp_path / "workflow.yml", "-P", "ubuntu-latest=-self-hosted"),
                *("--no-cache-server", "--action-offline-mode", "--secret", "GITHUB_TOKEN="),
                *("--container-daemon-socket", "-"),
                *(f"--env={name}={value}" for name, value in services.items()),
                *("--local-repository", f"local/kernelgate@v0={action}"),
                *("--local-repository", f"actions/cache@{CACHE_COMMIT}={stand_in}"),
                *("--local-repository", f"{UPLOAD}={stand_in.with_name('upload_action')}"),
            ],
            cwd=example,
            env=system_environment(first_on_path, **variables),
            text=True,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            stdin=subprocess.DEVNULL,
        )
        assert outputs.exists(), done.stdout
        found = json.loads(outputs.read_text())
        assert (done.returncode == 0) == (found.get("exit-code") == "0"), done.stdout
        return found, done.stdout

    return run


def test_a_failure_fails_the_job_until_it_is_accepted(act):
    inputs = {"args": "--batch-size 32 --time-budget 5s"}
    outputs, log = act("pull_request", "batched", inputs, GATE.parent)
    assert (outputs["verdict"], outputs["exit-code"]) == ("fail", "1"), log

    outputs, log = act("pull_request", "batched", inputs | {"accept": "attention:*"}, GATE.parent)
    assert outputs["verdict"] == "pass" and float(outputs["speedup"]) > 0, log


def test_sync_pushes_its_record(act, example, tmp_path):
    sh("git", "clone", "-q", "--bare", example, tmp_path / "origin")
    sh("git", "remote", "add", "origin", tmp_path / "origin", cwd=example)
    outputs, log = act("push", "fused", {"mode": "sync", "args": QUICK}, GATE.parent)
    assert outputs["verdict"] == "pass", log
    assert "Rewrite attention: fused" in sh(GATE, "history", cwd=example)


@pytest.mark.parametrize("mode", ["merge", "post"])
def test_saved_reports_are_posted(act, example, tmp_path, mode):
    report = tmp_path / "shards"
    report.mkdir()
    for index in (1, 2):
        shard = ("--shard", f"{index}/2", "--json", report / f"{index}.json")
        sh(GATE, "check", "--base", "main", "--head", "fused", *shard, cwd=example)
    if mode == "post":
        sh(GATE, "merge", report, "--json", report := tmp_path / "merged.json")
    inputs = {"mode": mode, "report": str(report), "post": "true", "token": TOKEN}
    with GitHub() as github:
        services = {"GITHUB_API_URL": github.api_url, "GITHUB_SERVER_URL": github.url}
        services["GITHUB_REPOSITORY"] = github.repository
        outputs, log = act("pull_request", "fused", inputs, GATE.parent, services)
    assert outputs["verdict"] == "pass", log
    assert [run["conclusion"] for run in github.check_runs] == ["success"], log
    assert ["all 3 cells" in comment["body"] for comment in github.comments] == [True]


def test_optimize_keeps_a_faster_rewrite(act):
    fused = (ROOT / "examples/attention/rewrites/fused.py").read_text()
    inputs = {"mode": "optimize", "args": f"--rewrites 1 {QUICK}"}
    with ModelServer(rewrite(fused)) as model:
        outputs, log = act("push", "main", inputs, GATE.parent, model.env)
    assert outputs["exit-code"] == "0" and float(outputs["speedup"]) > 1, log


def test_a_release_starts_within_seconds_and_installs_nothing(act, release, has_torch, tmp_path):
    began = time.monotonic()
    outputs, log = act("pull_request", "fused", {"args": "--help"}, has_torch)
    seconds = time.monotonic() - began
    print(f"the whole job took {seconds:.1f} s")
    assert outputs["exit-code"] == "0" and "--time-budget" in log and seconds < 10, log
    shutil.rmtree(tmp_path / "runner")
    outputs, log = act("pull_request", "fused", {"args": QUICK}, has_torch)
    assert outputs["verdict"] == "pass" and "install:" not in log, log


def test_an_archive_that_fails_its_checksum_is_not_run(act, release, has_torch):
    with next(release.glob("*.tar.gz")).open("ab") as archive:
        archive.write(b"\0")
    outputs, log = act("pull_request", "fused", {"args": QUICK}, has_torch)
    assert outputs["exit-code"] == "3" and "checksum" in log and not outputs["verdict"], log


def test_the_default_branch_fills_the_caches_for_a_c_project(act, release, c_example, tmp_path):
    sh(ROOT / "scripts/install", "compiler")
    config = (c_example / "kernelgate.yml").read_text()
    (tmp_path / "cached.yml").write_text(re.sub(r"build: c\+\+ (.*) -o (.*)", CACHED_BUILD, config))
    inputs = {"config": str(tmp_path / "cached.yml"), "args": "--time-budget 10s"}
    for event, mode in (("push", "selfcheck"), ("pull_request", "check")):
        outputs, log = act(event, "main", inputs | {"mode": mode}, "/usr/bin", example=c_example)
        assert outputs["exit-code"] == "0" and "install:" not in log, log
        # The pull request had nothing to compile, and so nothing to save.
        assert len(list((tmp_path / "service").glob("kernelgate-compiled-*"))) == 1, log
        shutil.rmtree(tmp_path / "runner")


def test_a_job_without_torch_gets_one(act, release):
    outputs, log = act("pull_request", "fused", {"args": QUICK}, Path(conda()).parent)
    assert outputs["verdict"] == "pass" and "has no torch" in log, log


def test_the_release_of_other_source_is_passed_over_for_one_build(
    act, release, has_torch, tmp_path
):
    (release / "SOURCE_DIGEST").write_text("0" * 64)
    for builds in (True, False):
        outputs, log = act(
            "pull_request", "fused", {"args": QUICK}, has_torch, KERNELGATE_ROUTE="system"
        )
        assert outputs["verdict"] == "pass", log
        assert ("Linking CXX executable" in log) == builds and "from pip" not in log
        shutil.rmtree(tmp_path / "runner")
