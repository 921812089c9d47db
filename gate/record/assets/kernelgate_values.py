"""Describes the form of a call's arguments, and changes none of them."""

from __future__ import annotations

import dataclasses
import enum
import json
import sys
from typing import TYPE_CHECKING, Any

import kernelgate_arrays as arrays
from kernelgate_copies import Copy
from kernelgate_looks import MOST_ITEMS, is_module, literal_of, may_look
from kernelgate_project import Facts, Project, has_torch, torch_class

if TYPE_CHECKING:
    from kernelgate_worker import values as walker
else:
    import kernelgate_walker as walker

_MOST_DEPTH = 6


def _writable_parts(value: Any) -> walker.Parts:
    """Those of the branches that a config can hold."""
    if dataclasses.is_dataclass(type(value)) and not is_module(value):
        return [(f.name, getattr(value, f.name)) for f in dataclasses.fields(value) if f.init]
    if isinstance(value, tuple) and hasattr(value, "_fields"):
        return list(zip(value._fields, value))
    is_map = isinstance(value, dict) and all(type(key) is str for key in value)
    return walker.children(value) if is_map or isinstance(value, (list, tuple)) else None


class Describer:
    """The form of values, which is cheap to find. It keeps their tensors for a closer look."""

    def __init__(
        self, project: Project, constructs: bool = False, takes_arrays: bool = True
    ) -> None:
        self._takes_arrays = takes_arrays
        self._project = project
        self._constructs = constructs
        self.tensors: list[Any] = []
        # Of the constructors of the objects among them.
        self.lines: set[int] = set()
        self.defaults: list[Facts] = []

    def describe(self, value: Any) -> Facts:
        # The last one met at each depth.
        chain: list[Facts] = []
        for path, node in walker.walk(value, _writable_parts):
            facts = self._branch(node.value) if type(node) is walker.Branch else self._leaf(node)
            chain[len(path) :] = [facts]
            if path:
                items = chain[-2]["items"]
                if len(items) == MOST_ITEMS or len(path) > _MOST_DEPTH:
                    text = f"{chain[-2]['text']} too large to write down"
                    return self.copy_of(value) or {"kind": "other", "text": text}
                facts["key"] = path[-1] if isinstance(path[-1], str) else ""
                items.append(facts)
        return chain[0]

    def _branch(self, value: Any) -> Facts:
        kind = type(value)
        if dataclasses.is_dataclass(kind) or hasattr(kind, "_fields"):
            symbol = self._project.symbol_of(kind)
            return {"kind": "object", "text": kind.__name__, "symbol": symbol, "items": []}
        text = "tuple" if isinstance(value, tuple) else kind.__name__
        return {"kind": "map" if isinstance(value, dict) else "list", "text": text, "items": []}

    def _leaf(self, node: Any) -> Facts:
        value = walker.unwrapped(node)
        if isinstance(value, torch_class("Tensor")):
            return self._tensor(value)
        if arrays.is_array(value) and self._takes_arrays:
            return self._array(value)
        if isinstance(value, arrays.numpy_class("dtype")) and value.isbuiltin == 1:
            return {
                "kind": "literal",
                "text": json.dumps({"$new": "numpy:dtype", "$args": [value.name]}),
            }
        if isinstance(value, arrays.numpy_class("generic")) and value.dtype.kind in "biuf":
            value = value.item()
        kind = type(value)
        if value is None or kind is bool or (kind is int and abs(value) < 2**63):
            return {"kind": kind.__name__, "text": repr(value)}
        if isinstance(value, enum.Enum) and (symbol := self._project.symbol_of(kind)):
            return {"kind": "named", "text": value.name, "symbol": f"{symbol}.{value.name}"}
        if isinstance(value, float):
            return {"kind": "float", "text": repr(float(value))}
        if kind in (str, torch_class("device")):
            return {"kind": "str", "text": str(value).encode(errors="replace").decode()}
        if kind in (torch_class("dtype"), torch_class("memory_format")):
            module, _, name = str(value).partition(".")
            return {"kind": "named", "text": name, "symbol": f"{module}:{name}"}
        # What is given to a call has often been filled in since it was made.
        ways = (self._object, self.copy_of)
        is_data = not (self._constructs or callable(value))
        made = (way(value) for way in (reversed(ways) if is_data else ways))
        return next(filter(None, made), {"kind": "other", "text": kind.__name__})

    def copy_of(self, value: Any, is_rigid: bool = False) -> Facts | None:
        """Only for a kernel that is never saved."""
        if not self._project.settings["for_a_change"]:
            return None
        try:
            copy = Copy(value, self._project, self._is_drawn)
        except Exception:  # noqa: BLE001 - a class may refuse in any way
            return None
        self.defaults += [{"key": "an object", "kind": "str", "text": e} for e in {*copy.texts}]
        items = [{"key": name, **self._leaf(each)} for name, each in copy.tensors.items()]
        text = {"key": "text", "passed": "POSITIONAL_ONLY", "text": json.dumps(copy.text)}
        lengths = {length for each in copy.tensors.values() for length in each.shape if length > 1}
        return {
            "kind": "object",
            "text": type(value).__name__,
            "symbol": "kernelgate_objects:unpickled",
            "items": [text | {"kind": "literal"}, *items],
            "is_rigid": is_rigid or not lengths.isdisjoint(copy.integers),
        }

    def _is_drawn(self, value: Any) -> bool:
        if type(value) in (torch_class("Tensor"), torch_class("nn.Parameter")):
            return value.layout is sys.modules["torch"].strided and not value.is_nested
        return self._takes_arrays and not has_torch() and arrays.is_array(value)

    def _object(self, value: Any) -> Facts | None:
        made = self._project.constructions.get(id(value))
        if made is None:
            symbol = self._project.symbol_of(value) if callable(value) else ""
            return {"kind": "named", "text": value.__name__, "symbol": symbol} if symbol else None
        # Only a kernel's own object gets base's weights.
        has_weights = is_module(value) and next(value.parameters(), None) is not None
        symbol = self._project.symbol_of(type(value))
        if not symbol or (has_weights and not self._constructs):
            return None
        self.lines |= made.lines
        self.defaults += made.defaults
        name = type(value).__name__
        return {"kind": "object", "text": name, "symbol": symbol, "items": made.arguments}

    def _array(self, array: Any) -> Facts:
        if not self._constructs:
            self.tensors.append(array)
            return {"kind": "tensor", "index": len(self.tensors) - 1, **arrays.form_of(array)}
        is_float = array.dtype.kind == "f"
        is_small = array.dtype.kind != "c" and array.size <= self._most_written(is_float)
        if not (is_small or is_float):
            return {"kind": "other", "text": "ndarray"}
        made = arrays.literal(array) if is_small else arrays.drawn_like(array)
        return {"kind": "literal", "text": json.dumps(made)}

    def _most_written(self, is_float: bool) -> int:
        settings = self._project.settings
        return int(settings["most_exact"] if is_float else min(settings["most_stored"], MOST_ITEMS))

    def _tensor(self, tensor: Any) -> Facts:
        torch = sys.modules["torch"]
        if not self._is_drawn(tensor):
            is_plain = type(tensor) in (torch.Tensor, torch.nn.Parameter)
            text = "sparse or nested tensor" if is_plain else type(tensor).__name__
            return self.copy_of(tensor, is_rigid=True) or {"kind": "other", "text": text}
        if self._constructs or (self._project.settings["for_a_change"] and not tensor.numel()):
            return self._setting(tensor)
        self.tensors.append(tensor)
        return {
            "kind": "tensor",
            "index": len(self.tensors) - 1,
            "dtype": str(tensor.dtype).removeprefix("torch."),
            "device": tensor.device.type,
            "shape": tuple(tensor.shape),
            "strides": tensor.stride(),
        }

    def _setting(self, tensor: Any) -> Facts:
        """A constructor's tensor is written out where it may be, and floats are otherwise drawn."""
        is_float = tensor.is_floating_point()
        if not tensor.is_cpu or tensor.is_complex() or tensor.is_quantized or not may_look():
            return {"kind": "other", "text": "Tensor"}
        if tensor.numel() <= self._most_written(is_float):
            made = literal_of(tensor)
        elif is_float:
            draw = "torch:randn" if (tensor < 0).any() else "torch:rand"
            dtype = {"$get": str(tensor.dtype).replace(".", ":")}
            made = {"$new": draw, "$args": [tuple(tensor.shape)], "dtype": dtype}
        else:
            return {"kind": "other", "text": "Tensor"}
        if isinstance(tensor, torch_class("nn.Parameter")):
            made = {"$new": "torch.nn:Parameter", "data": made}
        return {"kind": "literal", "text": json.dumps(made)}
