"""The profile command, and the progress and profile difference of a real run."""

import json
import os
import pty
import subprocess

import pytest
from project import GATE, environment

CONFIG = """
kernels:
  product:
    file: kernel.py
    inputs:
      a: [batch, 24, 24]
      b: [batch, 24, 24]
batch_sizes: [64]
threads: 1
time_budget: 20s
"""
LOOPED = """
import torch
def run(a, b):
    out = torch.empty_like(a)
    for i in range(len(a)):
        out[i] = torch.mm(a[i], b[i])
    return out
"""
BATCHED = """
import torch
def run(a, b):
    return torch.bmm(a, b)
"""


def test_profile_ranks_the_working_trees_ops(project):
    project.commit({"kernelgate.yml": CONFIG, "kernel.py": BATCHED})
    project.write({"kernel.py": LOOPED})
    trace = project.path.parent / "traces/trace.json"
    result = project.run("profile", "--batch-size", 16, "--trace", trace, json_report=True)
    assert result.code == 0, result
    [profile] = result.report["profiles"]
    shares = [op["share"] for op in profile["ops"]]
    assert shares == sorted(shares, reverse=True)
    assert sum(shares) == pytest.approx(1)
    ops = {op["name"]: op for op in profile["ops"]}
    assert (ops["aten::mm"]["calls"], ops["aten::mm"]["kind"]) == (16, "matmul")
    assert "(Python, between ops)" in ops
    assert "Biggest lever: " in result.stdout
    assert any(e.get("name") == "aten::mm" for e in json.loads(trace.read_text())["traceEvents"])
    assert "\r" not in result.stderr


def test_profile_refuses_bad_usage_before_it_runs_anything(project):
    project.commit({"kernelgate.yml": CONFIG, "kernel.py": BATCHED})
    for arguments in (("--kernel", "absent"), ("--head", "absent"), ("--json", "."), ("--top", 0)):
        result = project.run("profile", *arguments)
        assert result.code == 2, result


def read_until_closed(terminal):
    text = b""
    while True:
        try:
            text += os.read(terminal, 65536)
        except OSError:
            return text.decode()


def test_on_a_terminal_progress_erases_itself_and_the_report_says_what_moved(project):
    project.commit({"kernelgate.yml": CONFIG, "kernel.py": LOOPED})
    project.write({"kernel.py": BATCHED})
    terminal, its_end = pty.openpty()
    with subprocess.Popen(
        [GATE, "check", "--seed", "1"],
        cwd=project.path,
        env=environment(TERM="xterm", NO_COLOR=1),
        stdout=its_end,
        stderr=its_end,
    ) as gate:
        os.close(its_end)
        shown = read_until_closed(terminal)
    os.close(terminal)
    assert gate.returncode == 0, shown
    progress, _, report = shown.rpartition("\r\x1b[K")
    assert "product" in progress
    assert "\n" not in progress
    assert report.startswith("base main")
    rows = [line.split()[:4] for line in report.splitlines()]
    assert ["went", "aten::mm", "64", "calls,"] in rows, report
    assert ["appeared", "aten::bmm", "-", "1"] in rows, report
    assert report.splitlines()[-1].startswith("PASS: head is ")
