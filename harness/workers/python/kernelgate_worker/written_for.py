"""Which framework a function was written for, as far as it shows. The gate settles the rest."""

from __future__ import annotations

import dis
import inspect
import sys
import typing
from collections.abc import Callable, Iterator
from types import ModuleType
from typing import Any

from .parameters import parameters_of

_NUMPYS = frozenset({"numpy", "scipy", "numba"})
# The ways from a tensor to NumPy, or to a pointer, for code that imports no torch.
_ONLY_TENSORS_HAVE = frozenset({"numpy", "detach", "cpu", "contiguous", "data_ptr"})


def by_annotations(function: Any, hints: dict[str, Any]) -> str:
    """Of its parameters. A function that takes both gets tensors, but for where it says not."""
    named = {name for hint in hints.values() for name in named_by(hint)}
    for name, parameter in parameters_of(function).items():
        if name not in hints:
            # Its names are imported only for type checkers.
            text = str(getattr(parameter.annotation, "__forward_arg__", parameter.annotation))
            named |= {"torch"} if "Tensor" in text else set()
            named |= {"numpy"} if "ndarray" in text.lower() else set()
    return next((each for each in ("torch", "numpy") if each in named), "")


def named_by(hint: Any, depth: int = 8) -> Iterator[str]:
    """The frameworks whose arrays a hint names, however deep. An alias may hold itself."""
    for kind in hint.__mro__ if isinstance(hint, type) else ():
        if (kind.__module__, kind.__name__) in (("torch", "Tensor"), ("numpy", "ndarray")):
            yield kind.__module__
    inner = [typing.get_origin(hint), *typing.get_args(hint)]
    inner += [getattr(hint, name, None) for name in ("__value__", "__supertype__", "__bound__")]
    for each in inner if depth else ():
        if each is not None:
            yield from named_by(each, depth - 1)


def by_imports(function: Any, module: ModuleType, is_own: Callable[[ModuleType], bool]) -> str:
    """By the libraries that its module uses, itself or through the project's other modules."""
    if _ONLY_TENSORS_HAVE & _names_used_by(function):
        return "torch"
    # The nearest decide, so that a package's unrelated modules do not.
    level = seen = {_module_of(function) or module}
    while level:
        used = {each for one in level for each in _used_by(one)}
        libraries = {each.__name__.partition(".")[0] for each in used}
        if "torch" in libraries:
            return "torch"
        if libraries & _NUMPYS:
            return "numpy"
        level = set(filter(is_own, used)) - seen
        seen = seen | level
    return ""


def _used_by(module: ModuleType) -> Iterator[ModuleType]:
    for value in list(vars(module).values()):
        found = (
            value if isinstance(value, ModuleType) else _module_of(value),
            _module_of(type(value)),
        )
        yield from filter(None, found)


def _module_of(value: Any) -> ModuleType | None:
    try:
        return sys.modules.get(value.__module__)
    except Exception:  # noqa: BLE001 - a lazy object may raise anything
        return None


def _names_used_by(function: Any) -> set[str]:
    code = getattr(inspect.unwrap(function), "__code__", None)
    steps = dis.get_instructions(code) if code else ()
    return {each.argval for each in steps if each.opname in ("LOAD_ATTR", "LOAD_METHOD")}
