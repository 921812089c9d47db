"""Tells what a callee's parameters take, as far as its signature and its source say."""

from __future__ import annotations

import ast
import contextlib
import functools
import inspect
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

Facts = dict[str, Any]
_WORD = re.compile(r"[A-Za-z][\w-]*", re.ASCII)


@functools.cache
def _compared_texts(file: str) -> dict[str, set[str]]:
    """The texts that each name is compared with, as in `self.mode in ("sum", "mean")`."""
    found: dict[str, set[str]] = {}
    with contextlib.suppress(OSError, SyntaxError, ValueError):
        for node in ast.walk(ast.parse(Path(file).read_bytes())):
            if isinstance(node, ast.Compare):
                name = getattr(node.left, "id", None) or getattr(node.left, "attr", "")
                inner = (each for other in node.comparators for each in ast.walk(other))
                values = (each.value for each in inner if isinstance(each, ast.Constant))
                texts = {e for e in values if isinstance(e, str) and _WORD.fullmatch(e)}
                found.setdefault(str(name).lstrip("_"), set()).update(texts)
    return found


def _described(function: Any, files: list[str]) -> Iterator[Facts]:
    for name, parameter in inspect.signature(function).parameters.items():
        if name == "self" or parameter.kind.name not in ("POSITIONAL_OR_KEYWORD", "KEYWORD_ONLY"):
            continue
        default, annotation = parameter.default, parameter.annotation
        hint = "" if annotation is parameter.empty else inspect.formatannotation(annotation)
        texts = set(re.findall(r"'([\w-]+)'", hint.partition("Literal[")[2]))
        texts.update(*(_compared_texts(file).get(name, ()) for file in files))
        is_plain = default is None or type(default) in (bool, float, str)
        is_plain |= type(default) is int and abs(default) < 2**63
        kind = type(default).__name__ if is_plain else "other"
        yield {
            "default": {"key": name, "kind": kind, "text": str(default) if is_plain else ""},
            "is_optional": default is not parameter.empty,
            "annotation": hint,
            "texts": sorted(texts),
        }


def _constructors(kind: type) -> Iterator[Any]:
    """Its own, and those that it hands `**kwargs` on to."""
    for base in kind.__mro__:
        if inspect.isfunction(own := inspect.unwrap(vars(base).get("__init__", print))):
            yield own
            if not own.__code__.co_flags & inspect.CO_VARKEYWORDS:
                return


def parameters_of(owner: Any, names: list[str], changed: Iterable[str]) -> Facts:
    """Of the call and of the constructor, where `names` lead from `owner` to what is called."""
    kinds = owner.__mro__ if isinstance(owner, type) else ()
    method = names or [name for name in ("forward", "__call__") if hasattr(owner, name) and kinds]
    function = inspect.unwrap(functools.reduce(getattr, names or method[:1], owner))
    constructors = list(_constructors(owner)) if kinds else []
    codes = [getattr(each, "__code__", None) for each in (function, *constructors)]
    files = [*changed, *(code.co_filename for code in codes if code)]
    return {
        "call": list(_described(function, files)),
        "init": [each for one in constructors for each in _described(one, files)],
    }
