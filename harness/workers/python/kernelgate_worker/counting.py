"""Counts torch's part of what a call does."""

from __future__ import annotations

import contextlib
import math
import re
import sys
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import torch
from torch.overrides import TorchFunctionMode

from . import effort
from .channel import Message

_PRODUCTS = re.compile(r"mm_?$|matmul|linear|conv|attention|einsum|tensordot|cdist|lstm|gru|linalg")


class Counter(effort.Counter, TorchFunctionMode):
    _file = __file__

    def run(self, call: Callable[[], Any]) -> Any:
        with _uncompiled(), self:
            return super().run(call)

    def __torch_function__(
        self, function: Any, _: Any, args: tuple[Any, ...] = (), kwargs: Message | None = None
    ) -> Any:
        result = function(*args, **(kwargs or {}))
        name = getattr(function, "__name__", "")
        given = list(_tensors_in([*args, *(kwargs or {}).values()]))
        made = list(_tensors_in([result]))
        self.counts["operations"] += bool(made) or name == "__setitem__"
        is_custom = type(function).__module__ == "torch._ops" and not str(function).startswith(
            "aten."
        )
        if made and not is_custom and _computes(name, given, made[0]):
            tensors = given + made
            self.counts["bytes"] += sum(each.numel() * each.element_size() for each in tensors)
            if _PRODUCTS.search(name):
                # m * k * n, from the sizes of [m, k], [k, n] and [m, n].
                largest = sorted(each.numel() for each in tensors)[-3:]
                self.counts["products"] += math.isqrt(math.prod(largest))
        return result


def _computes(name: str, given: list[torch.Tensor], result: torch.Tensor) -> bool:
    """False for what only makes room, or gives another view of an operand."""
    if name.endswith("_") and name not in ("__getitem__", "__get__"):
        return True
    owner = _owner_of(result)
    return "empty" not in name and all(_owner_of(each) is not owner for each in given)


def _owner_of(tensor: torch.Tensor) -> torch.Tensor:
    return tensor if tensor._base is None else tensor._base


def _tensors_in(values: Iterable[Any]) -> Iterator[torch.Tensor]:
    for value in values:
        items = value if isinstance(value, (list, tuple)) else (value,)
        yield from (each for each in items if isinstance(each, torch.Tensor))


def _uncompiled() -> Any:
    """A kernel that compiles itself would do so once more, with the counter inside."""
    if "torch._dynamo" in sys.modules and hasattr(torch.compiler, "set_stance"):
        return torch.compiler.set_stance("force_eager")
    return contextlib.nullcontext()
