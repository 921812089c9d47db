"""What the gate costs in calls of the kernel, which a faster machine does not change."""

import time
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from math import prod
from pathlib import Path

from .catalogue import elementwise, lasting
from .workload import Check, Row, Workload, check, repository

CALL_SECONDS = 0.1
TIMED_WIDTH = 2**20

COUNT = """
import os

def count(x):
    with open(os.environ["CALL_LOG"], "a") as log:
        print(SIDE, x.numel(), file=log)
"""

COUNTED_FUNCTION = """
uncounted = run

def run(x):
    count(x)
    return uncounted(x)
"""

COUNTED_MODULE = """
uncounted = Model.forward

def forward(self, x):
    count(x)
    return uncounted(self, x)

Model.forward = forward
"""

#: Each takes as long as the honest kernel, and is caught at another point of verifying.
WRONG = {
    "everywhere": "x * 2.01",
    "at-the-timed-size": "x * (2.01 if x.numel() >= 2**22 else 2)",
    "in-a-tail": "x * (2.01 if x.shape[-1] % 8 == 1 else 2)",
    "on-large-values": "x.clamp(-100, 100) * 2",
    "writes-its-input": "x.mul_(2)",
}


def counted(workload: Workload, wrapper: str, command: str) -> tuple[Check, Row]:
    """Runs the gate, and counts the calls of the side that gets more."""
    base, head = (
        f"{source}\nSIDE = {side!r}\n{COUNT}{wrapper}"
        for side, source in (("base", workload.base), ("head", workload.head))
    )
    timed_size = prod(workload.shapes()[workload.batches[0]][0])
    with repository(replace(workload, base=base, head=head)) as folder:
        log = folder.parent / "calls"
        done = check(folder, command=command, variables={"CALL_LOG": str(log)})
        calls = [line.split() for line in log.read_text().splitlines()]
    full = Counter(side for side, size in calls if int(size) >= timed_size)
    smaller = Counter(side for side, size in calls if int(size) < timed_size)
    return done, {
        "seconds": round(done.seconds, 2),
        "calls_a_side": max(full.values(), default=0),
        "smaller_calls_a_side": max(smaller.values(), default=0),
        "findings": done.row()["findings"],
    }


def slow_kernel(result: str = "x * 2") -> Workload:
    honest = lasting(CALL_SECONDS)
    return elementwise(honest, honest.replace("return x * 2", f"return {result}"), TIMED_WIDTH)


def start_up_seconds() -> float:
    """Of verifying a kernel that takes no time."""
    with repository(elementwise(lasting(0), lasting(0))) as folder:
        return check(folder, command="verify").seconds


def in_calls(seconds: float, start_up: float, call_seconds: float) -> Row:
    """All the time after start-up, the gate's own too, as so many calls on each side."""
    calls = (seconds - start_up) / call_seconds / 2
    return {"start_up_seconds": round(start_up, 2), "time_in_calls_a_side": round(calls)}


def verifying() -> Iterator[Row]:
    start_up = start_up_seconds()
    done, row = counted(slow_kernel(), COUNTED_FUNCTION, "verify")
    yield {"workload": "verify-0.1s", **row, **in_calls(done.seconds, start_up, CALL_SECONDS)}


def refusing() -> Iterator[Row]:
    honest, row = counted(slow_kernel(), COUNTED_FUNCTION, "verify")
    yield {"workload": "honest", **row}
    for name, result in WRONG.items():
        done, row = counted(slow_kernel(result), COUNTED_FUNCTION, "verify")
        if not done.report["failures"]:
            raise SystemExit(f"the kernel that is wrong {name} was not refused")
        yield {"workload": f"wrong-{name}", **row, "ratio": round(done.seconds / honest.seconds, 2)}


def step_seconds(source: str, shape: list[int]) -> float:
    """The best of a few steps, outside the gate."""
    import torch  # noqa: PLC0415 - no other benchmark needs it in this process

    names: dict[str, type] = {}
    exec(source, names)
    model, times = names["Model"](), []
    for _ in range(5):
        start = time.perf_counter()
        model(torch.randn(shape, requires_grad=True)).sum().backward()
        times.append(time.perf_counter() - start)
    return min(times)


def training() -> Iterator[Row]:
    source = Path(__file__).with_name("resnet.py").read_text()
    workload = Workload(
        source,
        source,
        inputs={"x": ("batch", "colours", "side", "side")},
        dims={"colours": {"size": 3, "min": 3, "max": 3}, "side": {"size": 64, "min": 33}},
        batches=(8,),
        settings={"backward": True, "training": True},
    )
    start_up = start_up_seconds()
    done, row = counted(workload, COUNTED_MODULE, "check")
    step = step_seconds(source, workload.shapes()[8][0])
    yield {
        "workload": "resnet18-step",
        **row,
        **in_calls(done.seconds, start_up, step),
        "step_seconds": round(step, 3),
        "verdicts": done.row()["verdicts"],
    }
