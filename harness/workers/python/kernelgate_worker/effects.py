"""What a call does beside giving results. The gate decides what of it matters."""

from __future__ import annotations

import random
import sys
from collections.abc import Callable
from typing import Any

import torch

# Each with how to read it, and how to put it back.
_SETTINGS: dict[str, tuple[Callable[[], Any], Callable[[Any], Any]]] = {
    "the grad mode": (torch.is_grad_enabled, torch.set_grad_enabled),
    "the default dtype": (torch.get_default_dtype, torch.set_default_dtype),
    "the default device": (lambda: torch.empty(0).device, torch.set_default_device),
    "the use of deterministic algorithms": (
        torch.are_deterministic_algorithms_enabled,
        torch._C._set_deterministic_algorithms,
    ),
}


def settings() -> dict[str, Any]:
    return {name: read() for name, (read, _) in _SETTINGS.items()}


def put_back(before: dict[str, Any]) -> list[str]:
    """Gives the names of the settings that had changed."""
    changed = [name for name, value in settings().items() if value != before[name]]
    for name in changed:
        _SETTINGS[name][1](before[name])
    return changed


def next_random_numbers(device: str) -> dict[str, float]:
    """From each global generator."""
    numbers = {
        "torch's": torch.rand((), dtype=torch.float64, device="cpu").item(),
        "Python's": random.random(),
    }
    if device != "cpu":
        numbers["the GPU's"] = torch.rand((), dtype=torch.float64, device=device).item()
    if numpy_random := sys.modules.get("numpy.random"):
        numbers["NumPy's"] = numpy_random.random()
    return numbers


def input_behind(result: Any, inputs: dict[str, Any]) -> str:
    """The name of the input whose memory the result shares, if any."""
    start = _storage_of(result)
    return next((name for name, each in inputs.items() if start and _storage_of(each) == start), "")


def _storage_of(value: Any) -> int:
    has_one = (
        isinstance(value, torch.Tensor) and value.layout is torch.strided and value.numel() > 0
    )
    return int(value.untyped_storage().data_ptr()) if has_one else 0
