"""A function's parameters. It imports only the standard library."""

from __future__ import annotations

import inspect
import sys
from typing import Any

_OPTIONS: dict[str, Any] = {}
if sys.version_info >= (3, 14):
    import annotationlib

    # Otherwise a hint whose name is imported only for type checkers raises.
    _OPTIONS["annotation_format"] = annotationlib.Format.FORWARDREF


def parameters_of(function: Any) -> dict[str, inspect.Parameter]:
    """Empty where it has no signature, as many builtins have not."""
    try:
        return dict(inspect.signature(function, **_OPTIONS).parameters)
    except (TypeError, ValueError):
        return {}
