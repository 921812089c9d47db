"""Ends runs of the gate by a random signal at a random moment, and looks for what they left.

Prints a JSON line for each run that left a process, a scratch folder, a git lock or a file in
/dev/shm, then a summary. Exits 1 if any did, or if one took over 3 s to end.
"""

import argparse
import contextlib
import ctypes
import json
import os
import random
import resource
import signal
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

from live.workload import GATE, environment

SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT, signal.SIGKILL)
#: Of ten runs. `fetch` is `sync` in a shallow clone, where git holds locks.
MIX = ["c"] * 7 + ["fetch"] * 2 + ["python"]
SECONDS_TO_END = 3
SECONDS_TO_CLEAN = 5
PR_SET_CHILD_SUBREAPER = 36
SHARED = Path("/dev/shm")

INPUTS = {"dims": {"n": 256}, "inputs": {"x": ["batch", "n"]}}
# The daemon leaves the build's session, as a compile server does.
BUILD = 'setsid sleep 60 & cc -shared -fPIC -I"$KERNELGATE_LIBRARY/include" k.c -o k.so'
C_KERNEL = """#include <kernelgate/kernel.h>
KERNELGATE_KERNEL(run, call) {
  const kg_argument* x = call->arguments;
  if (x->dtype[5] != '3') return "only float32";
  float* out = call->output(call, "float32", 1, x->shape);
  for (int64_t row = 0; row < x->shape[0]; ++row) out[row] = ((float*)x->data)[row * x->strides[0]];
  return 0;
}
"""
PYTHON_KERNEL = """import os
with open(os.environ["PIDS"], "a") as pids:
    print(os.getpid(), file=pids)
def run(x):
    return x.sin()
"""


def git(folder: Path, *arguments: str) -> None:
    who = ["-c", "user.name=bench", "-c", "user.email=bench@example.invalid"]
    subprocess.run(["git", *who, *arguments], cwd=folder, env=environment(), check=True)


def make_repository(folder: Path, kernel: dict[str, str], source: str, text: str) -> Path:
    folder.mkdir()
    git(folder, "init", "-q", "-b", "main")
    config = {"kernels": {"k": kernel | INPUTS}, "batch_sizes": [2], "time_budget": "1s"}
    (folder / "kernelgate.yml").write_text(json.dumps(config | {"threads": 1}))
    for ending in ("", "\n"):
        (folder / source).write_text(text + ending)
        git(folder, "add", "-A")
        git(folder, "commit", "-qm", "change")
    return folder


def descendants() -> set[int]:
    parents = {}
    for stat in Path("/proc").glob("[0-9]*/stat"):
        with contextlib.suppress(OSError):
            parents[int(stat.parent.name)] = int(stat.read_text().rpartition(") ")[2].split()[1])
    found: set[int] = set()
    while more := {pid for pid, up in parents.items() if up in found | {os.getpid()}} - found:
        found |= more
    return found


def survivors() -> set[int]:
    """Waits for the gate's orphans, which this process adopts, and ends those that stay."""
    deadline = time.monotonic() + SECONDS_TO_CLEAN
    left: set[int] = set()
    with contextlib.suppress(ChildProcessError):
        while True:
            if os.waitpid(-1, os.WNOHANG)[0] == 0:
                time.sleep(0.01)
            for pid in descendants() if time.monotonic() > deadline else ():
                left.add(pid)
                with contextlib.suppress(ProcessLookupError):
                    os.kill(pid, signal.SIGKILL)
    return left


class Run:
    def __init__(self, kind: str, repository: Path, folder: Path) -> None:
        self.scratch, self.pids = folder / "tmp", folder / "pids"
        self.scratch.mkdir()
        self.pids.touch()
        self.repository = repository
        arguments = ["check", "--base", "HEAD~1"]
        if kind == "fetch":
            git(folder, "clone", "-q", "--depth=1", repository.as_uri(), "clone")
            self.repository, arguments = folder / "clone", ["sync", "--local"]
        self.shared_before = set(SHARED.iterdir())
        self.began = time.monotonic()
        self.gate = subprocess.Popen(
            [GATE, *arguments],
            cwd=self.repository,
            env=environment(TMPDIR=str(self.scratch), PIDS=str(self.pids)),
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )

    def leftovers(self, seen: set[int]) -> list[str]:
        left = [f"process {pid}" for pid in survivors()]
        pids = set(map(str, seen)) | set(self.pids.read_text().split())
        # Other programs use /dev/shm too, so only a new file that is named for one of ours counts.
        new = set(SHARED.iterdir()) - self.shared_before
        shared = [file for file in new if pids & set(file.name.split("_")[:-1])]
        files = [*self.scratch.iterdir(), *self.repository.glob(".git/**/*.lock"), *shared]
        return left + [str(file) for file in files]


def main() -> int:
    parser = argparse.ArgumentParser(prog="bench/run kills", description=__doc__)
    parser.add_argument("--runs", type=int, default=200, help="how many to kill; default 200")
    parser.add_argument("--seed", type=int, default=1)
    arguments = parser.parse_args()
    dice = random.Random(arguments.seed)
    ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    # A shell's `&` has some ignored, and the gate would inherit that.
    for number in (signal.SIGINT, signal.SIGHUP, signal.SIGQUIT):
        signal.signal(number, signal.default_int_handler)

    killed: Counter[str] = Counter()
    lengths: dict[str, float] = {}
    dirty, slowest = 0, 0.0
    with tempfile.TemporaryDirectory() as top:
        native = make_repository(
            Path(top, "c"), {"build": BUILD, "library": "k.so"}, "k.c", C_KERNEL
        )
        python = make_repository(Path(top, "python"), {"file": "k.py"}, "k.py", PYTHON_KERNEL)
        while killed.total() < arguments.runs:
            kind = MIX[killed.total() % len(MIX)]
            how, send = dice.choice(SIGNALS), dice.choice((os.kill, os.killpg))
            # The first run of a kind is left alone, to learn its length. Squaring favours the
            # start, where the most happens.
            delay = lengths[kind] * dice.random() ** 2 if kind in lengths else None
            with tempfile.TemporaryDirectory(dir=top) as folder:
                run = Run(kind, python if kind == "python" else native, Path(folder))
                seen = set()
                try:
                    if run.gate.wait(delay) not in (0, 1, 3):
                        sys.exit(f"a {kind} run exited with {run.gate.returncode} by itself")
                    lengths[kind] = time.monotonic() - run.began
                except subprocess.TimeoutExpired:
                    seen = descendants()
                    sent = time.monotonic()
                    send(run.gate.pid, how)
                    killed[kind] += run.gate.wait() in (-how, 128 + how)
                    slowest = max(slowest, time.monotonic() - sent)
                if left := run.leftovers(seen):
                    dirty += 1
                    print(
                        json.dumps(
                            {"kind": kind, "signal": how.name, "after": delay, "left": left}
                        ),
                        flush=True,
                    )
    summary = {"killed": killed, "left_something": dirty, "slowest_end_seconds": round(slowest, 2)}
    print(json.dumps(summary | {"whole_run_seconds": {k: round(v, 1) for k, v in lengths.items()}}))
    return int(dirty > 0 or slowest > SECONDS_TO_END)


if __name__ == "__main__":
    sys.exit(main())
