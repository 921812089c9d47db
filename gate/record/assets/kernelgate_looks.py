"""Looks at what tensors and objects hold, and changes none of them."""

from __future__ import annotations

import json
import os
import sys
from collections.abc import Mapping
from itertools import islice
from typing import TYPE_CHECKING, Any

import kernelgate_arrays as arrays
from kernelgate_project import Facts, has_torch, torch_class

if TYPE_CHECKING:
    from kernelgate_worker import values as walker
else:
    import kernelgate_walker as walker

MOST_ITEMS = 256
_MOST_SEARCHED = 4096
# So many rising steps hardly come by chance.
_FEWEST_RISES = 5


def elements_in(tensor: Any) -> int:
    return int(tensor.size if arrays.is_array(tensor) else tensor.numel())


def requires_grad(tensor: Any) -> bool:
    return bool(getattr(tensor, "requires_grad", False))


def is_module(value: Any) -> bool:
    return isinstance(value, torch_class("nn.Module"))


def literal_of(tensor: Any) -> Facts:
    if arrays.is_array(tensor):
        return arrays.literal(tensor)
    made = {"$tensor": tensor.tolist(), "dtype": str(tensor.dtype).removeprefix("torch.")}
    return made if tensor.numel() else made | {"shape": tuple(tensor.shape)}


def _rises_on_purpose(tensor: Any, is_first: bool) -> bool:
    """Along its last axis, as times, knots and the edges of bins do."""
    if tensor.ndim == 0 or elements_in(tensor) == 0 or tensor.shape[-1] < 3:
        return False
    values = tensor if arrays.is_array(tensor) else tensor.detach().float()
    steps = values[..., 1:] - values[..., :-1]
    if (steps > 0).sum() < _FEWEST_RISES or not (steps >= 0).all():
        return False
    # A test's `arange` is any data at all, unless it is a grid that goes with the data.
    is_even = steps.max() <= 1.01 * steps.min()
    return not (is_even and (is_first or tensor.ndim > 1))


class Contents:
    """What one tensor has held, over all the calls of one form."""

    def __init__(self, tensor: Any, settings: Facts, is_first: bool) -> None:
        is_array, count = arrays.is_array(tensor), elements_in(tensor)
        if is_array:
            is_plain, is_whole = tensor.dtype.kind != "c", tensor.dtype.kind not in "fc"
        else:
            is_plain = not (tensor.is_complex() or tensor.is_quantized or tensor.is_meta)
            is_whole = is_plain and not tensor.is_floating_point()
        keeps = is_whole and count <= settings["most_stored"]
        self._data = json.dumps(tensor.tolist()) if keeps else ""
        is_small = is_plain and (is_array or tensor.is_cpu) and count <= settings["most_exact"]
        is_needed = not (is_whole and count)
        self._exact = json.dumps(literal_of(tensor)) if is_small and is_needed else ""
        self._ends: list[float] = []
        self._specials: set[str] = set()
        self._has_ties = False
        self._is_sorted = is_plain and not is_whole and _rises_on_purpose(tensor, is_first)
        self.requires_grad = requires_grad(tensor)
        self.written = False
        if is_array:
            self._ends, self._specials, self._has_ties = arrays.measure(tensor, MOST_ITEMS)
        elif not tensor.is_meta and not tensor.is_quantized:
            self._measure(tensor.detach())

    def _measure(self, values: Any) -> None:
        torch = sys.modules["torch"]
        values = torch.view_as_real(values.resolve_conj()) if values.is_complex() else values
        if values.is_floating_point():
            masked = torch.finfo(values.dtype).min
            values = values.float() if values.element_size() < 4 else values
            special = ~values.isfinite() | (values == masked)
            if special.any():
                self._specials |= set(map(repr, values[special].unique()[:4].tolist()))
                values = values[~special]
            some = values.flatten()[:MOST_ITEMS]
            self._has_ties = 0 not in values.stride() and 1 < len(some.unique()) <= len(some) / 2
        if values.numel():
            self._ends = [float(values.min()), float(values.max())]

    def include(self, other: Contents) -> None:
        ends = self._ends + other._ends
        self._ends = [min(ends), max(ends)] if ends else []
        self._specials |= other._specials
        self._has_ties |= other._has_ties
        self._is_sorted &= other._is_sorted
        self.written |= other.written

    def facts(self) -> Facts:
        return {
            "data": self._data,
            "exact": self._exact,
            "ends": self._ends,
            "specials": sorted(self._specials),
            "is_sorted": self._is_sorted,
            "has_ties": self._has_ties,
            "requires_grad": self.requires_grad,
            "written": self.written,
        }


def may_look() -> bool:
    """A look would spoil a trace or the capture of a CUDA graph, and cannot be had under vmap."""
    if not has_torch():
        return True
    torch = sys.modules["torch"]
    is_capturing = torch.cuda.is_initialized() and torch.cuda.is_current_stream_capturing()
    is_transformed = torch._C._functorch.peek_interpreter_stack() is not None
    return not (is_capturing or is_transformed or torch.jit.is_tracing())


def wait_for(tensors: list[Any]) -> bool:
    """Or the clock would tell only how long their work took to launch."""
    has_any = any(getattr(each, "is_cuda", False) for each in tensors)
    if has_any:
        sys.modules["torch"].cuda.synchronize()
    return has_any


def _tensor_classes() -> Any:
    return torch_class("Tensor"), arrays.numpy_class("ndarray")


def usages_of(tensors: list[Any]) -> set[str]:
    """By their names in a config's `seen`."""
    if not has_torch() or any(map(arrays.is_array, tensors)):
        return arrays.usages_of(tensors)
    torch = sys.modules["torch"]
    places = [each.data_ptr() for each in tensors if each.numel()]
    seen = {
        "autocast": torch._C._is_any_autocast_enabled(),
        "inference_mode": torch.is_inference_mode_enabled(),
        "requires_grad": any(each.requires_grad for each in tensors),
        "expanded_inputs": any(
            stride == 0 and size > 1 for e in tensors for size, stride in zip(e.shape, e.stride())
        ),
        "aliased_inputs": len(set(places)) < len(places),
    }
    return {name for name, is_seen in seen.items() if is_seen}


def _state_parts(value: Any) -> walker.Parts:
    if not is_module(value):
        return _nearby_parts(value)
    return [(k, v) for k, v in vars(value).items() if k != "_parameters" and "hook" not in k]


def state_of(instance: Any) -> list[Any]:
    """Differs once a call has left something behind in it."""
    tensor = torch_class("Tensor")
    return [
        (id(node), fingerprint(node) if node.is_inference() else node._version)
        if isinstance(node, tensor)
        else (id(node), arrays.fingerprint(node))
        if arrays.is_array(node)
        else walker.is_plain(node) and repr(node)
        for _, node in islice(walker.walk(instance, _state_parts), _MOST_SEARCHED)
    ]


def fingerprint(tensor: Any) -> str:
    """Changes with a write, even by native code that does not tell autograd."""
    if arrays.is_array(tensor):
        return arrays.fingerprint(tensor)
    if tensor.is_meta or tensor.is_quantized:
        return ""
    values = tensor.detach()
    total = (values.float() if values.element_size() == 1 else values).sum().item()
    return repr((total, 0 if tensor.is_inference() else tensor._version))


def _nearby_parts(value: Any) -> walker.Parts:
    if is_module(value):
        return None
    # Any mapping but a dict may do work when it is read.
    is_lazy = isinstance(value, Mapping) and not isinstance(value, dict)
    parts = walker.children(walker.attributes(value) if is_lazy else value)
    return None if parts is None else islice(parts, MOST_ITEMS)


def _search(value: Any, kinds: Any) -> list[Any]:
    nodes = islice(walker.walk(value, _nearby_parts), _MOST_SEARCHED)
    return [each for _, node in nodes if isinstance(each := walker.unwrapped(node), kinds)]


def leaves_of(result: Any, with_integers: bool) -> list[Any]:
    """Its tensors and numbers."""
    return _search(
        result,
        (_tensor_classes(), arrays.numpy_class("generic"), float, int if with_integers else float),
    )


def texts_of(value: Any) -> list[str]:
    """Its text and paths."""
    found = _search(value, (str, bytes, os.PathLike))
    return [os.fsdecode(leaf).encode(errors="replace").decode() for leaf in found]
