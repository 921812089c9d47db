"""The tutorial's commands in docs/start.md, as they stand there."""

import os
import re
import subprocess
import sys
from pathlib import Path

from project import GATE, ROOT, environment

PAGE = (ROOT / "docs/start.md").read_text().partition("## Tutorial")[2].partition("\n## ")[0]


def shell(block, folder):
    variables = environment()
    variables["PATH"] = f"{GATE.parent}:{Path(sys.executable).parent}:{variables['PATH']}"
    # On one core the kernels run one thread, which a busy machine slows far less than two.
    command = ["taskset", "-c", str(max(os.sched_getaffinity(0))), "bash", "-euc", block]
    done = subprocess.run(command, cwd=folder, env=variables, capture_output=True, text=True)
    print(block, done.stderr, done.stdout, sep="\n")
    return done.returncode, done.stdout


def test_the_tutorial(tmp_path):
    start, record, faster, failure, accept = re.findall(r"```sh\n(.*?)```", PAGE, re.S)
    folder = tmp_path / "tutorial"
    assert shell(start, tmp_path)[0] == 0

    code, shown = shell(record, folder)
    assert code == 0 and "2 of 2 kernels ready" in shown
    config = (folder / "kernelgate.yml").read_text()
    (printed,) = re.findall(r"```yaml\n(.*?)```", PAGE, re.S)
    # The kernels stand in the order of their times, and ranges follow torch's random numbers.
    lines = [set(re.sub(r"range: \[.*?\]", "", text).splitlines()) for text in (printed, config)]
    assert lines[0] <= lines[1]

    code, shown = shell(faster, folder)
    assert code == 0 and "faster" in shown

    _, shown = shell(failure, folder)
    assert "exit code 1" in shown and "smallest failing sizes" in shown

    code, shown = shell(accept, folder)
    assert code == 0 and "accepted" in shown.lower()
