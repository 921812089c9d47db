"""A kernel's nested result as a flat list of leaves, and back."""

from __future__ import annotations

import dataclasses
import functools
import numbers
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from . import arrays, trees, values
from .framework import HAS_TORCH, framework
from .parameters import parameters_of

if HAS_TORCH:
    import torch

Path = tuple[Any, ...]
# Each is its role, the keys that lead to it, and its value.
Leaves = list[tuple[str, Path, Any]]
Placed = list[tuple[list[Any], Any]]
Tensor = framework.Array
_PLAIN_RESULTS = (type(None), numbers.Number, str)


class UncomparableOutputError(Exception):
    pass


def select(result: Any, keys: list[str]) -> dict[Any, Any]:
    """The outputs that `outputs:` names, by index, key or attribute, with dots between steps."""
    chosen: dict[Any, Any] = {}
    for key in keys:
        whole = isinstance(result, Mapping) and key in result
        chosen[_as_index(key)] = (
            result[key] if whole else functools.reduce(_step, key.split("."), result)
        )
    return chosen


def _as_index(key: str) -> int | str:
    return int(key) if key.lstrip("-").isdigit() else key


def _step(value: Any, key: str) -> Any:
    index = _as_index(key)
    if isinstance(index, int):
        return ((value,) if isinstance(value, Tensor) else value)[index]
    return value[key] if isinstance(value, Mapping) else getattr(value, key)


def flatten(value: Any, role: str, path: Path, leaves: Leaves) -> None:
    """Runs inside the timer, so that a lazy tensor or container pays for what it put off."""
    if type(value) in trees.PLAIN_TENSORS:
        leaves.append((role, path, value))
        return
    if type(value) is tuple and all(type(item) is Tensor for item in value):
        # The walk would add microseconds to the time of many a kernel.
        leaves += [(role, (*path, index), item) for index, item in enumerate(value)]
        return
    # How deep the outermost object lies. An object also holds its settings, which are no result.
    settings_below: int | None = None
    for steps, leaf in values.walk(value, _parts):
        if settings_below is not None and len(steps) <= settings_below:
            settings_below = None
        place = (*path, *steps)
        if type(leaf) is values.Branch:
            if settings_below is None and _has_settings(leaf.value):
                settings_below = len(steps)
        elif type(leaf) in trees.PLAIN_TENSORS or isinstance(leaf, _PLAIN_RESULTS):
            leaves.append((role, place, leaf))
        elif HAS_TORCH and isinstance(leaf, Tensor):
            leaves.append((role, place, Subclassed(_plain(leaf))))
        elif _is_other_array(values.unwrapped(leaf)):
            leaves.append((role, place, _finished(values.unwrapped(leaf))))
        elif settings_below is None and type(leaf) is not values.Loop:
            raise UncomparableOutputError(
                f"output{''.join(f'[{key!r}]' for key in place)} is a "
                f"{type(values.unwrapped(leaf)).__name__}, which cannot be compared; "
                "name the tensors that count with `outputs:`"
            )


def _is_other_array(value: Any) -> bool:
    return values.is_array(value) or arrays.is_sparse(value) or arrays.is_foreign(value)


def _finished(array: Any) -> Any:
    """With no copy. Reading one of JAX's waits for its values."""
    if arrays.is_numpy(array) or arrays.is_sparse(array):
        return array
    import numpy  # noqa: PLC0415 - torch can do without it

    return numpy.asarray(array)


def spread(leaves: Leaves) -> Leaves:
    """After the timer: an array with a mask, fields or objects becomes several leaves."""
    found: Leaves = []
    for role, path, value in leaves:
        if arrays.is_numpy(value) and (pieces := arrays.pieces(value)) is not None:
            below: Leaves = []
            flatten(pieces, role, path, below)
            found += spread(below)
        else:
            found.append((role, path, value))
    return found


def _has_settings(branch: Any) -> bool:
    containers = (*values.SEQUENCES, Mapping, Iterator)
    return not (isinstance(branch, containers) or dataclasses.is_dataclass(branch))


def _parts(value: Any) -> values.Parts:
    if _is_other_array(value):
        return None
    if isinstance(value, (*values.SEQUENCES, Iterator)):
        return enumerate(value)
    parts = None if isinstance(value, framework.Module) else values.children(value)
    if parts is None or (_has_settings(value) and not trees.tensors_in(value)):
        return None
    return sorted(parts, key=lambda part: repr(part[0]))


@dataclasses.dataclass
class Subclassed:
    """The values of a tensor whose class was not torch's own."""

    tensor: torch.Tensor


def _plain(tensor: torch.Tensor) -> torch.Tensor:
    made = tensor.clone()
    with torch._C.DisableTorchFunction():
        return torch.empty(made.shape, dtype=made.dtype, device=made.device).copy_(made)


def objection(
    compare: Callable[..., Any], expected: Placed, actual: Placed, inputs: dict[str, Any]
) -> str:
    """What a project's own comparison has against `actual`. Empty if nothing."""
    parameters = parameters_of(compare).values()
    wanted = sum(p.kind in (p.POSITIONAL_ONLY, p.POSITIONAL_OR_KEYWORD) for p in parameters)

    def ask(leaves: Placed) -> Any:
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


class Fields(dict[Any, Any]):
    """A dict, a dataclass or an object: its parts can be read as keys and as attributes."""

    def __getattr__(self, name: str) -> Any:
        if name not in self:
            raise AttributeError(name)
        return self[name]


def nest(leaves: Placed) -> Any:
    """The structure that the paths of `leaves` spell, with tuples for sequences."""
    root: dict[Any, Any] = {}
    for path, value in leaves:
        level, last = root, "output"
        for key in path:
            level, last = level.setdefault(last, {}), key
        level[last] = value
    return _with_tuples(root.get("output"))


def _with_tuples(value: Any) -> Any:
    if not isinstance(value, dict):
        return value
    items = Fields({key: _with_tuples(item) for key, item in dict.items(value)})
    return tuple(dict.values(items)) if list(items) == list(range(len(items))) else items
