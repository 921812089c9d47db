"""One of a command's calls, from its start to its end."""

from __future__ import annotations

import inspect
from types import FrameType
from typing import Any

import kernelgate_arrays as arrays
import kernelgate_callees as callees
import kernelgate_looks as looks
from kernelgate_looks import Contents
from kernelgate_project import Construction, Facts, Project, has_torch, torch_class
from kernelgate_values import Describer

# Enough for a warm-up rule, such as RAdam's, to end.
_OPTIMIZER_STEPS = 7


class Running:
    """A call that has not ended. It is described only once it is known to matter."""

    def __init__(self, frame: FrameType, began: float) -> None:
        self.frame = frame
        self.given = dict(frame.f_locals)
        code = frame.f_code
        self.first: Any = self.given.get(code.co_varnames[0]) if code.co_argcount else None
        # By a clock that stands still while the observer works.
        self.began = began
        self.lines: set[int] = set()
        self.is_described = False
        self.callee: callees.Callee | None = None
        self.call: Facts = {}
        self.key = ""
        self.tensors: list[Any] = []
        self.contents: list[Contents] = []
        self.fingerprints: list[str] = []
        self.usages: set[str] = set()
        self.construction: Construction | None = None
        self.earlier: list[Facts] = []
        # Its object's state, if this may become an earlier call of the next one.
        self.state: object = None
        # The same call, as one of a function that is given a copy of the object.
        self.twin: Running | None = None
        # Where the project's function that called it starts. Empty if the command did.
        self.caller: tuple[str, int] | tuple[()] = ()

    def describe_as(self, callee: callees.Callee, project: Project) -> None:
        """Leaves `call` empty where it takes a copy of its object, and none can be made."""
        first, made = self.first, self.construction
        describer, kind = Describer(project), callee.facts["kind"]
        call: Facts = {"defaults": []}
        if kind == "optimizer":
            call["arguments"] = _optimizer_arguments(first, made, describer)
        else:
            in_order = kind == "autograd"
            parameters, given = callee.parameters[kind == "unbound" :], self.given
            call["arguments"] = callees.bound(parameters, given, describer, in_order)
            if len(set(map(arrays.is_array, describer.tensors))) > 1:
                # A kernel's inputs are all of one framework.
                describer = Describer(project, takes_arrays=False)
                call["arguments"] = callees.bound(parameters, given, describer, in_order)
            if kind == "unbound":
                if (own := describer.copy_of(first, is_rigid=True)) is None:
                    return
                call["arguments"].insert(0, {"key": "self", **own})
            has_arrays = any(map(arrays.is_array, describer.tensors))
            call["takes_numpy"] = has_arrays or not has_torch()
            self.usages = looks.usages_of(describer.tensors)
        if kind == "method":
            has_none = inspect.getattr_static(type(first), "__init__") is vars(object)["__init__"]
            call["init"] = made.arguments if made else [] if has_none else None
            if isinstance(first, torch_class("nn.Module")):
                call["training"] = bool(first.training)
        is_method = made is not None and kind in ("method", "optimizer")
        if made is not None and is_method:
            call["defaults"] += made.defaults
            describer.lines |= made.lines
        if kind != "method":
            self.earlier, self.state = [], None
        call["defaults"] += describer.defaults
        call["defaults"] += callees.default_texts(callee.parameters, call["arguments"])
        self.tensors, self.call, self.key = describer.tensors, call, repr(call)
        self.lines |= describer.lines


def _optimizer_arguments(optimizer: Any, made: Construction | None, by: Describer) -> list[Facts]:
    """As the worker's `stepping` takes them."""
    assert made is not None
    every = [p for group in optimizer.param_groups for p in group["params"] if p.grad is not None]
    # One of each rank, since rules differ by it.
    params = list({each.dim(): each for each in reversed(every)}.values())[::-1]
    gradients = [[each.grad for each in params] for _ in range(_OPTIMIZER_STEPS)]
    given = {"params": [each.detach() for each in params], "gradients": gradients}
    return [{"key": key, **by.describe(value)} for key, value in given.items()] + made.arguments[1:]
