"""The one walk over nested values. It imports only the standard library, and changes no value."""

from __future__ import annotations

import collections
import dataclasses
import enum
import numbers
import sys
import types
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, NamedTuple, Optional, Union

Step = Union[int, str]
Path = tuple[Step, ...]
Parts = Optional[Iterable[tuple[Step, Any]]]

SEQUENCES = (list, tuple, collections.deque)
_PLAIN = (type(None), str, bytes, numbers.Number, enum.Enum)
_STANDARD_MODULES = getattr(
    sys,
    "stdlib_module_names",
    ("builtins", "_io", "concurrent", "functools", "logging", "queue", "random", "threading"),
)
# A path is as long as its value is deep, so the cost of a chain grows with the square.
_MOST_DEPTH = 2000


class Attribute(str):
    """The step `.name`."""


class Key(str):
    """The step to an entry whose key is neither text nor an integer, as it is written."""


class Branch(NamedTuple):
    """What it holds comes next."""

    value: Any


class Loop(NamedTuple):
    """A branch that holds itself, met again."""

    value: Any


class Opaque(NamedTuple):
    """What the walk cannot see into. It is never equal to anything for that."""

    value: Any


def is_array(value: Any) -> bool:
    """A tensor, or an array or a scalar of NumPy's."""
    torch, numpy = sys.modules.get("torch"), sys.modules.get("numpy")
    kinds = (getattr(torch, "Tensor", ()), getattr(numpy, "ndarray", ()))
    return isinstance(value, (kinds, getattr(numpy, "generic", ())))


def is_plain(value: Any) -> bool:
    return isinstance(value, _PLAIN)


def is_object(value: Any) -> bool:
    """Whether its attributes are data. A logger's or a thread pool's are not."""
    if isinstance(value, (type, types.ModuleType)) or is_plain(value) or is_array(value):
        return False
    if dataclasses.is_dataclass(value) or isinstance(value, types.SimpleNamespace):
        return True
    # A class that a metaclass makes may say that it is from `abc`.
    homes = (str(kind.__module__).partition(".")[0] for kind in type(value).__mro__)
    is_own = any(home not in _STANDARD_MODULES for home in homes)
    return is_own and (hasattr(value, "__dict__") or bool(_slots(value)))


def _slots(value: Any) -> dict[str, Any]:
    return {
        name: slot
        for kind in type(value).__mro__
        if "__slots__" in vars(kind)
        for name, slot in vars(kind).items()
        if isinstance(slot, types.MemberDescriptorType)
    }


def attributes(value: Any) -> dict[str, Any]:
    if dataclasses.is_dataclass(value):
        names = [field.name for field in dataclasses.fields(value)]
        return {name: getattr(value, name) for name in names if hasattr(value, name)}
    slots = {name: getattr(value, name) for name in _slots(value) if hasattr(value, name)}
    return {**getattr(value, "__dict__", {}), **slots}


def text_of(value: Any) -> str | None:
    """A key or a member of a set, written alike in every process. None if it cannot be."""
    if isinstance(value, (set, frozenset)) or type(value) is tuple:
        texts = [text for text in map(text_of, value) if text is not None]
        if len(texts) < len(value):
            return None
        if isinstance(value, tuple):
            return f"({', '.join(texts)}{',' * (len(texts) == 1)})"
        return "{" + ", ".join(sorted(texts)) + "}"
    text = repr(value)
    return text if is_plain(value) or not (" at 0x" in text or is_array(value)) else None


def children(value: Any) -> Parts:
    """Each part of a branch, after the step to it. None for a leaf."""
    if isinstance(value, SEQUENCES):
        return enumerate(value)
    if isinstance(value, Mapping):
        entries: dict[Step, Any] = {}
        for index, (key, item) in enumerate(value.items()):
            step = key if type(key) in (int, str) else Key(text_of(key) or f"#{index}")
            entries[Key(f"#{index}") if step in entries else step] = item
        return entries.items()
    if is_object(value):
        return [(Attribute(name), item) for name, item in attributes(value).items()]
    return None


def spelled(path: Iterable[Step]) -> str:
    """As Python would reach it: `[0]['mask'].weight`."""
    forms: dict[type, str] = {Attribute: ".{}", Key: "[{}]"}
    return "".join(forms.get(type(step), "[{!r}]").format(step) for step in path)


def walk(
    value: Any, parts: Callable[[Any], Parts] = children, seen: set[int] | None = None
) -> Iterator[tuple[Path, Any]]:
    """The value and all below it: each a plain value, an array, a Branch, a Loop or an Opaque.

    `parts` says what a branch is. With `seen`, a branch or an array comes only once, and not at
    all if its id is there already.
    """
    # Those that are being walked or are part of a loop. They are held so that their ids last.
    inside: dict[int, Any] = {}
    loops = 0
    stack: list[tuple[Path, Iterator[tuple[Any, Any]], int, int]] = []
    path: Path = ()
    while True:
        if seen is not None and id(value) in seen:
            pass
        elif id(value) in inside:
            loops += 1
            yield path, Loop(value)
        elif len(path) < _MOST_DEPTH and (below := parts(value)) is not None:
            if seen is not None:
                seen.add(id(value))
            inside[id(value)] = value
            stack.append((path, iter(below), id(value), loops))
            yield path, Branch(value)
        elif is_plain(value):
            yield path, value
        elif is_array(value):
            if seen is not None:
                seen.add(id(value))
            yield path, value
        else:
            yield path, Opaque(value)
        while stack and (part := next(stack[-1][1], None)) is None:
            _, _, done, loops_before = stack.pop()
            if loops == loops_before:
                del inside[done]
        if not stack or part is None:
            return
        path, value = (*stack[-1][0], part[0]), part[1]


def unwrapped(node: Any) -> Any:
    """The value that walk() met there."""
    return node.value if type(node) in (Branch, Loop, Opaque) else node


def leaves(value: Any, parts: Callable[[Any], Parts] = children) -> Iterator[tuple[Path, Any]]:
    """Each plain value, array and Opaque, once for each place that holds it."""
    return ((path, node) for path, node in walk(value, parts) if type(node) not in (Branch, Loop))
