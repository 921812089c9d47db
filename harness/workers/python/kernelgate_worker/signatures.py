"""Makes a config's lists and maps into the tuples and objects that a signature asks for."""

from __future__ import annotations

import contextlib
import inspect
import pickle
import sys
import types
import typing
from collections.abc import Mapping
from typing import Any

from .framework import framework
from .interface import OFFERED
from .parameters import parameters_of
from .written_for import named_by

Hints = dict[str, Any]
_UNIONS = (typing.Union, getattr(types, "UnionType", typing.Union))


def hints_of(target: Any) -> Hints:
    """Of a function's parameters or a class's constructor, as far as they can be worked out."""
    module = sys.modules.get(getattr(target, "__module__", ""))
    hints = {}
    # One at a time, since a name that is imported only for type checkers cannot be found.
    for parameter in parameters_of(target).values():
        if parameter.annotation is not parameter.empty:
            with contextlib.suppress(Exception):
                holder = types.SimpleNamespace(__annotations__={"hint": parameter.annotation})
                scope = vars(module) if module else {}
                hints[parameter.name] = typing.get_type_hints(holder, scope)["hint"]
    return hints


class Bases(typing.NamedTuple):
    """What base's entry is like. Its hints serve head too, which may have dropped its own."""

    hints: Hints
    # The names of the call's parameters, and of the constructor's.
    parameters: list[str]
    options: list[str]


def pack(bases: Bases) -> str:
    packed = {}
    for name, hint in bases.hints.items():
        with contextlib.suppress(Exception):
            packed[name] = pickle.dumps(hint)
    return pickle.dumps((packed, bases.parameters, bases.options)).hex()


def unpack(text: str) -> Bases:
    packed, parameters, options = pickle.loads(bytes.fromhex(text)) if text else ({}, [], [])
    hints = {}
    for name, hint in packed.items():
        with contextlib.suppress(Exception):
            hints[name] = pickle.loads(hint)
    return Bases(hints, parameters, options)


def conformed_all(values: dict[str, Any], hints: Hints) -> dict[str, Any]:
    return {
        name: conformed(value, hints.get(name.removeprefix(OFFERED)))
        for name, value in values.items()
    }


def arrays_among_tensors(own: Hints, with_bases: Hints) -> set[str]:
    """Where tensors are given, the parameters that ask for NumPy's arrays all the same."""
    is_mixed = any("torch" in named_by(hint) for hint in with_bases.values())
    hints = (with_bases if is_mixed else own) if framework.NAME == "torch" else {}
    return {name for name, hint in hints.items() if set(named_by(hint)) == {"numpy"}}


def conformed(value: Any, hint: Any) -> Any:
    if type(value) is str and _is_dtype(hint):
        return framework.dtype_named(value.removeprefix("torch."))
    if (
        type(value) is str
        and value.startswith("torch.")
        and any(map(_is_dtype, typing.get_args(hint)))
    ):
        with contextlib.suppress(AttributeError, TypeError):
            return framework.dtype_named(value.removeprefix("torch."))
    if hint is None or type(value) not in (list, dict):
        return value
    if type(value) is dict and any(str(key).startswith("$") for key in value):
        return value
    kind, inner = typing.get_origin(hint) or hint, typing.get_args(hint)
    if kind in _UNIONS:
        if alike := [each for each in inner if (typing.get_origin(each) or each) is type(value)]:
            return conformed(value, alike[0]) if len(alike) == 1 else value
        made = (conformed(value, each) for each in inner)
        return next((each for each in made if each is not value), value)
    if (
        not isinstance(kind, type)
        or kind.__module__ == "typing"
        or issubclass(kind, framework.Array)
    ):
        return value
    if type(value) is list:
        return _conformed_list(value, kind, inner)
    if issubclass(kind, Mapping):
        return {key: conformed(item, inner[-1] if inner else None) for key, item in value.items()}
    if kind.__module__ in ("builtins", "collections.abc"):
        return value
    return kind(**conformed_all(value, hints_of(kind)))


def _is_dtype(hint: Any) -> bool:
    return isinstance(hint, type) and (hint.__module__, hint.__name__) == (framework.NAME, "dtype")


def _conformed_list(value: list[Any], kind: type, inner: tuple[Any, ...]) -> Any:
    each = (
        inner if len(inner) == len(value) and ... not in inner else [*inner, None][:1] * len(value)
    )
    items = [conformed(item, hint) for item, hint in zip(value, each)]
    if issubclass(kind, tuple):
        return getattr(kind, "_make", kind)(items)
    return items if issubclass(list, kind) else value


def nameable_parameters(function: Any) -> dict[str, bool]:
    """The names that can be passed by name, and whether they must be."""
    parameters = parameters_of(function).values()
    nameable = [p for p in parameters if p.kind in (p.POSITIONAL_OR_KEYWORD, p.KEYWORD_ONLY)]
    return {p.name: p.kind is p.KEYWORD_ONLY for p in nameable}


def required_names(function: Any) -> set[str]:
    parameters = parameters_of(function)
    nameable = [parameters[name] for name in nameable_parameters(function)]
    return {each.name for each in nameable if each.default is each.empty}


def takes_other_names(function: Any) -> bool:
    """Whether it has `**kwargs`, and no `*args`."""
    kinds = {p.kind for p in parameters_of(function).values()}
    by_position = {inspect.Parameter.VAR_POSITIONAL, inspect.Parameter.POSITIONAL_ONLY}
    return inspect.Parameter.VAR_KEYWORD in kinds and not kinds & by_position
