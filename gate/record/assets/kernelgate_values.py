"""Describes a call's arguments and its result, and changes none of them."""

from __future__ import annotations

import dataclasses
import enum
import functools
import json
import os
import sys
from collections.abc import Mapping
from itertools import islice
from typing import TYPE_CHECKING, Any

import kernelgate_arrays as arrays
from kernelgate_hooks import real_path

if TYPE_CHECKING:
    from kernelgate_worker import values as walker
else:
    import kernelgate_walker as walker

Facts = dict[str, Any]
_MOST_ITEMS = 256
_MOST_DEPTH = 6
_MOST_SEARCHED = 4096


def has_torch() -> bool:
    return "torch.nn.modules" in sys.modules


def torch_class(name: str) -> Any:
    """For isinstance(), which finds nothing to be one where torch is not in use."""
    return functools.reduce(getattr, name.split("."), sys.modules["torch"]) if has_torch() else ()


def elements_in(tensor: Any) -> int:
    return int(tensor.size if arrays.is_array(tensor) else tensor.numel())


def requires_grad(tensor: Any) -> bool:
    return bool(getattr(tensor, "requires_grad", False))


class Construction:
    """How an object came to be as it is."""

    def __init__(self, arguments: list[Facts], defaults: list[Facts], lines: set[int]) -> None:
        self.arguments = arguments
        # The text in the defaults that its constructor took.
        self.defaults = defaults
        self.lines = lines
        # The first calls that changed it.
        self.earlier: list[Facts] = []
        self.looks = 0

    def copy(self) -> Construction:
        made = Construction(self.arguments, self.defaults, set(self.lines))
        made.earlier = list(self.earlier)
        return made


class Project:
    def __init__(self, settings: Facts) -> None:
        self.settings = settings
        self._files = set(settings["files"])
        # By the object's id.
        self.constructions: dict[int, Construction] = {}

    def holds(self, file: str | None) -> bool:
        return file is not None and real_path(file) in self._files

    def imported(self) -> bool:
        scopes = [getattr(each, "__dict__", {}) for each in list(sys.modules.values())]
        return any(self.holds(file) for s in scopes if type(file := s.get("__file__")) is str)

    def symbol_of(self, value: Any) -> str:
        """How a config can name a class or a function. Empty for one that a test defines."""
        module, name = getattr(value, "__module__", None), getattr(value, "__name__", None)
        scope = getattr(sys.modules.get(str(module)), "__dict__", {})
        is_known = str(module).partition(".")[0] in ("torch", "numpy", "math", "_operator")
        is_known |= module != "__main__" and self.holds(scope.get("__file__"))
        if type(name) is not str or scope.get(name) is not value or not is_known:
            return ""
        return f"{exporter_of(str(module), name)}:{name}"


def exporter_of(module: str, name: str) -> str:
    """The outermost package that offers it, where callers will still find it once it has moved."""
    value, parts = vars(sys.modules[module]).get(name), module.split(".")
    for package in (".".join(parts[:count]) for count in range(1, len(parts))):
        if getattr(sys.modules.get(package), "__dict__", {}).get(name, parts) is value:
            return package
    return module


def _writable_parts(value: Any) -> walker.Parts:
    """Those of the branches that a config can hold."""
    if dataclasses.is_dataclass(type(value)) and not _is_module(value):
        return [(f.name, getattr(value, f.name)) for f in dataclasses.fields(value) if f.init]
    if isinstance(value, tuple) and hasattr(value, "_fields"):
        return list(zip(value._fields, value))
    is_map = isinstance(value, dict) and all(type(key) is str for key in value)
    return walker.children(value) if is_map or isinstance(value, (list, tuple)) else None


def _is_module(value: Any) -> bool:
    return isinstance(value, torch_class("nn.Module"))


def _literal(tensor: Any) -> Facts:
    if arrays.is_array(tensor):
        return arrays.literal(tensor)
    made = {"$tensor": tensor.tolist(), "dtype": str(tensor.dtype).removeprefix("torch.")}
    return made if tensor.numel() else made | {"shape": tuple(tensor.shape)}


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
                if len(items) == _MOST_ITEMS or len(path) > _MOST_DEPTH:
                    return {"kind": "other", "text": f"{chain[-2]['text']} too large to write down"}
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
        return self._object(value) or {"kind": "other", "text": kind.__name__}

    def _object(self, value: Any) -> Facts | None:
        made = self._project.constructions.get(id(value))
        if made is None:
            symbol = self._project.symbol_of(value) if callable(value) else ""
            return {"kind": "named", "text": value.__name__, "symbol": symbol} if symbol else None
        # Only a kernel's own object gets base's weights.
        has_weights = _is_module(value) and next(value.parameters(), None) is not None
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
        return int(
            settings["most_exact"] if is_float else min(settings["most_stored"], _MOST_ITEMS)
        )

    def _tensor(self, tensor: Any) -> Facts:
        torch = sys.modules["torch"]
        if type(tensor) not in (torch.Tensor, torch.nn.Parameter):
            return {"kind": "other", "text": type(tensor).__name__}
        if tensor.layout is not torch.strided or tensor.is_nested:
            return {"kind": "other", "text": "sparse or nested tensor"}
        if self._constructs:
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
            made = _literal(tensor)
        elif is_float:
            draw = "torch:randn" if (tensor < 0).any() else "torch:rand"
            dtype = {"$get": str(tensor.dtype).replace(".", ":")}
            made = {"$new": draw, "$args": [tuple(tensor.shape)], "dtype": dtype}
        else:
            return {"kind": "other", "text": "Tensor"}
        if isinstance(tensor, torch_class("nn.Parameter")):
            made = {"$new": "torch.nn:Parameter", "data": made}
        return {"kind": "literal", "text": json.dumps(made)}


class Contents:
    """What one tensor has held, over all the calls of one form."""

    def __init__(self, tensor: Any, settings: Facts) -> None:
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
        self._exact = json.dumps(_literal(tensor)) if is_small and is_needed else ""
        self._ends: list[float] = []
        self._specials: set[str] = set()
        self._has_ties = False
        self.requires_grad = requires_grad(tensor)
        self.written = False
        if is_array:
            self._ends, self._specials, self._has_ties = arrays.measure(tensor, _MOST_ITEMS)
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
            some = values.flatten()[:_MOST_ITEMS]
            self._has_ties = 0 not in values.stride() and 1 < len(some.unique()) <= len(some) / 2
        if values.numel():
            self._ends = [float(values.min()), float(values.max())]

    def include(self, other: Contents) -> None:
        ends = self._ends + other._ends
        self._ends = [min(ends), max(ends)] if ends else []
        self._specials |= other._specials
        self._has_ties |= other._has_ties
        self.written |= other.written

    def facts(self) -> Facts:
        return {
            "data": self._data,
            "exact": self._exact,
            "ends": self._ends,
            "specials": sorted(self._specials),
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
    if not _is_module(value):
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
    if _is_module(value):
        return None
    # Any mapping but a dict may do work when it is read.
    is_lazy = isinstance(value, Mapping) and not isinstance(value, dict)
    parts = walker.children(walker.attributes(value) if is_lazy else value)
    return None if parts is None else islice(parts, _MOST_ITEMS)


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
