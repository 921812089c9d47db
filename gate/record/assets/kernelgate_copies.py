"""Copies an object that no config can spell: a pickle of all but its tensors, and those by name."""

from __future__ import annotations

import base64
import dis
import importlib
import io
import marshal
import pickle
import sys
import types
import zlib
from typing import TYPE_CHECKING, Any

from kernelgate_project import Project

if TYPE_CHECKING:
    from kernelgate_worker import objects
else:
    import kernelgate_objects as objects

_MOST_TENSORS = 48
_MOST_NODES = 8192
_MOST_BYTES = 1 << 16
_OWN_TO_A_CLASS = ("__dict__", "__weakref__", "_abc_impl", "__doc__")


class Copy(pickle.Pickler):
    """Raises if the value cannot be copied, or might not suit head's classes."""

    def __init__(self, value: Any, project: Project, is_tensor: Any) -> None:
        file = io.BytesIO()
        super().__init__(file, protocol=4)
        self._project, self._is_tensor, self._left = project, is_tensor, _MOST_NODES
        self._names: dict[int, str] = {}
        self.tensors: dict[str, Any] = {}
        self.texts = [""]
        self.integers: set[int] = set()
        self.dump(value)
        if file.tell() > _MOST_BYTES:
            raise pickle.PicklingError
        # In capitals, so that no part of it reads as a word.
        self.text = base64.b32encode(zlib.compress(file.getvalue(), 1)).decode()

    def persistent_id(self, value: Any) -> str | None:
        self._left -= 1
        if self._left < 0 or len(self.tensors) > _MOST_TENSORS:
            raise pickle.PicklingError
        if type(value) is str:
            self.texts.append(value)
        elif type(value) is int:
            self.integers.add(value)
        elif self._is_tensor(value):
            return self._names.get(id(value)) or self._name(value)
        return None

    def _name(self, tensor: Any) -> str:
        # A key comes just before its value.
        key = self.texts[-1]
        is_free = key.isascii() and key.isidentifier() and key not in self.tensors
        name = self._names[id(tensor)] = key if is_free else f"tensor_{len(self.tensors)}"
        self.tensors[name] = tensor
        return name

    def reducer_override(self, value: Any) -> Any:
        if self._project.was_shaped_by_the_change(value):
            raise pickle.PicklingError
        if isinstance(value, types.ModuleType) and not self._project.is_a_tests(value.__name__):
            return importlib.import_module, (value.__name__,)
        if isinstance(value, types.CodeType):
            self.texts += [each for each in value.co_consts if type(each) is str]
            return marshal.loads, (marshal.dumps(value),)
        if type(value) in (staticmethod, classmethod):
            return type(value), (value.__func__,)
        if type(value) is property:
            return property, (value.fget, value.fset)
        if isinstance(value, (type, types.FunctionType)) and self._is_unreachable(value):
            return _class(value) if isinstance(value, type) else _function(value)
        return NotImplemented

    def _is_unreachable(self, value: Any) -> bool:
        """One of the project's own never goes by value, or head would run base's code."""
        if isinstance(value, type):
            return self._project.is_a_tests(value.__module__)
        module = str(value.__globals__.get("__name__"))
        return self._project.is_a_tests(module) and module in sys.modules


def _class(kind: type) -> Any:
    members = {k: v for k, v in vars(kind).items() if k not in _OWN_TO_A_CLASS}
    return type(kind), (kind.__name__, kind.__bases__, {}), members, None, None, objects.set_members


def _function(function: types.FunctionType) -> Any:
    code, scope = function.__code__, function.__globals__
    state = (
        {name: scope[name] for name in sorted(_globals_in(code)) if name in scope},
        [cell.cell_contents for cell in function.__closure__ or ()],
        {"__defaults__": function.__defaults__, "__kwdefaults__": function.__kwdefaults__},
    )
    return objects.blank_function, (code,), state, None, None, objects.fill_function


def _globals_in(code: types.CodeType) -> set[str]:
    own = {each.argval for each in dis.get_instructions(code) if each.opname == "LOAD_GLOBAL"}
    return own.union(*(_globals_in(e) for e in code.co_consts if isinstance(e, types.CodeType)))
