"""The settings of the processor's floating-point unit."""

from __future__ import annotations

import contextlib
import ctypes
import platform
import sys
from collections.abc import Iterator

# FE_UPWARD and FE_DOWNWARD.
_DIRECTIONS = {"x86_64": (0x800, 0x400), "aarch64": (0x400000, 0x800000)}


def _settings() -> dict[str, object]:
    least, step = sys.float_info.min, sys.float_info.epsilon
    return {
        "flush-to-zero": least / 2 == 0,
        "the rounding mode": (1 + step / 4 == 1, 1 - step / 8 == 1),
    }


# Before any kernel is loaded, since a library that was linked with -ffast-math changes them at once.
_AT_FIRST = _settings()


def changes() -> list[str]:
    return [name for name, value in _settings().items() if value != _AT_FIRST[name]]


@contextlib.contextmanager
def rounding(up: bool | None) -> Iterator[None]:
    """Has this thread, and those that it starts, round up or down if either is asked for."""
    if up is None or platform.machine() not in _DIRECTIONS:
        yield
        return
    libm = ctypes.CDLL("libm.so.6")
    libm.fesetround(_DIRECTIONS[platform.machine()][0 if up else 1])
    try:
        yield
    finally:
        libm.fesetround(0)
