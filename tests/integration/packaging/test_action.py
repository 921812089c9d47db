"""action.yml under act, on this machine. The cache service, GitHub and the model are stand-ins."""

import json
import shutil
import subprocess
from pathlib import Path

import pytest
from fake_forges import TOKEN, GitHub
from installing import sh, system_environment
from model_server import ModelServer, rewrite
from project import GATE, ROOT

QUICK = "--batch-size 2 --time-budget 10s"


@pytest.fixture
def act(tmp_path, example, source):
    """Runs the action for an event that brings `branch` to main. Gives its outputs and the log."""
    outputs, cache = tmp_path / "outputs.json", tmp_path / "service"
    cache.mkdir()

    def run(event, branch, inputs, first_on_path, services=(), **variables):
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
                *(f"--env={name}={value}" for name, value in dict(services).items()),
                *("--local-repository", f"local/kernelgate@v0={source}"),
                *("--local-repository", f"actions/cache@v4={Path(__file__).parent}/cache_action"),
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


def test_a_failure_fails_the_job_until_it_is_accepted(act, tmp_path):
    inputs = {"args": "--batch-size 32 --time-budget 5s"}
    outputs, log = act("pull_request", "batched", inputs, GATE.parent)
    assert (outputs["verdict"], outputs["exit-code"]) == ("fail", "1"), log
    assert list((tmp_path / "service").glob("kernelgate-compiled-*"))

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


def test_it_builds_from_its_checkout_once(act, tmp_path, pip_torch):
    for builds in (True, False):
        outputs, log = act(
            "pull_request", "fused", {"args": QUICK}, f"{pip_torch}/bin", KERNELGATE_ROUTE="system"
        )
        assert outputs["verdict"] == "pass", log
        assert ("Linking CXX executable" in log) == builds
        shutil.rmtree(tmp_path / "runner")
