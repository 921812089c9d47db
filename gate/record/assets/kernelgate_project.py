"""Which code is the project's own, and how each of its objects came to be."""

from __future__ import annotations

import functools
import os
import sys
import weakref
from collections.abc import Callable
from typing import Any

from kernelgate_hooks import line_offset, real_path

Facts = dict[str, Any]
_CONSTRUCTORS = ("__new__", "__init__", "__post_init__", "__setstate__", "__setattr__")


def has_torch() -> bool:
    return "torch.nn.modules" in sys.modules


def torch_class(name: str) -> Any:
    """For isinstance(), which finds nothing to be one where torch is not in use."""
    return functools.reduce(getattr, name.split("."), sys.modules["torch"]) if has_torch() else ()


class Construction:
    """How an object came to be as it is."""

    def __init__(self, arguments: list[Facts], defaults: list[Facts], lines: set[int]) -> None:
        self.arguments = arguments
        # The text in the defaults that its constructor took.
        self.defaults = defaults
        self.lines = lines
        # The first calls that changed it.
        self.earlier: list[Facts] = []
        self.looks = 0

    def copy(self) -> Construction:
        made = Construction(self.arguments, self.defaults, set(self.lines))
        made.earlier = list(self.earlier)
        return made


class Project:
    def __init__(self, settings: Facts) -> None:
        self.settings = settings
        self._files = set(settings["files"])
        # By the object's id.
        self.constructions: dict[int, Construction] = {}
        # The ids of the objects whose attributes a changed method may have set.
        self._touched: set[int] = set()
        self._has_changed_constructor: Callable[[type], bool] = functools.cache(
            self._constructs_otherwise
        )

    def is_a_tests(self, module: str) -> bool:
        """Whether it is the command's own, which neither side's kernel can import."""
        file = getattr(sys.modules.get(module), "__dict__", {}).get("__file__")
        path = real_path(file) if type(file) is str else ""
        is_inside = path.startswith(self.settings["root"] + os.sep) and "site-packages" not in path
        return module == "__main__" or (is_inside and path.endswith(".py") and not self.holds(path))

    def touch(self, instance: Any) -> None:
        if id(instance) not in self._touched:
            self._touched.add(id(instance))
            weakref.finalize(instance, self._touched.discard, id(instance))

    def was_shaped_by_the_change(self, value: Any) -> bool:
        """Then head may keep other things in it than base has."""
        made = self.constructions.get(id(value))
        is_touched = id(value) in self._touched or bool(made and made.lines)
        return is_touched or self._has_changed_constructor(type(value))

    def _constructs_otherwise(self, kind: type) -> bool:
        members = (vars(base).get(name) for base in kind.__mro__ for name in _CONSTRUCTORS)
        codes = (getattr(getattr(e, "__func__", e), "__code__", None) for e in members)
        return any(line_offset(e, self.settings["regions"]) is not None for e in codes if e)

    def holds(self, file: str | None) -> bool:
        return file is not None and real_path(file) in self._files

    def imported(self) -> bool:
        scopes = [getattr(each, "__dict__", {}) for each in list(sys.modules.values())]
        return any(self.holds(file) for s in scopes if type(file := s.get("__file__")) is str)

    def symbol_of(self, value: Any) -> str:
        """How a config can name a class or a function. Empty for one that a test defines."""
        module, name = getattr(value, "__module__", None), getattr(value, "__name__", None)
        scope = getattr(sys.modules.get(str(module)), "__dict__", {})
        is_known = str(module).partition(".")[0] in ("torch", "numpy", "math", "_operator")
        is_known |= module != "__main__" and self.holds(scope.get("__file__"))
        if type(name) is not str or scope.get(name) is not value or not is_known:
            return ""
        return f"{exporter_of(str(module), name)}:{name}"


def exporter_of(module: str, name: str) -> str:
    """The outermost package that offers it, where callers will still find it once it has moved."""
    value, parts = vars(sys.modules[module]).get(name), module.split(".")
    for package in (".".join(parts[:count]) for count in range(1, len(parts))):
        if getattr(sys.modules.get(package), "__dict__", {}).get(name, parts) is value:
            return package
    return module
