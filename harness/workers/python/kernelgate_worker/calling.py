"""Runs a block of calls: arguments out of shared memory, results into it."""

from __future__ import annotations

import numbers
from collections.abc import Callable
from typing import Any

import torch

from . import wire
from .channel import Message
from .devices import CLOCK, Cpu
from .entry import reseed
from .kernel import Kernel
from .outputs import Leaves, Subclassed

_NUMBER_DTYPES = {bool: torch.bool, int: torch.int64, complex: torch.complex128}
_without_overrides = torch._C.DisableTorchFunction


class Caller:
    def __init__(self, inputs: wire.Region, results: wire.Region, device: Cpu) -> None:
        self._inputs = inputs
        self._results = results
        self._device = device
        self._constants: dict[tuple[str, int], tuple[torch.Tensor, torch.Tensor]] = {}
        self._kept: list[Leaves] = []
        self.saw_subclass = False

    def stage(self, kernel: Kernel, call: Message) -> tuple[Callable[[], Any], list[Any]]:
        """The call, and each input as it is on the device beside its place in shared memory."""
        arguments, copies = {}, []
        for item in call["arguments"]:
            if "dtype" in item:
                copies.append(self._tensor(item))
            arguments[item["name"]] = copies[-1][0] if "dtype" in item else wire.unpack(item)
        return kernel.runtime.prepare(kernel.prepare, arguments), copies

    def run(self, kernel: Kernel, request: Message, clock: Callable[[], int] = CLOCK) -> Message:
        start, device, poison = clock(), self._device, request["poison"]
        self._results.clear()
        self.drop_kept()
        staged = [self.stage(kernel, call) for call in request["calls"]]
        replies = []
        for call, (invoke, copies) in zip(request["calls"], staged):
            kernel.runtime.before(invoke)
            kernel.reset(call["seed"])
            reseed(call["seed"], everything=request["reseed_all"])
            if poison is not None:
                device.poison(poison)
            try:
                timed = device.time(invoke)
            finally:
                if poison is not None:
                    device.poison(None)
            kernel.runtime.after(invoke)
            leaves = timed.result if type(timed.result) is list else [("output", timed.result)]
            leaves += kernel.written_buffers()
            # At once, so that work which is still running shows as a wrong result.
            results = [] if request["discard"] else self.export(leaves)
            for uploaded, shared in copies:
                device.write_back(uploaded, shared)
            if request["keep"]:
                self._kept.append(leaves)
            times = {"ns": timed.nanoseconds, "host_ns": timed.host_nanoseconds}
            replies.append({"outputs": results, "throttled": timed.throttled, **times})
            del timed, leaves
        return {"calls": replies, "elapsed_ns": clock() - start}

    def drop_kept(self) -> None:
        self._kept = []

    def export_kept(self) -> list[list[Message]]:
        """The last block's results as they are now, placed after the copies made then."""
        kept, self._kept = self._kept, []
        return [self.export(leaves) for leaves in kept]

    def export(self, leaves: Leaves) -> list[Message]:
        with _without_overrides():
            return [{"name": name, **self._export_leaf(value)} for name, value in leaves]

    def _export_leaf(self, value: Any) -> Message:
        if type(value) is Subclassed:
            self.saw_subclass = True
            value = value.tensor
        if isinstance(value, torch.Tensor):
            dense = value if value.layout is torch.strided else value.to_dense()
            kind = "cpu" if value.is_cpu else value.device.type
            if kind not in ("cpu", self._device.name):
                return {"kind": f"a tensor on {kind}"}
            return {
                "kind": f"a tensor on {kind}",
                **self._results.put(self._device.download(dense)),
            }
        if isinstance(value, numbers.Number):
            number = torch.tensor(value, dtype=_NUMBER_DTYPES.get(type(value), torch.float64))
            return {"kind": "a number", **self._results.put(number)}
        return {"kind": repr(value)}

    def _tensor(self, item: Message) -> tuple[torch.Tensor, torch.Tensor]:
        """A weight is the same object in every call; any other input is a new one."""
        key = (item["name"], item["offset"])
        if item["constant"] and key in self._constants:
            return self._constants[key]
        shared = self._inputs.view(item)
        uploaded = self._device.upload(shared)
        if item["gradient"]:
            uploaded = uploaded.detach().requires_grad_()
        if item["constant"]:
            self._constants[key] = uploaded, shared
        return uploaded, shared
