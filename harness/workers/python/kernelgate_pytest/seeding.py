"""Gives both sides' tests the same random numbers."""

from __future__ import annotations

import builtins
import contextlib
import sys
from collections.abc import Iterator
from typing import Any

_LIBRARIES = {
    "random": lambda module, number: module.seed(number),
    "numpy": lambda module, number: module.random.seed(number),
    "torch": lambda module, number: module.manual_seed(number),
}


def seed(number: int, but: frozenset[str] = frozenset()) -> frozenset[str]:
    """Seeds the libraries that are loaded, and names them."""
    loaded = frozenset(name for name in _LIBRARIES if sys.modules.get(name))
    for name in loaded - but:
        _LIBRARIES[name](sys.modules[name], number)
    return loaded


@contextlib.contextmanager
def seeded_on_import(number: int) -> Iterator[None]:
    """A test file may import a library, and draw its inputs in the next line."""
    seeded, depth, plain_import = seed(number), 0, builtins.__import__

    def seeding_import(*args: Any, **kwargs: Any) -> Any:
        nonlocal seeded, depth
        depth += 1
        try:
            module = plain_import(*args, **kwargs)
            # A library that is still being imported has nothing to seed yet.
            if depth == 1:
                with contextlib.suppress(AttributeError):
                    seeded = seed(number, seeded)
            return module
        finally:
            depth -= 1

    builtins.__import__ = seeding_import
    try:
        yield
    finally:
        if builtins.__import__ is seeding_import:
            builtins.__import__ = plain_import
