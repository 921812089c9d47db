"""What counts as the parts of a benchmark's result, and of what its function was handed."""

from __future__ import annotations

import array
import contextlib
import dataclasses
import functools
import inspect
import io
import sys
import types
from collections.abc import Iterator, Mapping, MappingView
from typing import Any

from kernelgate_worker import values
from kernelgate_worker.values import Attribute

# A fixture may lead to the whole of pytest's session.
_TEST_RUNNER = ("_pytest", "pluggy", "kernelgate_pytest")


class NativePart:
    """What an extension type holds, beside the attributes of the class that derives from it."""


def is_dense(value: Any) -> bool:
    torch = sys.modules.get("torch")
    if torch is None or not isinstance(value, torch.Tensor):
        return True
    plain = type(value).__torch_dispatch__ is torch.Tensor.__torch_dispatch__
    return plain and value.layout == torch.strided and not (value.is_meta or value.is_nested)


def _named(**parts: Any) -> values.Parts:
    return [(Attribute(name), part) for name, part in parts.items()]


def _array_parts(value: Any) -> values.Parts:
    if hasattr(value, "is_nested"):
        if value.is_nested:
            return enumerate(value.unbind())
        if value.is_quantized:
            return _named(values=value.dequantize())
        if "sparse" in str(value.layout):
            whole = value.detach().to_sparse_coo().coalesce()
            return _named(indices=whole.indices(), values=whole.values())
        return None
    if hasattr(value, "filled"):
        # What lies under the mask is no part of the result.
        mask = sys.modules["numpy"].ma.getmaskarray(value)
        return _named(mask=mask, data=value.filled(0))
    if not value.dtype.isnative:
        return _named(values=value.astype(value.dtype.newbyteorder("=")))
    if value.dtype.names:
        return [(name, value[name]) for name in value.dtype.names]
    if value.dtype.kind in "OSUTMm" and isinstance(value, sys.modules["numpy"].ndarray):
        return _named(flat=value.ravel().tolist())
    return None


def _object_parts(value: Any) -> values.Parts:
    kind = type(value)
    home = kind.__module__.partition(".")[0]
    if home in _TEST_RUNNER:
        return None
    if home == "scipy" and hasattr(value, "tocsr"):
        rows = value.tocsr(copy=True)
        rows.sum_duplicates()
        rows.eliminate_zeros()
        places = {name: getattr(rows, name).astype("int64") for name in ("indptr", "indices")}
        return _named(shape=rows.shape, data=rows.data, **places)
    if home == "pandas" and hasattr(value, "columns"):
        columns = [column.to_numpy() for _, column in value.items()]
        return _named(index=value.index, columns=value.columns, values=columns)
    if hasattr(kind, "__array__") and "numpy" in sys.modules:
        labels = {"index": value.index} if home == "pandas" and hasattr(value, "index") else {}
        return _named(values=sys.modules["numpy"].asarray(value), **labels)
    if not values.is_object(value):
        return None
    parts = values.attributes(value)
    if dataclasses.is_dataclass(value):
        parts = {f.name: parts.get(f.name) for f in dataclasses.fields(value) if f.compare}
    elif not isinstance(value, types.SimpleNamespace):
        if any(inspect.isbuiltin(vars(base).get("__new__")) for base in kind.__mro__[:-1]):
            parts["<native>"] = NativePart()
    return sorted(((Attribute(name), part) for name, part in parts.items()), key=lambda p: p[0])


def parts_of(value: Any) -> values.Parts:
    if isinstance(value, values.SEQUENCES):
        return enumerate(value)
    if values.is_plain(value) or isinstance(value, (bytearray, set, frozenset)):
        return None
    # A value's own methods may raise anything, and it is then opaque.
    with contextlib.suppress(Exception):
        if values.is_array(value):
            return _array_parts(value)
        if isinstance(value, Mapping):
            entries = sorted(values.children(value) or (), key=lambda part: repr(part[0]))
            # Keys that cannot be written down are known by their places, and compared as values.
            if any(type(step) is values.Key and step.startswith("#") for step, _ in entries):
                entries.append((Attribute("keys()"), list(value)))
            return entries
        if isinstance(value, (array.array, memoryview)):
            return _named(items=value.tolist())
        if isinstance(value, (io.BytesIO, io.StringIO)):
            return _named(contents=value.getvalue())
        if isinstance(value, MappingView) or type(value).__name__.startswith("dict_"):
            return _named(items=list(value)) if hasattr(value, "__len__") else None
        return _object_parts(value)
    return None


def _is_code(value: Any) -> bool:
    return (
        inspect.isroutine(value)
        or isinstance(value, (type, types.ModuleType))
        or type(value).__module__.partition(".")[0] in _TEST_RUNNER
    )


def _held_by(function: Any, test_file: str, seen: set[int]) -> Iterator[tuple[str, Any]]:
    if id(function) in seen:
        return
    seen.add(id(function))
    held: dict[str, Any] = {}
    if isinstance(function, functools.partial):
        held = {f"partial.args[{index}]": each for index, each in enumerate(function.args)}
        held.update({f"partial.{name}": each for name, each in function.keywords.items()})
        held["self"] = function.func
    elif isinstance(function, (types.MethodType, types.BuiltinMethodType)):
        held = {"self": function.__self__}
    # The variables of any other function are the measured code's own business.
    elif inspect.isfunction(function) and function.__code__.co_filename == test_file:
        code = function.__code__
        held = {
            name: function.__globals__[name]
            for name in code.co_names
            if name in function.__globals__
        }
        held.update(
            zip(code.co_varnames[: code.co_argcount][::-1], (function.__defaults__ or ())[::-1])
        )
        held.update(function.__kwdefaults__ or {})
        for name, cell in zip(code.co_freevars, function.__closure__ or ()):
            with contextlib.suppress(ValueError):
                held[name] = cell.cell_contents
    for name, value in held.items():
        yield from _handed(name, value, test_file, seen)


def _handed(name: str, value: Any, test_file: str, seen: set[int]) -> Iterator[tuple[str, Any]]:
    if _is_code(value) or isinstance(value, functools.partial):
        yield from _held_by(value, test_file, seen)
    # Such as a function behind a cache, or a compiled one.
    elif not (callable(value) and (hasattr(value, "__wrapped__") or not values.is_object(value))):
        yield name, value


def within_reach(
    function: Any, args: Any, kwargs: dict[str, Any], test_file: str
) -> dict[str, Any]:
    """What a call could write to, by name: its arguments, its object and the test's variables."""
    named = [*((f"args[{index}]", each) for index, each in enumerate(args)), *kwargs.items()]
    seen: set[int] = set()
    found: dict[str, Any] = {}
    for root, given in [*named, ("self", function)]:
        for name, value in _handed(root, given, test_file, seen):
            # The result has that name.
            while name in found or name == "result":
                name += "'"
            found[name] = value
    return found
