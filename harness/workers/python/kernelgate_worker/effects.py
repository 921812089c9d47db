"""What a call does beside giving results. The gate decides what of it matters."""

from __future__ import annotations

import random
import sys
from typing import Any

from .framework import framework
from .outputs import Leaves


def settings() -> dict[str, Any]:
    return {name: read() for name, (read, _) in framework.SETTINGS.items()}


def lasting_settings() -> dict[str, Any]:
    """The grad mode is set anew for each call."""
    return {name: value for name, value in settings().items() if name != "the grad mode"}


def put_back(before: dict[str, Any]) -> list[str]:
    """Gives the names of the settings that had changed."""
    changed = [name for name, value in settings().items() if value != before[name]]
    for name in changed:
        framework.SETTINGS[name][1](before[name])
    return changed


def next_random_numbers(device: str) -> dict[str, float]:
    """From each global generator."""
    numbers = {"Python's": random.random(), **framework.next_random_numbers(device)}
    if numpy_random := sys.modules.get("numpy.random"):
        numbers["NumPy's"] = numpy_random.random()
    return numbers


def input_behind(result: Any, inputs: dict[str, Any]) -> str:
    """The name of the input whose memory the result shares, if any."""
    return next((name for name, each in inputs.items() if framework.share_memory(result, each)), "")


def repeats(leaves: Leaves) -> list[bool]:
    """Whether each result starts where an earlier one does. Parts of one buffer do not."""
    found, starts = [], set()
    for role, _, value in leaves:
        has_one = role == "result" and framework.is_strided(value) and 0 not in value.shape
        layout = framework.layout_of(value) if has_one else None
        # A copy that was made to find its layout would soon leave its address to the next.
        start = layout.address if layout and layout.array is value else None
        found.append(start is not None and start in starts)
        starts.add(start)
    return found
