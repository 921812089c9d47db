"""Watches the calls of a command that `kernelgate record` runs. It observes, and decides nothing.

Python imports this at start-up. Each process appends to its own file of JSON lines beside it.
"""

from __future__ import annotations

import atexit
import contextlib
import dis
import functools
import importlib.machinery
import importlib.util
import inspect
import json
import os
import sys
import tempfile
import threading
import time
import weakref
from types import CodeType, FrameType
from typing import Any, NamedTuple

import kernelgate_callees as callees
from kernelgate_values import Contents, Describer, Facts, fingerprint, leaves_of

_HERE = os.path.dirname(__file__)
_RETURNS = {dis.opmap[name] for name in dis.opmap if name in ("RETURN_VALUE", "RETURN_CONST")}
_RESUMABLE = inspect.CO_GENERATOR | inspect.CO_COROUTINE | inspect.CO_ASYNC_GENERATOR
# Taken now, since tests replace clocks.
_clock = time.perf_counter
_real_path = functools.cache(os.path.realpath)


class Form:
    """The calls of one callee that have the same shapes and settings."""

    def __init__(self, facts: Facts, contents: list[Contents]) -> None:
        self.facts = facts | {"count": 0, "seconds": 0.0, "backward": False, "gives": False}
        self.contents = contents
        self.is_saved = True

    def is_due(self) -> bool:
        """A look at the values takes time, so later calls get one ever more rarely."""
        count: int = self.facts["count"] + 1
        return count <= 8 or count & (count - 1) == 0


class Running(NamedTuple):
    form: Form
    tensors: list[Any]
    fingerprints: list[str]
    # By a clock that stands still while the observer works.
    began: float


class Observer:
    def __init__(self, settings: Facts) -> None:
        self._settings = settings
        self._files = set(settings["files"])
        # By the code's id. Each holds its code, so that the id is not used again.
        self._watched: dict[int, tuple[CodeType, bool]] = {}
        self._callees: dict[tuple[int, Any], callees.Callee | None] = {}
        self._owners: dict[type, bool] = {}
        # A constructor's arguments, and the text in the defaults that it took.
        self._inits: dict[int, tuple[list[Facts], list[Facts]]] = {}
        self._running: dict[FrameType, Running] = {}
        self._own_seconds = 0.0
        self._start_afresh()
        os.register_at_fork(after_in_child=self._start_afresh)
        atexit.register(self._save_all)

    def _start_afresh(self) -> None:
        self._forms: dict[int, dict[str, Form]] = {}
        self._output: int | None = None
        self._running.clear()

    def on_event(self, frame: FrameType, event: str, result: Any) -> None:
        if event == "call":
            known = self._watched.get(id(frame.f_code)) or self._meet(frame.f_code)
            if known[1] and "torch.nn.modules" in sys.modules:
                self._unnoticed(self._enter, frame)
        elif event == "return" and frame in self._running:
            self._unnoticed(self._leave, frame, result)

    def _unnoticed(self, step: Any, *arguments: Any) -> None:
        """The command must run as it would alone, so a call that defies a look is passed over."""
        began = _clock()
        try:
            step(*arguments)
        except Exception:
            pass
        self._own_seconds += _clock() - began

    def _is_own(self, file: str | None) -> bool:
        return file is not None and _real_path(file) in self._files

    def _meet(self, code: CodeType) -> tuple[CodeType, bool]:
        name, entries = code.co_name, self._settings["entries"]
        is_function = code.co_flags & inspect.CO_NEWLOCALS and not code.co_flags & _RESUMABLE
        # A class of the project's may inherit these from anywhere.
        wanted = name in ("__init__", "forward", "__call__") or self._is_own(code.co_filename)
        wanted = wanted or any(entry.endswith((f":{name}", f".{name}")) for entry in entries)
        self._watched[id(code)] = code, bool(is_function and wanted and name[0] != "<")
        return self._watched[id(code)]

    def _cares_for(self, owner: type) -> bool:
        if owner not in self._owners:
            module = sys.modules.get(owner.__module__)
            named = [each.rpartition(":")[2].split(".")[0] for each in self._settings["entries"]]
            is_own = self._is_own(getattr(module, "__file__", None))
            self._owners[owner] = is_own or owner.__name__ in named
        return self._owners[owner]

    def _callee_of(self, frame: FrameType, owner: type) -> callees.Callee | None:
        code = frame.f_code
        key = (id(code), owner)
        if key in self._callees:
            return self._callees[key]
        self._callees[key] = None
        is_method = any(code.co_name in vars(base) for base in owner.__mro__)
        found = callees.method_of(code, owner) if is_method and self._cares_for(owner) else None
        found = found or callees.function_of(frame)
        if found is None and not is_method and code.co_flags & inspect.CO_NESTED:
            found = callees.local_function(frame)
        if found is not None:
            entries, root = self._settings["entries"], self._settings["root"]
            found.facts["asked"] = [e for e in entries if callees.names(e, found.target, root)]
            if found.facts["asked"] if entries else found.facts["file"] in self._files:
                self._callees[key] = found
        return self._callees[key]

    def _note_constructor(self, frame: FrameType, instance: Any) -> None:
        owner: type = type(instance)
        parameters = callees.constructor_parameters(frame.f_code, owner)
        if parameters is not None and id(instance) not in self._inits:
            weakref.finalize(instance, self._inits.pop, id(instance), None)
            arguments = callees.bound(parameters, frame.f_locals, Describer())
            self._inits[id(instance)] = arguments, callees.default_texts(parameters, arguments)

    def _enter(self, frame: FrameType) -> None:
        began = _clock() - self._own_seconds
        code, given = frame.f_code, frame.f_locals
        first = given.get(code.co_varnames[0]) if code.co_argcount else None
        if code.co_name == "__init__":
            if self._cares_for(type(first)):
                self._note_constructor(frame, first)
            return
        callee = self._callee_of(frame, type(first))
        torch = sys.modules["torch"]
        if callee is not None and not torch.jit.is_tracing():
            with torch._C.DisableTorchFunction():
                self._note_call(frame, callee, first, began)

    def _note_call(
        self, frame: FrameType, callee: callees.Callee, first: Any, began: float
    ) -> None:
        torch, given = sys.modules["torch"], frame.f_locals
        describer, kind = Describer(), callee.facts["kind"]
        call: Facts = {
            "arguments": callees.bound(callee.parameters, given, describer, kind == "autograd")
        }
        tensors = describer.tensors
        if not tensors and not callee.facts["asked"]:
            return
        if kind == "method":
            has_none = inspect.getattr_static(type(first), "__init__") is vars(object)["__init__"]
            unseen: Any = [] if has_none else None
            call["init"], call["defaults"] = self._inits.get(id(first), (unseen, []))
            if isinstance(first, torch.nn.Module):
                call["training"] = bool(first.training)
        form = self._form_of(callee, call, tensors)
        is_due = bool(form.contents) and form.is_due()
        for contents, tensor in zip(form.contents, tensors):
            contents.requires_grad |= tensor.requires_grad
            if is_due:
                contents.measure(tensor)
        if kind == "autograd" and isinstance(first, torch.autograd.function.FunctionCtx):
            with contextlib.suppress(RuntimeError):
                self._await_backward(form, first)
        prints = [fingerprint(tensor) for tensor in tensors] if is_due else []
        self._running[frame] = Running(form, tensors, prints, began)

    def _form_of(self, callee: callees.Callee, call: Facts, tensors: list[Any]) -> Form:
        forms, key = self._forms.setdefault(id(callee), {}), repr(call)
        if key not in forms and len(forms) >= self._settings["most_forms"]:
            # Only their time counts.
            key, call, tensors = "", {}, []
        if key not in forms:
            contents = [Contents(tensor, self._settings["most_stored"]) for tensor in tensors]
            facts = {"id": f"{id(callee)} {len(forms)}", "callee": callee.facts, **call}
            defaults = callees.default_texts(callee.parameters, call.get("arguments", []))
            facts["defaults"] = defaults + call.get("defaults", [])
            forms[key] = Form(facts, contents)
        return forms[key]

    def _leave(self, frame: FrameType, result: Any) -> None:
        form, tensors, fingerprints, began = self._running.pop(frame)
        seconds = _clock() - self._own_seconds - began
        if result is None and frame.f_code.co_code[frame.f_lasti] not in _RETURNS:
            return
        form.facts["count"] += 1
        form.facts["seconds"] += seconds
        with sys.modules["torch"]._C.DisableTorchFunction():
            for contents, tensor, before in zip(form.contents, tensors, fingerprints):
                contents.written |= fingerprint(tensor) != before
        for leaf in leaves_of(result):
            if any(leaf is tensor for tensor in tensors):
                continue
            form.facts["gives"] = True
            if getattr(leaf, "grad_fn", None) is not None:
                self._await_backward(form, leaf.grad_fn)
        form.is_saved = False
        # So that little is lost if the process never reaches its exit handlers.
        if form.facts["count"] & (form.facts["count"] - 1) == 0:
            self._save(form)

    def _await_backward(self, form: Form, node: Any) -> None:
        def note(_: Any) -> None:
            if not form.facts["backward"]:
                form.facts["backward"] = True
                self._save(form)

        if not form.facts["backward"]:
            node.register_prehook(note)

    def _save(self, form: Form) -> None:
        if self._output is None:
            self._output = tempfile.mkstemp(".jsonl", dir=_HERE)[0]
        contents = [each.facts() for each in form.contents]
        line = json.dumps(form.facts | {"contents": contents, "python": sys.executable})
        os.write(self._output, line.encode() + b"\n")
        form.is_saved = True

    def _save_all(self) -> None:
        sys.setprofile(None)
        for forms in list(self._forms.values()):
            for form in list(forms.values()):
                if not form.is_saved:
                    self._save(form)


def _run_the_hidden_one() -> None:
    """The interpreter may have a sitecustomize of its own, which this one stands in front of."""
    others = [folder for folder in sys.path if folder != _HERE]
    spec = importlib.machinery.PathFinder.find_spec("sitecustomize", others)
    if spec is not None and spec.loader is not None:
        spec.loader.exec_module(importlib.util.module_from_spec(spec))


_run_the_hidden_one()
with open(os.path.join(_HERE, "settings.json"), encoding="utf-8") as _file:
    _observer = Observer(json.load(_file))
threading.setprofile(_observer.on_event)
sys.setprofile(_observer.on_event)
