"""Describes a call's arguments and its result, and changes none of them."""

from __future__ import annotations

import dataclasses
import json
import os
import sys
from collections.abc import Mapping
from itertools import islice
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from kernelgate_worker import values as walker
else:
    import kernelgate_walker as walker

Facts = dict[str, Any]
_MOST_ITEMS = 256
_MOST_DEPTH = 6
_MOST_SEARCHED = 4096


def _writable_parts(value: Any) -> walker.Parts:
    """Those of the branches that a config can hold."""
    if dataclasses.is_dataclass(type(value)):
        return [(f.name, getattr(value, f.name)) for f in dataclasses.fields(value) if f.init]
    is_map = isinstance(value, dict) and all(type(key) is str for key in value)
    return walker.children(value) if is_map or isinstance(value, (list, tuple)) else None


class Describer:
    """The form of values, which is cheap to find. It keeps their tensors for a closer look."""

    def __init__(self) -> None:
        self._torch = sys.modules["torch"]
        self.tensors: list[Any] = []

    def describe(self, value: Any) -> Facts:
        # The last one met at each depth.
        chain: list[Facts] = []
        for path, node in walker.walk(value, _writable_parts):
            facts = self._branch(node.value) if type(node) is walker.Branch else self._leaf(node)
            chain[len(path) :] = [facts]
            if path:
                items = chain[-2]["items"]
                if len(items) == _MOST_ITEMS or len(path) > _MOST_DEPTH:
                    return {"kind": "other", "text": f"{chain[-2]['text']} too large to write down"}
                facts["key"] = path[-1] if isinstance(path[-1], str) else ""
                items.append(facts)
        return chain[0]

    @staticmethod
    def _branch(value: Any) -> Facts:
        kind = type(value)
        is_object = dataclasses.is_dataclass(kind) or hasattr(kind, "_fields")
        form = "object" if is_object else "map" if isinstance(value, dict) else "list"
        return {"kind": form, "text": kind.__name__, "items": []}

    def _leaf(self, node: Any) -> Facts:
        value = walker.unwrapped(node)
        torch, kind = self._torch, type(value)
        if isinstance(value, torch.Tensor):
            return self._tensor(value)
        if value is None or kind is bool or (kind is int and abs(value) < 2**63):
            return {"kind": kind.__name__, "text": repr(value)}
        if isinstance(value, float):
            return {"kind": "float", "text": repr(float(value))}
        if kind in (str, torch.device):
            return {"kind": "str", "text": str(value).encode(errors="replace").decode()}
        if kind is torch.dtype:
            return {"kind": "dtype", "text": str(value)}
        return {"kind": "other", "text": kind.__name__}

    def _tensor(self, tensor: Any) -> Facts:
        torch = self._torch
        if type(tensor) not in (torch.Tensor, torch.nn.Parameter):
            return {"kind": "other", "text": type(tensor).__name__}
        if tensor.layout is not torch.strided or tensor.is_nested:
            return {"kind": "other", "text": "sparse or nested tensor"}
        self.tensors.append(tensor)
        return {
            "kind": "tensor",
            "index": len(self.tensors) - 1,
            "dtype": str(tensor.dtype).removeprefix("torch."),
            "device": tensor.device.type,
            "shape": tuple(tensor.shape),
            "strides": tensor.stride(),
        }


class Contents:
    """What one tensor has held, over all the calls of one form."""

    def __init__(self, tensor: Any, most_stored: int) -> None:
        is_whole = not (tensor.is_floating_point() or tensor.is_complex() or tensor.is_quantized)
        keeps = is_whole and tensor.numel() <= most_stored and not tensor.is_meta
        self._data = json.dumps(tensor.tolist()) if keeps else ""
        self._ends: list[float] = []
        self._specials: set[str] = set()
        self.requires_grad = False
        self.written = False

    def measure(self, tensor: Any) -> None:
        torch = sys.modules["torch"]
        if tensor.is_meta or tensor.is_quantized:
            return
        values = tensor.detach()
        values = torch.view_as_real(values.resolve_conj()) if values.is_complex() else values
        if values.is_floating_point():
            masked = torch.finfo(values.dtype).min
            values = values.float() if values.element_size() < 4 else values
            special = ~values.isfinite() | (values == masked)
            if special.any():
                self._specials |= set(map(repr, values[special].unique()[:4].tolist()))
                values = values[~special]
        if values.numel():
            ends = [*self._ends, float(values.min()), float(values.max())]
            self._ends = [min(ends), max(ends)]

    def facts(self) -> Facts:
        return {
            "data": self._data,
            "ends": self._ends,
            "specials": sorted(self._specials),
            "requires_grad": self.requires_grad,
            "written": self.written,
        }


def fingerprint(tensor: Any) -> str:
    """Changes with a write, even by native code that does not tell autograd."""
    if tensor.is_meta or tensor.is_quantized:
        return ""
    values = tensor.detach()
    total = (values.float() if values.element_size() == 1 else values).sum().item()
    return repr((total, 0 if tensor.is_inference() else tensor._version))


def _nearby_parts(value: Any) -> walker.Parts:
    if isinstance(value, sys.modules["torch"].nn.Module):
        return None
    # Any mapping but a dict may do work when it is read.
    is_lazy = isinstance(value, Mapping) and not isinstance(value, dict)
    parts = walker.children(walker.attributes(value) if is_lazy else value)
    return None if parts is None else islice(parts, _MOST_ITEMS)


def _search(value: Any, kinds: Any) -> list[Any]:
    nodes = islice(walker.walk(value, _nearby_parts), _MOST_SEARCHED)
    return [each for _, node in nodes if isinstance(each := walker.unwrapped(node), kinds)]


def leaves_of(result: Any) -> list[Any]:
    """Its tensors and real numbers."""
    return _search(result, (sys.modules["torch"].Tensor, float))


def texts_of(value: Any) -> list[str]:
    """Its text and paths."""
    found = _search(value, (str, bytes, os.PathLike))
    return [os.fsdecode(leaf).encode(errors="replace").decode() for leaf in found]
