"""Tensors and plain values, into and out of the memory that is shared with the gate."""

from __future__ import annotations

import ctypes
import mmap
import os
import pickle
from typing import Any

import torch

from .channel import Message

_ALIGNMENT = 256
# Taken before any kernel is loaded, and unbound, so that a kernel cannot put its work into them.
_address_of = torch.Tensor.data_ptr
_size_of = torch.Tensor.size
_strides_of = torch.Tensor.stride
_copy_bytes = ctypes.memmove


def dtype_named(name: str) -> torch.dtype:
    dtype: torch.dtype = getattr(torch, name)
    return dtype


def span_of(shape: Any, strides: Any) -> int:
    """The number of elements from the first to the last."""
    return 0 if 0 in shape else 1 + sum((n - 1) * step for n, step in zip(shape, strides))


def pack(value: Any) -> Message:
    """A value that is no tensor. What JSON cannot hold crosses as a pickle, unread by the gate."""
    small = type(value) in (int, float) and abs(value) < 2**53
    if value is None or small or type(value) in (bool, str):
        return {"value": value}
    return {"pickle": pickle.dumps(value).hex()}


def unpack(item: Message) -> Any:
    if "pickle" in item:
        return pickle.loads(bytes.fromhex(item["pickle"]))
    return float(item["real"]) if "real" in item else item["value"]


class Region:
    def __init__(self, descriptor: int) -> None:
        self._memory = mmap.mmap(descriptor, 0)
        self._address = ctypes.addressof(ctypes.c_char.from_buffer(self._memory))
        self._used = 0
        os.close(descriptor)

    def view(self, item: Message) -> torch.Tensor:
        dtype, shape, strides = dtype_named(item["dtype"]), item["shape"], item["strides"]
        span = span_of(shape, strides)
        if span == 0:
            return torch.empty(shape, dtype=dtype, device="cpu")
        flat = torch.frombuffer(self._memory, dtype=dtype, count=span, offset=item["offset"])
        # Detached, so that autograd and the compiler see a tensor of its own and not a view.
        return flat.as_strided(shape, strides).detach()

    def clear(self) -> None:
        self._used = 0

    def put(self, tensor: torch.Tensor) -> Message:
        """Copy a host tensor in, strides and all: any dense layout then costs the same."""
        if tensor.is_conj() or tensor.is_neg():
            tensor = tensor.resolve_conj().resolve_neg()
        shape, strides = tuple(_size_of(tensor)), _strides_of(tensor)
        span = span_of(shape, strides)
        if span > 2 * shape_size(shape):
            return self.put(tensor.contiguous())
        offset, size = self._used, span * tensor.dtype.itemsize
        if offset + size > len(self._memory):
            raise MemoryError("the outputs do not fit in this machine's memory")
        _copy_bytes(self._address + offset, _address_of(tensor), size)
        self._used += -(-size // _ALIGNMENT) * _ALIGNMENT
        name = str(tensor.dtype).removeprefix("torch.")
        return {"dtype": name, "shape": shape, "strides": strides, "offset": offset}


def shape_size(shape: tuple[int, ...]) -> int:
    return torch.Size(shape).numel()
