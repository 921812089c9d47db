"""What a config spells and YAML cannot: objects, calls made earlier, an optimizer's steps.

`record` tries calls by this same file, so it imports nothing of the worker's.
"""

from __future__ import annotations

import base64
import functools
import importlib
import inspect
import io
import pickle
import sys
import types
import zlib
from collections.abc import Callable
from typing import Any

EARLIER_CALLS = "$before"
# This file, wherever it has been put.
_HERE = "kernelgate_objects"


def found(symbol: str) -> Any:
    module, _, name = symbol.partition(":")
    owner = importlib.import_module(__name__ if module == _HERE else module)
    return functools.reduce(getattr, name.split("."), owner)


def unpickled(text: str, /, **tensors: Any) -> Any:
    """A copy of an object that a command passed, with these for its tensors."""

    class Joiner(pickle.Unpickler):
        persistent_load = staticmethod(tensors.__getitem__)

        def find_class(self, module: str, name: str) -> Any:
            return super().find_class(__name__ if module == _HERE else module, name)

    return Joiner(io.BytesIO(zlib.decompress(base64.b32decode(text)))).load()


def blank_function(code: types.CodeType) -> Any:
    cells = tuple(types.CellType() for _ in code.co_freevars)
    return types.FunctionType(code, {"__builtins__": __builtins__}, closure=cells)


def fill_function(function: Any, state: Any) -> None:
    scope, contents, members = state
    function.__globals__.update(scope)
    for cell, content in zip(function.__closure__ or (), contents):
        cell.cell_contents = content
    set_members(function, members)


def set_members(owner: Any, members: dict[str, Any]) -> None:
    for name, member in members.items():
        setattr(owner, name, member)


def made(value: Any, inside: tuple[int, ...] = ()) -> Any:
    """With each map that has `$new`, `$get`, `$tuple` or `$tensor` replaced by what it stands for."""
    if type(value) not in (list, dict) or id(value) in inside:
        return value
    is_list = type(value) is list
    given = dict(enumerate(value)) if is_list else value
    parts: dict[Any, Any] = {key: made(item, (*inside, id(value))) for key, item in given.items()}
    if "$get" in parts:
        return found(parts["$get"])
    if "$tuple" in parts:
        return tuple(parts["$tuple"])
    if "$new" in parts:
        return found(parts.pop("$new"))(*parts.pop("$args", ()), **parts)
    if "$tensor" in parts:
        tensor = found("torch:tensor")(parts["$tensor"], dtype=found(f"torch:{parts['dtype']}"))
        return tensor.view(parts.get("shape", tensor.shape))
    if all(parts[key] is item for key, item in given.items()):
        return value
    return list(parts.values()) if is_list else parts


def bound(function: Any, arguments: dict[str, Any]) -> Callable[[], Any]:
    """By name where it has these names, and else in order."""
    parameters = inspect.signature(getattr(function, "forward", function)).parameters
    kinds = {name: each.kind.name for name, each in parameters.items()}
    by_name = {name for name in arguments if kinds.get(name) == "KEYWORD_ONLY"}
    rest = [name for name in arguments if name not in by_name]
    takes_any = "VAR_KEYWORD" in kinds.values() and "VAR_POSITIONAL" not in kinds.values()
    if takes_any or all(kinds.get(name) == "POSITIONAL_OR_KEYWORD" for name in rest):
        by_name, rest = set(arguments), []
    named = {name: value for name, value in arguments.items() if name in by_name}
    return functools.partial(function, *(arguments[name] for name in rest), **named)


def after(earlier: list[dict[str, Any]], owner: Any, last: Callable[[], Any]) -> Callable[[], Any]:
    """Gives the result of `last`, once these methods have been called."""
    calls = [
        bound(owner if name == "forward" else getattr(owner, name), arguments)
        for step in earlier
        for name, arguments in step.items()
    ]

    def sequence() -> Any:
        for call in calls:
            call()
        return last()

    return sequence


def is_optimizer(kind: Any) -> bool:
    base = getattr(sys.modules.get("torch.optim"), "Optimizer", ())
    return isinstance(kind, type) and issubclass(kind, base)


def stepping(optimizer: Any) -> Callable[..., Any]:
    """An optimizer as a function, which gives the parameters after a step for each gradient."""
    parameter = found("torch.nn:Parameter")

    def steps(params: list[Any], gradients: list[list[Any]], **settings: Any) -> list[Any]:
        own = [parameter(each.detach().clone()) for each in params]
        instance = optimizer(own, **settings)
        # One that keeps other weights for evaluation has to be told.
        getattr(instance, "train", lambda: None)()
        for one in gradients:
            for each, gradient in zip(own, one):
                each.grad = gradient.clone()
            instance.step()
        return [each.detach() for each in own]

    return steps
