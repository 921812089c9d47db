"""action.yml under act, on this machine. Only the cache service is a stand-in."""

import json
import shutil
import subprocess
from pathlib import Path

import pytest
from installing import sh, system_environment
from project import GATE

QUICK = "--batch-size 2 --time-budget 10s"


@pytest.fixture
def act(tmp_path, example, source):
    """Runs the action for an event that brings `branch` to main. Gives its outputs and the log."""
    outputs, cache = tmp_path / "outputs.json", tmp_path / "service"
    cache.mkdir()

    def run(event, branch, inputs, first_on_path, **variables):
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


def test_it_builds_from_its_checkout_once(act, tmp_path, pip_torch):
    for builds in (True, False):
        outputs, log = act(
            "pull_request", "fused", {"args": QUICK}, f"{pip_torch}/bin", KERNELGATE_ROUTE="system"
        )
        assert outputs["verdict"] == "pass", log
        assert ("Linking CXX executable" in log) == builds
        shutil.rmtree(tmp_path / "runner")
