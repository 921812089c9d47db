"""The whole gate, on an input of 2 GiB, within six times that memory."""

import contextlib
import os
import subprocess
import time
from pathlib import Path

from project import GATE, environment

GIB = 2**30
CONFIG = """
kernels:
  scale:
    file: scale.py
    dims: {rows: 32768, width: 16384}
    inputs: {x: [rows, width]}
batch_sizes: [1]
time_budget: 1s
threads: 1
"""


def family(pid):
    children = []
    for task in Path(f"/proc/{pid}/task").glob("*/children"):
        children += task.read_text().split()
    return [pid, *(member for child in children for member in family(child))]


def bytes_held(root):
    """Each process's share of its private and file pages, and all shared memory, mapped or not."""
    own, shared = 0, {}
    for pid in family(root):
        with contextlib.suppress(OSError):
            lines = Path(f"/proc/{pid}/smaps_rollup").read_text().splitlines()
            kinds = ("Pss_Anon:", "Pss_File:")
            own += sum(int(line.split()[1]) * 1024 for line in lines if line.startswith(kinds))
            for descriptor in Path(f"/proc/{pid}/fd").iterdir():
                if os.readlink(descriptor).startswith("/memfd:"):
                    found = descriptor.stat()
                    shared[found.st_ino] = found.st_blocks * 512
    return own + sum(shared.values())


def test_an_input_of_two_gib_takes_at_most_six_times_that(project):
    project.commit({"kernelgate.yml": CONFIG, "scale.py": "def run(x):\n    return x * 2\n"})
    project.commit({"scale.py": "def run(x):\n    return x + x\n"})
    command = [GATE, "check", "--base", "HEAD~1", "--head", "HEAD", "--seed", "1"]
    peak = 0
    # Only memory is at stake here, and the two sides are too alike for a sure verdict on speed.
    command += ["--accept", "scale:speed"]
    with subprocess.Popen(command, cwd=project.path, env=environment()) as gate:
        while gate.poll() is None:
            with contextlib.suppress(OSError):
                peak = max(peak, bytes_held(gate.pid))
            time.sleep(0.05)
    print(f"peak: {peak / GIB:.2f} GiB")
    assert gate.returncode == 0
    assert 2 * GIB < peak <= 12 * GIB
