"""The ways to run a kernel: as it is, or through a compiler."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import torch

from .channel import Message


class Eager:
    def wrap(self, function: Callable[..., Any]) -> Callable[..., Any]:
        return function

    def status(self) -> Message:
        return {}


class TorchCompile(Eager):
    def __init__(self, options: Message) -> None:
        self._options = options

    def wrap(self, function: Callable[..., Any]) -> Callable[..., Any]:
        torch.compiler.reset()
        from torch._inductor import config  # noqa: PLC0415 - takes seconds, and eager runs need none

        _counters().clear()
        # Inductor's own generator would give each side other random numbers.
        config.fallback_random = True
        mode = self._options["mode"]
        return torch.compile(
            function,
            dynamic=False,
            mode=None if mode == "default" else mode,
            backend=self._options["backend"],
            fullgraph=self._options["fullgraph"],
        )

    def status(self) -> Message:
        counters = _counters()
        gave_up = any("_limit" in reason for reason in counters["unimplemented"])
        graphs = counters["stats"]["unique_graphs"]
        return {
            "graphs": graphs,
            "graph_breaks": sum(counters["graph_break"].values()),
            "fell_back": gave_up or graphs == 0,
            "compiled_cold": counters["inductor"]["fxgraph_cache_miss"] > 0,
        }


def _counters() -> Any:
    return torch._dynamo.utils.counters


def open_runtime(request: Message) -> Eager:
    if request["runtime"] == "torch_compile":
        return TorchCompile(request["compile"])
    if request["runtime"] == "pytorch_eager":
        return Eager()
    raise NotImplementedError(f"the Python worker has no runtime {request['runtime']}")
