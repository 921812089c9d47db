"""Raw events from torch.profiler, and the machine's peak rates. The gate does the sums."""

from __future__ import annotations

import functools
import warnings
from collections.abc import Callable
from typing import Any

import torch

from .channel import Message
from .devices import Cpu

_CALL = "kernelgate::call"


def record(calls: list[Callable[[], Any]], device: Cpu, trace: str) -> Message:
    def marked(call: Callable[[], Any]) -> Any:
        with torch.profiler.record_function(_CALL):
            return call()

    # The profiler that torch.profiler wraps, without the wrapper's import of the whole compiler.
    profiler: Any = torch.autograd.profiler.profile(
        use_kineto=True,
        use_device=None if device.name == "cpu" else device.name,
        record_shapes=True,
        with_flops=True,
    )
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        with profiler:
            for call in calls:
                device.time(functools.partial(marked, call))
    if trace:
        profiler.export_chrome_trace(trace)
    return _tabulate(profiler.kineto_results.events(), device.name != "cpu")


def _without_the_timers_work(events: list[Any], host: Any) -> list[Any]:
    """The timer has a stream of its own. A marker's span there leaves out the backward pass."""
    own = {e.device_resource_id() for e in events if e.name().startswith("kernelgate_")}
    kept = [
        event
        for event in events
        if event.device_type() == host
        or not (event.device_resource_id() in own or event.is_user_annotation())
    ]
    # An op's longest kernel comes first, and so gets its work.
    return sorted(kept, key=lambda event: -event.duration_ns())


def _tabulate(events: list[Any], has_device: bool) -> Message:
    """A loop repeats a few ops many thousand times, so each is described once."""
    indices: dict[tuple[Any, ...], int] = {}
    ops: list[Message] = []
    spans: list[int] = []
    origin = events[0].start_ns() if events else 0
    host = torch.autograd.DeviceType.CPU  # type: ignore[attr-defined]
    if has_device:
        events = _without_the_timers_work(events, host)
    launchers = {
        event.correlation_id(): event
        for event in (events if has_device else [])
        if event.device_type() == host and event.shapes()
    }
    for event in events:
        on_device = has_device and event.device_type() != host
        # A kernel has the work of the op that launched it, which counts once.
        op = launchers.pop(event.linked_correlation_id(), event) if on_device else event
        name, flops, shapes = event.name(), op.flops(), op.shapes()
        index = indices.setdefault((name, flops, *map(tuple, shapes)), len(ops))
        if index == len(ops):
            ops.append({"name": name, "flops": flops, "shapes": shapes})
        start = event.start_ns() - origin
        spans += index, start, event.duration_ns(), event.start_thread_id(), on_device
    return {"ops": ops, "spans": spans}


def peaks(device: Cpu, dtype: torch.dtype) -> Message:
    """The best of a few products and copies."""
    side, count = (512, 1 << 23) if device.name == "cpu" else (4096, 1 << 27)
    matrix = torch.ones(side, side, dtype=dtype, device=device.name)
    source, target = torch.ones(2, count, device=device.name)

    def best_seconds(call: Callable[[], Any]) -> float:
        return max(float(min(device.read(device.time(call))["ns"] for _ in range(5))), 1) / 1e9

    return {
        "flops_per_second": 2 * side**3 / best_seconds(lambda: matrix @ matrix),
        "bytes_per_second": 2 * source.nbytes / best_seconds(lambda: target.copy_(source)),
    }
