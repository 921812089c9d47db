"""Where a kernel runs: how tensors get there, and how one call is timed."""

from __future__ import annotations

import time
from collections.abc import Callable
from typing import Any, NamedTuple

import torch

from . import system

# Taken before any kernel is loaded.
CLOCK = time.perf_counter_ns


class NoDeviceError(Exception):
    pass


class Timed(NamedTuple):
    result: Any
    nanoseconds: float
    host_nanoseconds: float
    throttled: bool = False


class Cpu:
    name = "cpu"

    def describe(self) -> str:
        """The accelerator's name, if this is one."""
        return ""

    def upload(self, tensor: torch.Tensor) -> torch.Tensor:
        return tensor

    def write_back(self, uploaded: torch.Tensor, shared: torch.Tensor) -> None:
        """Show the gate what the call did to an input."""

    def download(self, tensor: torch.Tensor) -> torch.Tensor:
        return tensor

    def time(self, call: Callable[[], Any], clock: Callable[[], int] = CLOCK) -> Timed:
        start = clock()
        result = call()
        elapsed = clock() - start
        return Timed(result, elapsed, elapsed)

    def poison(self, byte: int | None) -> None:
        system.poison_new_memory(byte)

    def reset_peak(self) -> None:
        system.return_freed_memory()

    def peak_bytes(self) -> int | None:
        """Device memory since reset_peak(). The gate reads host memory for itself."""
        return None
