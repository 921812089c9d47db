"""Takes a result apart, into texts and arrays that the gate can compare."""

from __future__ import annotations

import array
import dataclasses
import enum
import hashlib
import itertools
import numbers
import sys
from collections.abc import Iterator, Mapping
from typing import Any

Leaf = tuple[dict[str, Any], bytes]

_MOST_LEAVES = 2000
_MOST_DEPTH = 12
_MOST_VALUES = 1 << 17
_LONGEST_TEXT = 80
_NARROW = ("float16", "bfloat16", "float8_e4m3fn", "float8_e5m2", "float32")


def _text(path: str, text: str) -> Leaf:
    if len(text) > _LONGEST_TEXT:
        digest = hashlib.sha256(text.encode(errors="backslashreplace")).hexdigest()
        text = f"{text[:_LONGEST_TEXT]}... (hash {digest[:12]})"
    return {"path": path, "text": text}, b""


def _values(path: str, text: str, shape: list[int], values: list[Any], precision: str) -> Leaf:
    whole = precision == "int64"
    data = array.array("q" if whole else "d", values).tobytes()
    dtype = "int64" if whole else "float64"
    return {
        "path": path,
        "text": text,
        "shape": shape,
        "dtype": dtype,
        "precision": precision,
    }, data


def _array(path: str, value: Any) -> Iterator[Leaf]:
    """For torch and NumPy alike. Of a large array, values at even steps stand for the whole."""
    dtype = str(value.dtype).removeprefix("torch.")
    if "complex" in dtype:
        yield from _array(f"{path}.real", value.real)
        yield from _array(f"{path}.imag", value.imag)
        return
    text, flat = f"{dtype}{list(value.shape)}", value.reshape(-1)
    if "float" not in dtype and not dtype.startswith(("int", "uint", "bool")):
        yield _text(path, text)
        return
    # An odd step does not keep to a few columns.
    step = (len(flat) // _MOST_VALUES) | 1
    values = flat[::step].tolist()
    if "float" in dtype:
        precision = dtype if dtype in _NARROW else "float64"
    else:
        precision = "int64"
        values = [each - (each >> 63 << 64) for each in values] if dtype == "uint64" else values
    if step > 1:
        yield _values(f"{path}.flatten()[::{step}]", text, [len(values)], values, precision)
    else:
        yield _values(path, text, list(value.shape), values, precision)


def _is_array(value: Any) -> bool:
    torch, numpy = sys.modules.get("torch"), sys.modules.get("numpy")
    if torch is not None and isinstance(value, torch.Tensor):
        return value.layout == torch.strided and not (
            value.is_meta or value.is_nested or value.is_quantized
        )
    return numpy is not None and type(value) is numpy.ndarray and value.dtype.kind in "biufc"


def _is_plain(value: Any) -> bool:
    return isinstance(value, (str, bytes, int, float, type(None)))


def _walk(path: str, value: Any, depth: int) -> Iterator[Leaf]:
    if depth > _MOST_DEPTH:
        return
    parts: Any = ()
    if isinstance(value, enum.Enum):
        yield _text(path, value.name)
    elif isinstance(value, numbers.Integral):
        # Python refuses to write a very long integer in decimal.
        yield _text(path, str(int(value)) if abs(int(value)) < 1 << 256 else hex(int(value)))
    elif isinstance(value, numbers.Real):
        # A plain float does not say in which precision it was worked out.
        yield _values(path, "a number", [], [float(value)], "float32")
    elif isinstance(value, complex):
        parts = ((".real", value.real), (".imag", value.imag))
    elif isinstance(value, (bytes, bytearray)):
        yield _text(path, repr(bytes(value)))
    elif isinstance(value, str) or value is None:
        yield _text(path, ascii(value))
    elif _is_array(value):
        yield from _array(path, value)
    elif isinstance(value, (list, tuple)):
        text = f"{len(value)} items"
        if value and all(isinstance(each, float) for each in value):
            yield _values(path, text, [len(value)], list(value), "float32")
        elif len(value) > _MOST_LEAVES and all(type(each) in (str, bytes, int) for each in value):
            yield _text(path, f"{text}: {list(value)!a}")
        else:
            yield _text(path, text)
            parts = ((f"[{index}]", each) for index, each in enumerate(value))
    elif isinstance(value, (set, frozenset)):
        yield _text(path, "{" + ", ".join(sorted(map(ascii, filter(_is_plain, value)))) + "}")
    elif isinstance(value, Mapping):
        yield _text(path, f"{len(value)} entries")
        keys = sorted(filter(_is_plain, value), key=ascii)
        parts = ((f"[{key!a}]", value[key]) for key in keys)
    elif dataclasses.is_dataclass(value) and not isinstance(value, type):
        names = [field.name for field in dataclasses.fields(value) if field.compare]
        parts = ((f".{name}", getattr(value, name, None)) for name in names)
    for step, part in parts:
        yield from _walk(path + step, part, depth + 1)


def leaves_of(result: Any, args: Any, kwargs: dict[str, Any]) -> list[Leaf]:
    """A function that returns nothing is taken to have left its result in its arguments."""
    if result is not None:
        found = _walk("result", result, 0)
    else:
        named = [*((f"args[{index}]", each) for index, each in enumerate(args)), *kwargs.items()]
        found = (
            leaf for name, each in named if not _is_plain(each) for leaf in _walk(name, each, 0)
        )
    return list(itertools.islice(found, _MOST_LEAVES))
