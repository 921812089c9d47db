"""An NVIDIA GPU: torch moves the tensors, and the library of harness/device times the calls."""

from __future__ import annotations

import contextlib
import ctypes
import os
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import torch

from . import wire
from .devices import CLOCK, Cpu, NoDeviceError, Timed

_FULL = 2
# The gate puts as many after each input in shared memory, and looks at them after the call.
_GUARD_BYTES = 256
_MIB = 1 << 20
# Torch serves requests of up to 1 MiB from a pool of their own.
_SMALL_BLOCKS = 16
_LEAST_POISON = 64 * _MIB


class Layer:
    """The library's functions, with their failures as exceptions."""

    def __init__(self) -> None:
        file = Path(os.environ["KERNELGATE_LIBRARY"], "libkernelgate-cuda.so")
        if not file.exists():
            raise NoDeviceError(
                "kernelgate was built without the CUDA Toolkit; build it anew with nvcc on PATH"
            )
        try:
            self._library = ctypes.CDLL(str(file))
        except OSError as error:
            raise NoDeviceError(str(error)) from None
        self._library.kg_device_error.restype = ctypes.c_char_p

    def function(self, name: str, failure: type[Exception] = RuntimeError) -> Callable[..., None]:
        function = getattr(self._library, f"kg_device_{name}")

        def checked(*arguments: Any) -> None:
            if status := function(*arguments):
                kind = torch.cuda.OutOfMemoryError if status == _FULL else failure
                raise kind(self._library.kg_device_error().decode(errors="replace"))

        return checked


class Cuda(Cpu):
    name = "cuda"

    def __init__(self) -> None:
        layer = Layer()
        description = ctypes.c_char_p()
        layer.function("open", NoDeviceError)(ctypes.byref(description))
        self._description = (description.value or b"").decode(errors="replace")
        if not torch.backends.cuda.is_built():
            raise NoDeviceError(
                f"torch {torch.__version__} has no CUDA; name an interpreter whose torch has it "
                "with `python:`"
            )
        try:
            torch.cuda.init()
        except RuntimeError as error:
            raise NoDeviceError(str(error)) from None
        self._start, self._stop, self._read, self._fill, self._watch, self._growth = map(
            layer.function, ("start", "stop", "read", "fill", "watch_memory", "memory_growth")
        )
        self._counts_memory = False
        self._peak: int | None = None
        self._largest_input = 0

    def describe(self) -> str:
        return self._description

    def upload(self, tensor: torch.Tensor) -> torch.Tensor:
        """With its strides and its guard bytes, so that a write past its end shows here too."""
        if tensor.numel() == 0:
            return tensor.to(self.name)
        raw = _with_guard(tensor).to(self.name, copy=True)
        self._largest_input = max(self._largest_input, raw.numel())
        typed = torch.empty(0, dtype=tensor.dtype, device=self.name)
        return typed.set_(raw.untyped_storage(), 0, tensor.shape, tensor.stride())

    def write_back(self, uploaded: torch.Tensor, shared: torch.Tensor) -> None:
        if shared.numel() == 0:
            return
        host = _with_guard(shared)
        raw = torch.empty(0, dtype=torch.uint8, device=self.name).set_(uploaded.untyped_storage())
        if raw.numel() != host.numel():
            raise RuntimeError("the kernel gave one of its inputs other memory")
        host.copy_(raw)

    def download(self, tensor: torch.Tensor) -> torch.Tensor:
        return tensor.detach().cpu()

    def time(self, call: Callable[[], Any], clock: Callable[[], int] = CLOCK) -> Timed:
        stream = ctypes.c_void_p(torch.cuda.current_stream().cuda_stream)
        nanoseconds, throttled = ctypes.c_double(), ctypes.c_bool()
        with self._counting_memory() if self._counts_memory else contextlib.nullcontext():
            self._start(stream)
            start = clock()
            result = call()
            self._stop(stream)
            elapsed = clock() - start
        self._read(stream, ctypes.byref(nanoseconds), ctypes.byref(throttled))
        return Timed(result, nanoseconds.value, elapsed, throttled.value)

    def poison(self, byte: int | None) -> None:
        """Fills the free blocks of torch's allocator, after making sure that it has plenty."""
        super().poison(byte)
        if byte is None:
            torch.cuda.empty_cache()
            return
        large = min(_LEAST_POISON + 4 * self._largest_input, torch.cuda.mem_get_info()[0] // 4)
        with contextlib.suppress(torch.cuda.OutOfMemoryError):
            sizes = [*[_MIB] * _SMALL_BLOCKS, large]
            room = [torch.empty(size, dtype=torch.uint8, device=self.name) for size in sizes]
            del room
        for segment in torch.cuda.memory_snapshot():
            address = segment["address"]
            # What is free in a CUDA graph's own pool may still hold that graph's data.
            shared = tuple(segment.get("segment_pool_id", (0, 0))) == (0, 0)
            for block in segment["blocks"]:
                if shared and block["state"] == "inactive":
                    size = ctypes.c_size_t(block["size"])
                    self._fill(ctypes.c_void_p(address), ctypes.c_uint8(byte), size)
                address += block["size"]

    def reset_peak(self) -> None:
        super().reset_peak()
        self._counts_memory = True
        self._peak = None

    def peak_bytes(self) -> int | None:
        return self._peak

    @contextlib.contextmanager
    def _counting_memory(self) -> Iterator[None]:
        """Torch's own exact count, plus the device's growth that its pools do not explain."""
        torch.cuda.reset_peak_memory_stats()
        allocated, reserved = torch.cuda.memory_allocated(), torch.cuda.memory_reserved()
        growth = ctypes.c_uint64()
        self._watch()
        try:
            yield
        finally:
            self._growth(ctypes.byref(growth))
        outside = growth.value - (torch.cuda.max_memory_reserved() - reserved)
        self._peak = torch.cuda.max_memory_allocated() - allocated + max(outside, 0)


def _with_guard(shared: torch.Tensor) -> torch.Tensor:
    size = wire.span_of(shared.shape, shared.stride()) * shared.dtype.itemsize + _GUARD_BYTES
    memory = (ctypes.c_char * size).from_address(shared.data_ptr())
    return torch.frombuffer(memory, dtype=torch.uint8)
