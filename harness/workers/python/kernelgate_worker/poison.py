"""Fills the free blocks of torch's allocator before a call, and looks around its tensors after."""

from __future__ import annotations

import contextlib
import ctypes
import itertools

import torch

from .layer import Layer

_MIB = 1 << 20
# Torch serves requests of up to 1 MiB from a pool of their own.
_SMALL_BLOCKS = 16
_GUARD_BYTES = 256


class OverrunError(Exception):
    pass


class Poison:
    def __init__(self, layer: Layer, device: str, byte: int, room: int) -> None:
        """First makes sure that the allocator has `room` bytes to spare."""
        self._layer, self._byte = layer, byte
        with contextlib.suppress(torch.cuda.OutOfMemoryError):
            sizes = [*[_MIB] * _SMALL_BLOCKS, min(room, torch.cuda.mem_get_info()[0] // 4)]
            spare = [torch.empty(size, dtype=torch.uint8, device=device) for size in sizes]
            del spare
        self._filled = _free_blocks()
        layer.synchronise()
        for start, end in self._filled:
            layer.fill(start, byte, end - start)
        torch.cuda.memory._record_memory_history("all", context=None)

    def lift(self) -> list[tuple[int, int]]:
        """Gives the start and the end of all that was allocated meanwhile."""
        trace = torch.cuda.memory._snapshot()["device_traces"][0]
        torch.cuda.memory._record_memory_history(None)
        # Memory that went back to the driver can no longer be read.
        if any(event["action"] in ("segment_free", "segment_unmap") for event in trace):
            return []
        return sorted({(e["addr"], e["addr"] + e["size"]) for e in trace if e["action"] == "alloc"})

    def check_guards(self, allocated: list[tuple[int, int]]) -> None:
        """What lies next to a tensor, and was never part of one, must still be poison."""
        for first, last in self._filled:
            inside = [each for each in allocated if each[0] < last and each[1] > first]
            ends = itertools.accumulate((end for _, end in inside), max, initial=first)
            for start, end in zip(ends, [*(each[0] for each in inside), last]):
                size = min(end - start, _GUARD_BYTES)
                if size > 0 and start > first and self._is_written(start, size):
                    raise OverrunError("it wrote past the end of a tensor that it had allocated")
                if size > 0 and end < last and self._is_written(end - size, size):
                    raise OverrunError(
                        "it wrote before the start of a tensor that it had allocated"
                    )

    def _is_written(self, address: int, size: int) -> bool:
        found = ctypes.create_string_buffer(size)
        self._layer.copy(found, address, size)
        return found.raw.count(self._byte) != size


def _free_blocks() -> list[tuple[int, int]]:
    free = []
    for segment in torch.cuda.memory_snapshot():
        address = segment["address"]
        # What is free in a CUDA graph's own pool may still hold that graph's data.
        shared = tuple(segment.get("segment_pool_id", (0, 0))) == (0, 0)
        for block in segment["blocks"]:
            if shared and block["state"] == "inactive":
                free.append((address, address + block["size"]))
            address += block["size"]
    return free
