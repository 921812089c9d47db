"""The cuda_graphs runtime: a call is captured once, and each timed call is one replay."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import torch

from .channel import Message
from .runtimes import Arguments, Eager, signature_of

# Autotuning, lazy loading and library handles must all be done before the capture.
_WARMUP_CALLS = 3


class Graph:
    def __init__(self, prepare: Callable[[Arguments], Callable[[], Any]], example: Arguments):
        self.inputs = {
            name: value.detach().clone().requires_grad_(value.requires_grad)
            for name, value in example.items()
            if isinstance(value, torch.Tensor)
        }
        call = prepare(example | self.inputs)
        stream = torch.cuda.Stream()
        stream.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(stream):
            for _ in range(_WARMUP_CALLS):
                call()
                # An input that is written may be an index or a counter, which must stay in range.
                _copy(self.inputs, example)
        torch.cuda.synchronize()
        self._graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(self._graph, stream=stream):
            self._result = call()

    def replay(self) -> Any:
        self._graph.replay()
        return list(self._result) if type(self._result) is list else self._result


class Replay:
    """One call. Its inputs are copied to and from the graph's own outside the timer."""

    def __init__(self, graph: Graph, arguments: Arguments) -> None:
        self._graph = graph
        self._arguments = arguments

    def before(self) -> None:
        _copy(self._graph.inputs, self._arguments)

    def __call__(self) -> Any:
        return self._graph.replay()

    def after(self) -> None:
        _copy({name: self._arguments[name] for name in self._graph.inputs}, self._graph.inputs)


class CudaGraphs(Eager):
    fixes_addresses = True

    def __init__(self) -> None:
        self._graphs: dict[str, Graph] = {}

    def prepare(
        self, plainly: Callable[[Arguments], Callable[[], Any]], arguments: Arguments, tree: Any
    ) -> Callable[[], Any]:
        signature = signature_of(arguments, tree)
        if signature not in self._graphs:
            self._graphs[signature] = Graph(plainly, arguments)
        return Replay(self._graphs[signature], arguments)

    def before(self, call: Any) -> None:
        call.before()

    def after(self, call: Any) -> None:
        call.after()

    def status(self) -> Message:
        return {"graphs": len(self._graphs)}


def _copy(targets: dict[str, torch.Tensor], sources: Arguments) -> None:
    with torch.no_grad():
        for name, target in targets.items():
            target.copy_(sources[name])
