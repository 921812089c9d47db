"""One method for each request that the gate can make of a worker."""

from __future__ import annotations

import contextlib
import inspect
import os
import platform
import sys
import tempfile
import threading
import time
from collections.abc import Mapping
from typing import Any

import torch

from . import outputs, profiling, wire
from .calling import Caller
from .channel import Message
from .devices import Cpu, open_device
from .entry import Entry, call_with_known, reseed
from .kernel import Kernel, place
from .loading import Tree
from .weights import loose_tensors

_CLOCKS = {
    name + suffix: getattr(time, name + suffix)
    for name in ("perf_counter", "monotonic", "time", "process_time")
    for suffix in ("", "_ns")
}


class Session:
    _tree: Tree
    _entry: Entry
    _device: Cpu
    _inputs: wire.Region
    _results: wire.Region
    _caller: Caller
    _kernel: Kernel | None = None

    def load(self, request: Message) -> Message:
        os.environ.update(request["environment"])
        tempfile.tempdir = None
        self._inputs, self._results = map(wire.Region, request["fds"])
        self._device = open_device(request["device"])
        self._caller = Caller(self._inputs, self._results, self._device)
        self._tree = Tree(request["tree"], request["python_path"])
        self._entry = Entry(self._tree, request)
        return {
            "own_inputs": self._entry.has_own_inputs,
            "has_state": self._entry.has_state,
            "sizes": self._entry.own_sizes(),
            # A progress bar's watchdog, which loading a model leaves behind, is no loss to a fork.
            "threads": sum(
                type(each).__module__ != "tqdm._monitor" for each in threading.enumerate()
            ),
        }

    def draw(self, request: Message) -> Message:
        """Inputs from the project's own code: its generator, or get_inputs()."""
        dtype = wire.dtype_named(request["dtype"])
        generator = request["generator"] and self._tree.find(request["generator"])
        self._entry.resize(request["own_sizes"])
        reseed(request["seed"])
        if generator:
            offered = {"dtype": dtype, "device": "cpu", "seed": request["seed"]}
            made = call_with_known(generator, offered | request["sizes"] | _values(request))
        else:
            made = self._entry.draw_inputs()
        if not isinstance(made, Mapping):
            items = made if isinstance(made, (tuple, list)) else [made]
            made = {f"input {index}": value for index, value in enumerate(items)}
        if not generator or "dtype" not in inspect.signature(generator).parameters:
            made = {k: v.to(dtype) if _is_float32(v) else v for k, v in made.items()}
        self._results.clear()
        return {"arguments": [self._pack(name, value) for name, value in made.items()]}

    def construct(self, request: Message) -> Message:
        """Base's constructor arguments and weights, for both sides to use."""
        self._entry.resize(request["own_sizes"])
        reseed(request["seed"])
        arguments = self._entry.init_arguments(_values(request))
        target = self._entry.construct(arguments, request["seed"])
        place(target, request, "cpu")
        state, parameters, buffers = {}, [], []
        if isinstance(target, torch.nn.Module):
            state = {k: v for k, v in target.state_dict().items() if isinstance(v, torch.Tensor)}
            parameters = [name for name, p in target.named_parameters() if p.requires_grad]
            buffers = [name for name, _ in target.named_buffers() if name in state]
            # Elsewhere such attributes are mostly caches, and to restore those would break them.
            if self._entry.has_own_inputs:
                state |= loose_tensors(target)
                buffers += loose_tensors(target)
        self._results.clear()
        return {
            "init": wire.pack(arguments)["pickle"],
            "weights": [self._pack(name, value) for name, value in state.items()],
            "parameters": parameters,
            "buffers": buffers,
        }

    def bind(self, request: Message) -> Message:
        self._entry.resize(request["own_sizes"])
        arguments = wire.unpack({"pickle": request["init"]}) if request["init"] else ([], {})
        target = self._entry.construct(arguments, request["seed"])
        place(target, request, self._device.name)
        torch.set_num_threads(request["threads"])
        torch.set_float32_matmul_precision("high" if request["allow_tf32"] else "highest")
        torch.backends.cudnn.allow_tf32 = request["allow_tf32"]
        torch.backends.cudnn.benchmark = False
        weights = {item["name"]: self._inputs.view(item) for item in request["weights"]}
        self._kernel = Kernel(target, weights, request)
        self._caller = Caller(self._inputs, self._results, self._device)
        return {}

    def run(self, request: Message) -> Message:
        assert self._kernel is not None
        self._entry.resize(request["own_sizes"])
        return self._caller.run(self._kernel, request)

    def revisit(self, request: Message) -> Message:
        """The last block's results again, after a pause."""
        time.sleep(request["seconds"])
        return {"calls": self._caller.export_kept()}

    def compare(self, request: Message) -> Message:
        """The project's own comparison. It objects by raising, or by returning False or a text."""
        function = self._tree.find(request["compare"])
        expected, actual, inputs = (
            [(item["name"], self._unpack(item)) for item in request[part]]
            for part in ("expected", "actual", "inputs")
        )
        return {"objection": outputs.objection(function, expected, actual, dict(inputs))}

    def profile(self, request: Message) -> Message:
        assert self._kernel is not None
        calls = [self._caller.stage(self._kernel, call)[0] for call in request["calls"]]
        return profiling.record(calls, self._device, request["trace"])

    def peaks(self, request: Message) -> Message:
        return profiling.peaks(self._device, wire.dtype_named(request["dtype"]))

    def reset_peak(self, _: Message) -> Message:
        self._caller.drop_kept()
        self._device.reset_peak()
        return {}

    def peak(self, _: Message) -> Message:
        return {"bytes": self._device.peak_bytes()}

    def status(self, _: Message) -> Message:
        flags = {}
        # Newer versions refuse these two once a kernel has used their newer forms.
        with contextlib.suppress(RuntimeError):
            flags["float32_matmul_precision"] = torch.get_float32_matmul_precision()
            flags["cudnn.allow_tf32"] = str(torch.backends.cudnn.allow_tf32).lower()
        return {
            "python": platform.python_version(),
            "torch": torch.__version__,
            "debug_build": bool(torch.version.debug),
            "gpu": self._device.describe(),
            "threads": torch.get_num_threads(),
            # They are pinned only once a kernel is bound.
            "flags": [f"{name}={value}" for name, value in flags.items() if self._kernel],
            "installations": [sys.prefix, sys.base_prefix],
            "modules": self._tree.imported(),
            "replaced_clocks": [k for k, v in _CLOCKS.items() if getattr(time, k) is not v],
            "saw_subclass": self._caller.saw_subclass,
            **(self._kernel.runtime.status() if self._kernel is not None else {}),
        }

    def _pack(self, name: str, value: Any) -> Message:
        if isinstance(value, torch.Tensor) and value.layout is torch.strided:
            return {"name": name, **self._results.put(_dense(value.detach().cpu()))}
        return {"name": name, **wire.pack(value)}

    def _unpack(self, item: Message) -> Any:
        return self._inputs.view(item) if "dtype" in item else wire.unpack(item)


def _values(request: Message) -> dict[str, Any]:
    return {item["name"]: wire.unpack(item) for item in request["values"]}


def _is_float32(value: Any) -> bool:
    return isinstance(value, torch.Tensor) and value.dtype is torch.float32


def _dense(tensor: torch.Tensor) -> torch.Tensor:
    """An expanded tensor's elements overlap, so the gate could not write new values into it."""
    overlaps = wire.span_of(tensor.shape, tensor.stride()) < tensor.numel()
    return tensor.contiguous() if overlaps else tensor
