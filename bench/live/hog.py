"""A noisy neighbour: one core busy a third of the time, in bursts."""

import os
import random
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager

MEAN_BURST_SECONDS = 0.1


@contextmanager
def beside_hog(wanted: bool) -> Iterator[None]:
    if not wanted:
        yield
        return
    with subprocess.Popen([sys.executable, __file__]) as hog:
        try:
            yield
        finally:
            hog.kill()


def burn_until_orphaned() -> None:
    parent = os.getppid()
    while os.getppid() == parent:
        end = time.perf_counter() + random.expovariate(1 / MEAN_BURST_SECONDS)
        while time.perf_counter() < end:
            pass
        time.sleep(random.expovariate(1 / (2 * MEAN_BURST_SECONDS)))


if __name__ == "__main__":
    burn_until_orphaned()
