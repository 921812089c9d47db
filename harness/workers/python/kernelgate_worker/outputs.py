"""A kernel's nested result as a flat list of named leaves, and back."""

from __future__ import annotations

import ast
import dataclasses
import inspect
import numbers
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import torch

Leaves = list[tuple[str, Any]]
Tensor = torch.Tensor
_PLAIN = (torch.Tensor, torch.nn.Parameter)


class UncomparableOutputError(Exception):
    pass


def select(result: Any, keys: list[str]) -> dict[Any, Any]:
    """The outputs that `outputs:` names, by index, key or attribute."""
    chosen: dict[Any, Any] = {}
    for key in keys:
        if key.lstrip("-").isdigit():
            chosen[int(key)] = ((result,) if isinstance(result, Tensor) else result)[int(key)]
        else:
            chosen[key] = result[key] if isinstance(result, Mapping) else getattr(result, key)
    return chosen


def flatten(value: Any, name: str, leaves: Leaves) -> None:
    """Runs inside the timer, so that a lazy tensor or container pays for what it put off."""
    if type(value) in _PLAIN or value is None or isinstance(value, (numbers.Number, str)):
        leaves.append((name, value))
    elif isinstance(value, Tensor):
        leaves.append((name, Subclassed(_plain(value))))
    elif isinstance(value, Mapping):
        for key in sorted(value, key=repr):
            flatten(value[key], f"{name}[{key!r}]", leaves)
    elif isinstance(value, (tuple, list, Iterator)):
        for index, item in enumerate(value):
            flatten(item, f"{name}[{index}]", leaves)
    elif dataclasses.is_dataclass(value):
        flatten({f.name: getattr(value, f.name) for f in dataclasses.fields(value)}, name, leaves)
    elif type(value).__module__ == "numpy":
        leaves.append((name, torch.tensor(value)))
    else:
        raise UncomparableOutputError(
            f"{name} is a {type(value).__name__}, which cannot be compared; "
            "name the tensors that count with `outputs:`"
        )


@dataclasses.dataclass
class Subclassed:
    """The values of a tensor whose class was not torch's own."""

    tensor: torch.Tensor


def _plain(tensor: torch.Tensor) -> torch.Tensor:
    made = tensor.clone()
    with torch._C.DisableTorchFunction():
        return torch.empty(made.shape, dtype=made.dtype, device=made.device).copy_(made)


def objection(
    compare: Callable[..., Any], expected: Leaves, actual: Leaves, inputs: dict[str, Any]
) -> str:
    """What a project's own comparison has against `actual`. Empty if nothing."""
    parameters = inspect.signature(compare).parameters.values()
    wanted = sum(p.kind in (p.POSITIONAL_ONLY, p.POSITIONAL_OR_KEYWORD) for p in parameters)

    def ask(leaves: Leaves) -> Any:
        return compare(*[nest(expected), nest(leaves), inputs][: max(wanted, 2)])

    try:
        answer = ask(actual)
    except AssertionError as error:
        return str(error) or "an assertion failed"
    except Exception as error:  # noqa: BLE001 - a wrong index, say, may raise anything
        # If this raises too, the comparison is at fault and head is not.
        ask(expected)
        return f"it raised {type(error).__name__}: {error}"
    if isinstance(answer, str):
        return answer
    return "" if answer is None or answer else "it returned False"


def nest(leaves: Leaves) -> Any:
    """The structure that the names of `leaves` spell, with tuples for sequences."""
    root: dict[Any, Any] = {}
    for name, value in leaves:
        node, keys = ast.parse(name, mode="eval").body, []
        while isinstance(node, ast.Subscript):
            keys.append(ast.literal_eval(node.slice))
            node = node.value
        level, last = root, "output"
        for key in reversed(keys):
            level, last = level.setdefault(last, {}), key
        level[last] = value
    return _with_tuples(root.get("output"))


def _with_tuples(value: Any) -> Any:
    if not isinstance(value, dict):
        return value
    items = {key: _with_tuples(item) for key, item in value.items()}
    return tuple(items.values()) if list(items) == list(range(len(items))) else items
