"""Whose arrays this process gives its kernels: torch's or NumPy's, for its whole life.

A worker may have no torch. So a module that imports it is itself imported only by `with_torch`, or
under `if HAS_TORCH`: backward passes, compilers, profiles and GPUs are such optional parts.
"""

from __future__ import annotations

import os
from collections.abc import Callable
from contextlib import AbstractContextManager
from importlib.util import find_spec
from typing import Any, Protocol

from .arrays import Layout, Settings
from .channel import Message
from .effort import Counter


class Framework(Protocol):
    NAME: str
    Array: type[Any]
    # The classes whose instances are no more than their values.
    PLAIN: tuple[type[Any], ...]
    # What holds parameters and buffers.
    Module: type[Any]
    # What is global, and a call might change.
    SETTINGS: Settings

    # To and from shared memory.
    def dtype_named(self, name: str) -> Any: ...
    def view(self, memory: Any, item: Message, span: int) -> Any: ...
    def strides_of(self, array: Any) -> tuple[int, ...]: ...
    def layout_of(self, array: Any) -> Layout: ...
    def adopt(self, value: Any) -> Any:
        """A result, or a number, as a strided array of this framework's."""

    def device_of(self, array: Any) -> str: ...

    # Arrays.
    def is_strided(self, value: Any) -> bool:
        """Whether it is an array that can cross as it is."""

    def gradient_of(self, array: Any) -> Any: ...
    def detached(self, array: Any) -> Any: ...
    def converted(self, array: Any, to: Any) -> Any:
        """With that dtype, or on that device."""

    def copy(self, array: Any) -> Any: ...
    def contiguous(self, array: Any) -> Any: ...
    def fill(self, array: Any, values: Any) -> None: ...
    def replace(self, array: Any, values: Any) -> None:
        """So that whatever refers to the array has these, which it may keep."""

    def restoring(self, array: Any) -> list[Callable[[], Any]]:
        """Steps that give it back the values that it has now."""

    def same(self, old: Any, new: Any) -> bool: ...
    def share_memory(self, one: Any, other: Any) -> bool: ...

    # Around a call.
    def seed(self, seed: int, everything: bool) -> None: ...
    def next_random_numbers(self, device: str) -> dict[str, float]: ...
    def set_grad_enabled(self, enabled: bool) -> None: ...
    def nudged(self, call: Callable[[], Any], nudge: Message) -> Any: ...
    def counter(self) -> Counter: ...
    def in_this_thread(self) -> AbstractContextManager[Any]: ...

    # The process.
    def reread_environment(self) -> None: ...
    def pin(self, request: Message, own: set[str]) -> None:
        """Applies the config's settings, given those that the side has changed."""

    def status(self, pinned: bool) -> Message: ...


def _wants_torch() -> bool:
    """Where the gate names none, torch, unless only NumPy is installed."""
    named = os.environ.pop("KERNELGATE_FRAMEWORK", "")
    return named == "torch" if named else bool(find_spec("torch") or not find_spec("numpy"))


HAS_TORCH = _wants_torch()
framework: Framework
if HAS_TORCH:
    from . import with_torch

    framework = with_torch
else:
    from . import with_numpy

    framework = with_numpy
