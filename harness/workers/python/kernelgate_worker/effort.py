"""Counts what a call does. Unlike its time, that is the same on every machine."""

from __future__ import annotations

import sys
import tracemalloc
from collections.abc import Callable
from types import FrameType
from typing import Any

from .channel import Message

# Counting a line takes many times as long as running it.
_MOST_LINES = 2_000_000


class Counter:
    """Of Python's lines and NumPy's temporaries."""

    # Whose lines are the counter's own.
    _file = __file__

    def __init__(self) -> None:
        self.counts: Message = dict.fromkeys(("lines", "operations", "bytes", "products"), 0)

    def run(self, call: Callable[[], Any]) -> Any:
        before = sys.gettrace()
        tracemalloc.start()
        sys.settrace(self._count_line)
        try:
            return call()
        finally:
            sys.settrace(before)
            # NumPy's work shows only in its temporaries, each of which is written and read.
            self.counts["bytes"] += 2 * _whole_mebibytes(tracemalloc.get_traced_memory()[1])
            tracemalloc.stop()

    def _count_line(self, frame: FrameType, event: str, _: Any) -> Any:
        self.counts["lines"] += event == "line"
        if self.counts["lines"] >= _MOST_LINES:
            sys.settrace(None)
        return None if frame.f_code.co_filename == self._file else self._count_line


def _whole_mebibytes(count: int) -> int:
    """The rest is the interpreter's own, and varies."""
    return count >> 20 << 20
