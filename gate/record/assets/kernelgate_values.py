"""Describes a call's arguments and its result, and changes none of them."""

from __future__ import annotations

import dataclasses
import json
import os
import sys
from collections.abc import Iterator
from typing import Any

Facts = dict[str, Any]
_MOST_ITEMS = 256
_MOST_DEPTH = 6


class Describer:
    """The form of values, which is cheap to find. It keeps their tensors for a closer look."""

    def __init__(self) -> None:
        self._torch = sys.modules["torch"]
        self.tensors: list[Any] = []

    def describe(self, value: Any, depth: int = 0) -> Facts:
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
        if dataclasses.is_dataclass(kind):
            fields = {f.name: getattr(value, f.name) for f in dataclasses.fields(kind) if f.init}
            return self._branch("object", kind, list(fields.items()), depth)
        if isinstance(value, (list, tuple)):
            items = [("", item) for item in value[: _MOST_ITEMS + 1]]
            return self._branch(
                "object" if hasattr(kind, "_fields") else "list", kind, items, depth
            )
        if isinstance(value, dict) and all(type(key) is str for key in value):
            return self._branch("map", kind, list(value.items()), depth)
        return {"kind": "other", "text": kind.__name__}

    def _branch(self, form: str, kind: type, items: list[tuple[str, Any]], depth: int) -> Facts:
        if len(items) > _MOST_ITEMS or depth >= _MOST_DEPTH:
            return {"kind": "other", "text": f"{kind.__name__} too large to write down"}
        described = [{"key": key, **self.describe(item, depth + 1)} for key, item in items]
        return {"kind": form, "text": kind.__name__, "items": described}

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


def _leaves(value: Any, depth: int = 0) -> Iterator[Any]:
    torch = sys.modules["torch"]
    yield value
    if depth < 3 and not isinstance(value, (type, torch.nn.Module, torch.Tensor)):
        below = value if isinstance(value, (list, tuple, dict)) else getattr(value, "__dict__", ())
        for item in [*(below.values() if isinstance(below, dict) else below)][:_MOST_ITEMS]:
            yield from _leaves(item, depth + 1)


def leaves_of(result: Any) -> list[Any]:
    """Its tensors and real numbers."""
    kinds = (sys.modules["torch"].Tensor, float)
    return [leaf for leaf in _leaves(result) if isinstance(leaf, kinds)]


def texts_of(value: Any) -> list[str]:
    """Its text and paths."""
    found = [leaf for leaf in _leaves(value) if isinstance(leaf, (str, bytes, os.PathLike))]
    return [os.fsdecode(leaf).encode(errors="replace").decode() for leaf in found]
