"""Tensors and plain values, into and out of the memory that is shared with the gate."""

from __future__ import annotations

import ctypes
import math
import mmap
import os
from collections.abc import Callable
from typing import Any

from .channel import Message
from .framework import framework

_ALIGNMENT = 256
# Taken before any kernel is loaded, so that a kernel cannot put its work into it.
_copy_bytes = ctypes.memmove
dtype_named = framework.dtype_named


def span_of(shape: Any, strides: Any) -> int:
    """The number of elements from the first to the last."""
    return 0 if 0 in shape else 1 + sum((n - 1) * step for n, step in zip(shape, strides))


def is_mostly_gaps(shape: Any, strides: Any) -> bool:
    return span_of(shape, strides) > 2 * int(math.prod(shape))


def is_plain(value: Any) -> bool:
    """Whether JSON holds it exactly."""
    small = type(value) in (int, float) and abs(value) < 2**53
    return value is None or small or type(value) in (bool, str)


def plain_value(item: Message) -> Any:
    if "list" in item:
        return [plain_value(each) for each in item["list"]]
    if "map" in item:
        return {key: plain_value(each) for key, each in item["map"]}
    return float(item["real"]) if "real" in item else item["value"]


class Region:
    def __init__(self, descriptor: int) -> None:
        self._memory = mmap.mmap(descriptor, 0)
        self.address = ctypes.addressof(ctypes.c_char.from_buffer(self._memory))
        self._used = 0
        os.close(descriptor)

    def view(self, item: Message) -> Any:
        return framework.view(self._memory, item, span_of(item["shape"], item["strides"]))

    def leaves(self, items: list[Message]) -> dict[str, Any]:
        return {i["name"]: self.view(i) if "dtype" in i else plain_value(i) for i in items}

    def window(self, start: int, size: int) -> memoryview:
        return memoryview(self._memory)[start : start + size]

    def clear(self) -> None:
        self._used = 0

    def edition(self) -> bytes:
        """Changes whenever the gate has given the pages back, since they then read as zeros."""
        if not any(self._memory[-8:]):
            self._memory[-8:] = os.urandom(8)
        return self._memory[-8:]

    def put(self, tensor: Any, copy: Callable[[int, int, int], Any] = _copy_bytes) -> Message:
        """Copy a tensor in, strides and all: any dense layout then costs the same."""
        tensor, name, shape, strides, address = framework.layout_of(tensor)
        if is_mostly_gaps(shape, strides):
            return self.put(framework.contiguous(tensor), copy)
        offset, size = self._used, span_of(shape, strides) * tensor.dtype.itemsize
        if offset + size > len(self._memory):
            raise MemoryError("the outputs do not fit in this machine's memory")
        copy(self.address + offset, address, size)
        self._used += -(-size // _ALIGNMENT) * _ALIGNMENT
        return {"dtype": name, "shape": shape, "strides": strides, "offset": offset}


class Queue:
    """The inputs of a block's calls. It is never mapped: each call's are read in just before it,
    at the addresses of the last, so that no tensor or pointer leads to a later call's."""

    def __init__(self, descriptor: int, inputs: Region) -> None:
        self._descriptor = descriptor
        self._inputs = inputs

    def fetch(self, queued: Message) -> None:
        self._move(os.preadv, queued)

    def give_back(self, queued: Message) -> None:
        """So that the gate sees what the call wrote."""
        self._move(os.pwritev, queued)

    def _move(self, transfer: Callable[[int, list[memoryview], int], int], queued: Message) -> None:
        window, done = self._inputs.window(queued["to"], queued["bytes"]), 0
        while done < len(window):
            done += transfer(self._descriptor, [window[done:]], queued["from"] + done)
