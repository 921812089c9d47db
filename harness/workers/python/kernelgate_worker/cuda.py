"""An NVIDIA GPU: torch holds the tensors, and the library of harness/device moves and times."""

from __future__ import annotations

import contextlib
import functools
import gc
import os
import re
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import torch

from . import transfers, wire
from .channel import Message
from .devices import CLOCK, Cpu, Input, NoDeviceError, Timed
from .layer import Layer
from .poison import Poison

_LEAST_POISON = 64 << 20
# How cuBLAS, cuDNN and Triton say what torch says with an OutOfMemoryError.
_SIGNS_OF_NO_MEMORY = ("STATUS_ALLOC_FAILED", "[CUDA]: out of memory", "CUDA error: out of memory")
_CHOICES = {"TRITON_CACHE_DIR": "*/*.autotune.json", "TORCHINDUCTOR_CACHE_DIR": "*/*.best_config"}
# The server imports this module, and all the workers of a generation are its forks.
_GENERATION_BEGAN = time.time()


class Cuda(Cpu):
    name = "cuda"

    def __init__(self) -> None:
        self._layer = Layer()
        if not torch.backends.cuda.is_built():
            raise NoDeviceError(
                f"torch {torch.__version__} has no CUDA; name an interpreter whose torch has it "
                "with `python:`"
            )
        try:
            torch.cuda.init()
        except RuntimeError as error:
            raise NoDeviceError(str(error)) from None
        _forget_earlier_tuning()
        self._crossing = functools.cache(functools.partial(transfers.Crossing, self._layer))
        self._counter = torch.empty(1, device=self.name)
        self._counts_memory = False
        self._before = (0, 0)
        self._peak: int | None = None

    def describe(self) -> str:
        return self._layer.description

    def upload(self, shared: torch.Tensor, region: wire.Region) -> Input:
        if shared.numel() == 0:
            return Input(shared.to(self.name))
        return transfers.Uploaded(shared, self.name, self._layer, self._crossing(region))

    def on_host(self, shared: torch.Tensor) -> Input:
        return transfers.Unpinned(shared)

    def download(self, tensor: torch.Tensor, region: wire.Region) -> Message:
        if tensor.device.type != self.name:
            return region.put(tensor)
        return transfers.download(tensor, region, self._layer, self._crossing(region))

    def time(self, call: Callable[[], Any], clock: Callable[[], int] = CLOCK) -> Timed:
        layer = self._layer
        if self._counts_memory:
            torch.cuda.reset_peak_memory_stats()
            self._before = _requested_bytes("current"), torch.cuda.memory_reserved()
        layer.warm()
        layer.start()
        try:
            start = clock()
            result = call()
            layer.stop()
            return Timed(result, clock() - start)
        except RuntimeError as error:
            if any(sign in str(error) for sign in _SIGNS_OF_NO_MEMORY):
                raise torch.cuda.OutOfMemoryError(str(error)) from error
            raise

    def read(self, timed: Timed) -> Message:
        reading = self._layer.read()
        if self._counts_memory:
            # Torch's own exact count, plus what the driver gave to others.
            allocated, reserved = self._before
            outside = reading.peak_bytes - (torch.cuda.max_memory_reserved() - reserved)
            self._peak = _requested_bytes("peak") - allocated + max(outside, 0)
        # A launch that was refused shows only in the next one that is checked, as torch's are.
        self._counter.fill_(1)
        return {
            "ns": reading.busy_ns if reading.recorded else timed.nanoseconds,
            "host_ns": timed.nanoseconds,
            "recorded": reading.recorded,
            "hertz": reading.hertz,
            "waits": reading.waits,
        }

    @contextlib.contextmanager
    def poisoned(self, byte: int) -> Iterator[None]:
        if (backend := torch.cuda.get_allocator_backend()) != "native":
            raise RuntimeError(
                f"the {backend} allocator cannot be poisoned, only torch's native one"
            )
        # The most that a call has lately needed, which is not known before the first.
        room = _LEAST_POISON + max(
            4 * torch.cuda.memory_allocated(), 2 * torch.cuda.max_memory_allocated()
        )
        poison = Poison(self._layer, self.name, byte, room)
        # Or the room itself would count, and double each time.
        torch.cuda.reset_peak_memory_stats()
        try:
            with super().poisoned(byte):
                yield
        finally:
            allocated = poison.lift()
        poison.check_guards(allocated)

    def release(self) -> None:
        gc.collect()
        torch.cuda.empty_cache()
        torch.cuda.reset_peak_memory_stats()

    def reset_peak(self) -> None:
        gc.collect()
        self._counts_memory = True
        self._peak = None

    def memory(self) -> Message:
        return {"bytes": self._peak, "held": torch.cuda.memory_allocated()}

    def status(self) -> Message:
        kind = getattr(sys.modules.get("triton.compiler.compiler"), "CompiledKernel", None)
        compiled = [each for each in gc.get_objects() if type(each) is kind] if kind else []
        major, minor = torch.cuda.get_device_capability()
        return {
            "triton_tf32": any(re.search("[.:]tf32", each.asm.get("ptx", "")) for each in compiled),
            "architecture": f"sm_{major}{minor}",
        }


def _requested_bytes(when: str) -> int:
    """As asked for, and not by whole blocks. Only the native allocator counts those."""
    counts = torch.cuda.memory_stats()
    return int(
        counts.get(f"requested_bytes.all.{when}") or counts.get(f"allocated_bytes.all.{when}", 0)
    )


def _forget_earlier_tuning() -> None:
    """Triton and Inductor tune once for all the workers of a generation, and anew for the next."""
    for variable, pattern in _CHOICES.items():
        for choice in Path(os.environ[variable]).glob(pattern) if variable in os.environ else ():
            with contextlib.suppress(OSError):
                if choice.stat().st_mtime < _GENERATION_BEGAN:
                    choice.unlink()
