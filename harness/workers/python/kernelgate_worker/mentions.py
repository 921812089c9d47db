"""The project's functions that some code names, and so could call on a branch that it did not take."""

from __future__ import annotations

import dis
import functools
import gc
import sys
from collections import deque
from collections.abc import Callable, Iterator, Mapping
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any

_CONTAINERS = (dict, list, tuple, set, frozenset, deque)
_BINDERS = (
    functools.partial,
    functools.partialmethod,
    MethodType,
    property,
    staticmethod,
    classmethod,
)


class Mentions:
    """Follows names to objects, and objects to what they hold. It runs none of their code."""

    def __init__(self, is_ours: Callable[[str], bool]) -> None:
        self.codes: set[tuple[str, int]] = set()
        # The last parts of what `import` statements name.
        self.imports: set[str] = set()
        self._is_ours = is_ours
        # torch calls these two by itself.
        self._attributes: set[str] = {"forward", "backward"}
        self._namespaces: list[Mapping[str, Any]] = []
        self._seen: dict[int, Any] = {}
        self._pending: list[Any] = []

    def of_code(self, code: CodeType, variables: Mapping[str, Any]) -> None:
        self.codes.add(place_of(code))
        for step in dis.get_instructions(code):
            name = step.argval
            if isinstance(name, CodeType):
                # A module's functions are defined by it, which is no use of them.
                if code.co_name != "<module>":
                    self.of_code(name, variables)
            elif not isinstance(name, str):
                continue
            elif step.opname in ("LOAD_GLOBAL", "LOAD_NAME"):
                self._pending.append(variables.get(name))
            elif step.opname.startswith("IMPORT_") and code.co_name != "<module>":
                self.imports.update(name.split("."))
                self._attributes.add(name)
            elif "ATTR" in step.opname or "METHOD" in step.opname or step.opname == "LOAD_CONST":
                self._attributes.add(name)

    def of_object(self, value: Any) -> None:
        self._pending.append(value)

    def follow(self) -> Mentions:
        while True:
            while self._pending:
                value = self._pending.pop()
                if id(value) not in self._seen:
                    self._seen[id(value)] = value
                    self._pending += self._held_by(value)
            named = [
                space[name]
                for space in self._namespaces
                for name in self._attributes & space.keys()
            ]
            if self.imports:
                modules = list(sys.modules.items())
                named += [each for name, each in modules if name.rpartition(".")[2] in self.imports]
            self._pending = [value for value in named if id(value) not in self._seen]
            if not self._pending:
                return self

    def _held_by(self, value: Any) -> Iterator[Any]:
        kind, own = type(value), attributes_of(value)
        if issubclass(kind, ModuleType):
            if self._is_ours(str(own.get("__file__") or next(iter(own.get("__path__", ())), ""))):
                self._namespaces.append(own)
        elif issubclass(kind, type):
            for each in value.__mro__:
                home = attributes_of(sys.modules.get(str(vars(each).get("__module__"))))
                if self._is_ours(str(home.get("__file__"))):
                    self._namespaces.append(vars(each))
                    yield from (v for k, v in vars(each).items() if str(k).startswith("__"))
        elif issubclass(kind, _CONTAINERS):
            # What a table of functions dispatches to is known from what ran. A wrapper in it may
            # compile its function instead.
            yield from (each for each in gc.get_referents(value) if type(each) is not FunctionType)
        elif kind is FunctionType:
            if self._is_ours(value.__code__.co_filename):
                self.of_code(value.__code__, value.__globals__)
            yield from gc.get_referents(*value.__closure__ or ())
            yield from (*(value.__defaults__ or ()), *(value.__kwdefaults__ or {}).values())
            yield from own.values()
        else:
            yield from (kind, *own.values())
            if issubclass(kind, _BINDERS):
                yield from gc.get_referents(value)


def attributes_of(value: Any) -> Mapping[str, Any]:
    """As vars(), but with none of the object's own hooks."""
    try:
        found = object.__getattribute__(value, "__dict__")
    except (AttributeError, TypeError):
        return {}
    return found if isinstance(found, dict) else {}


def place_of(code: CodeType) -> tuple[str, int]:
    """Its file and first line. A module's is 0, which lies in no function."""
    return code.co_filename, 0 if code.co_name == "<module>" else code.co_firstlineno
