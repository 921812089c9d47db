"""Runs commands as on a machine that never saw the project's own environment."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest
from project import environment

# One small cell: these tests are about the installation.
CHECK = ("check", "--base", "main", "--head", "fused", "--batch-size", "2", "--time-budget", "10s")


def system_environment(*first_on_path, **extra):
    path = os.pathsep.join([*map(str, first_on_path), "/usr/bin", "/bin", "/usr/sbin", "/sbin"])
    ccache = os.environ.get("CCACHE_DIR", Path.home() / ".cache/ccache")
    kept = environment(PATH=path, CCACHE_DIR=ccache, **extra)
    return {k: v for k, v in kept.items() if k not in ("CMAKE_PREFIX_PATH", "KERNELGATE_PYTHON")}


def conda():
    found = shutil.which("micromamba") or shutil.which("mamba") or shutil.which("conda")
    return found or pytest.skip("this needs micromamba, mamba or conda")


def sh(*command, cwd=None, env=None):
    done = subprocess.run(
        list(map(str, command)), cwd=cwd, env=env, text=True, capture_output=True, check=False
    )
    assert done.returncode == 0, f"{command}\n{done.stdout[-6000:]}\n{done.stderr[-6000:]}"
    return done.stdout


def assert_passed(report_file):
    report = json.loads(report_file.read_text())
    assert report["verdict"] == "pass"
    assert all(cell["speedup"] > 0 for cell in report["cells"]) and report["cells"]


def assert_gates(program, example, env):
    sh(program, *CHECK, "--json", example.parent / "report.json", cwd=example, env=env)
    assert_passed(example.parent / "report.json")
