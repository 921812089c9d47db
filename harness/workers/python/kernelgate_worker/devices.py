"""Where a kernel runs: how tensors get there, and how one call is timed."""

from __future__ import annotations

import contextlib
import time
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from . import system, wire
from .channel import Message

# Taken before any kernel is loaded.
CLOCK = time.perf_counter_ns


class NoDeviceError(Exception):
    pass


class Timed(NamedTuple):
    result: Any
    # By the host's clock, until all of the call's work was done.
    nanoseconds: float


class Input:
    """One tensor as the kernel gets it."""

    # Whether it takes far more of the device's memory than its elements do.
    is_vast = False

    def __init__(self, tensor: Any) -> None:
        self.tensor = tensor

    def write_back(self) -> bool:
        """Puts what the call did to it into shared memory. False if that was surely nothing."""
        return True


class Cpu:
    name = "cpu"

    def describe(self) -> str:
        """The accelerator's name, if this is one."""
        return ""

    def upload(self, shared: Any, region: wire.Region) -> Input:
        return Input(shared)

    def on_host(self, shared: Any) -> Input:
        """A tensor in shared memory, as torch may be given it."""
        return Input(shared)

    def download(self, tensor: Any, region: wire.Region) -> Message:
        return region.put(tensor)

    def time(self, call: Callable[[], Any], clock: Callable[[], int] = CLOCK) -> Timed:
        start = clock()
        result = call()
        return Timed(result, clock() - start)

    def read(self, timed: Timed) -> Message:
        """The call's times, once its results have been downloaded."""
        return {"ns": timed.nanoseconds, "host_ns": timed.nanoseconds}

    @contextlib.contextmanager
    def poisoned(self, byte: int) -> Iterator[None]:
        system.poison_new_memory(byte)
        try:
            yield
        finally:
            system.poison_new_memory(None)

    def release(self) -> None:
        """Gives back the device memory that nothing uses."""

    def reset_peak(self) -> None:
        system.return_freed_memory()

    def memory(self) -> Message:
        """The device's peak since reset_peak(), and its use now. The gate reads the host's."""
        return {"bytes": None}

    def take_work(self) -> Message:
        """What the calls since the last time would have asked of a GPU."""
        raise NotImplementedError

    def status(self) -> Message:
        return {}
