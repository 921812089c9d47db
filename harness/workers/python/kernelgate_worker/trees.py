"""The tensors in nested values: found, replaced, and sent apart from the rest."""

from __future__ import annotations

import copy
import io
import pickle
from collections.abc import Iterator, Mapping
from typing import Any

from . import values
from .channel import Message
from .framework import HAS_TORCH, framework

if HAS_TORCH:
    import torch

PLAIN_TENSORS = framework.PLAIN


def is_plain_tensor(value: Any) -> bool:
    return type(value) in PLAIN_TENSORS and framework.is_strided(value)


def walk(value: Any, name: str, seen: set[int]) -> Iterator[tuple[str, Any]]:
    """The value and all below it. A branch or a tensor whose id is in `seen` is passed over."""
    for path, node in values.walk(value, seen=seen):
        yield name + values.spelled(path), values.unwrapped(node)


def tensors_in(value: Any) -> list[Any]:
    """In the order of with_tensors(), and once for each place that holds it."""
    if isinstance(value, framework.Array):
        return [value]
    if values.is_plain(value):
        return []
    return [leaf for _, leaf in values.leaves(value) if isinstance(leaf, framework.Array)]


def with_tensors(value: Any, tensors: Iterator[Any]) -> Any:
    """A copy of the tree, with these in the places of its tensors."""
    if isinstance(value, framework.Array):
        return next(tensors)
    if not tensors_in(value):
        return value
    if isinstance(value, values.SEQUENCES):
        items = [with_tensors(item, tensors) for item in value]
        return getattr(value, "_make", type(value))(items)
    made = copy.copy(value)
    if isinstance(value, Mapping):
        made.update({key: with_tensors(item, tensors) for key, item in value.items()})
    else:
        for name, item in values.attributes(value).items():
            object.__setattr__(made, name, with_tensors(item, tensors))
    return made


def split(value: Any, name: str) -> tuple[str, dict[str, Any]]:
    """A pickle of all but the value's tensors, and those by name."""
    names = {id(item): path for path, item in walk(value, name, set())}
    tensors: dict[str, Any] = {}

    def place_of(item: Any) -> tuple[str, bool, str | None] | None:
        if not is_plain_tensor(item) or getattr(item, "is_quantized", False):
            return None
        path = names.setdefault(id(item), f"{name}[#{len(tensors)}]")
        tensors[path] = item
        gradient = f"{path}.grad" if framework.gradient_of(item) is not None else None
        if gradient:
            tensors[gradient] = item.grad
        return path, type(item) is not framework.Array, gradient

    class Splitter(pickle.Pickler):
        persistent_id = staticmethod(place_of)

    skeleton = io.BytesIO()
    Splitter(skeleton).dump(value)
    return skeleton.getvalue().hex(), tensors


def build(node: Message, leaves: dict[str, Any]) -> Any:
    """The value that a node of the gate's describes. A leaf that was a Parameter becomes one."""
    if node["kind"] == "leaf":
        return leaves[node["leaf"]]
    if node["kind"] == "list":
        return [build(child, leaves) for child in node["children"]]
    if node["kind"] == "map":
        return {child["key"]: build(child, leaves) for child in node["children"]}

    def tensor_at(place: tuple[str, bool, str | None]) -> Any:
        path, is_parameter, gradient = place
        if is_parameter and not isinstance(leaves[path], torch.nn.Parameter):
            leaves[path] = torch.nn.Parameter(leaves[path], leaves[path].requires_grad)
        if gradient:
            leaves[path].grad = leaves[gradient]
        return leaves[path]

    class Joiner(pickle.Unpickler):
        persistent_load = staticmethod(tensor_at)

    return Joiner(io.BytesIO(bytes.fromhex(node["skeleton"]))).load()


def by_parameter(tree: list[Message] | None, leaves: dict[str, Any]) -> dict[str, Any]:
    """The arguments of a call. With no tree, each leaf is one."""
    return leaves if tree is None else {node["key"]: build(node, leaves) for node in tree}
