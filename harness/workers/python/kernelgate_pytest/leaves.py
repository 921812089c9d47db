"""Takes a value apart, into texts and arrays that the gate can compare."""

from __future__ import annotations

import array
import ctypes
import dataclasses
import decimal
import enum
import hashlib
import math
import numbers
import sys
from collections.abc import Iterable, Mapping
from typing import Any

from kernelgate_worker import values

from .parts import is_dense, parts_of

_MOST_PARTS = 1_000_000
# Past either, like parts are joined into one leaf, such as `result[*].weight`.
_MOST_PLACES = 1000
_MOST_STEPS = 8
_LONGEST_RECORD = 16
_LONGEST_TEXT = 80
_FLOATS = ("float64", "float32", "float16", "bfloat16", "float8_e4m3fn", "float8_e5m2")
_INTEGERS = ("int64", "int32", "int16", "int8", "uint64", "uint32", "uint16", "uint8", "bool")
_DTYPES = (*_FLOATS, *_INTEGERS, "complex128", "complex64")
# Their repr() is their whole value.
_WRITTEN_WHOLE = ("datetime", "ipaddress", "pathlib", "uuid")


@dataclasses.dataclass
class Leaf:
    """ResultLeaf in harness/targets/suite/reading.hpp says what each field means."""

    kind: str
    text: str = ""
    form: str = "plain"
    dtype: str = ""
    precision: str = ""
    shape: tuple[int, ...] = ()
    data: bytes = b""
    path: str = ""
    is_attribute: bool = False
    is_private: bool = False
    use: str = "result"


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:24]


def _short(text: str) -> str:
    if len(text) <= _LONGEST_TEXT:
        return text
    return f"{text[:_LONGEST_TEXT]}... (hash {_digest(text.encode(errors='backslashreplace'))})"


def _floats(kind: str, items: Iterable[Any], shape: tuple[int, ...], precision: str) -> Leaf:
    return Leaf(kind, "", "array", "float64", precision, shape, array.array("d", items).tobytes())


def _array(value: Any) -> Leaf | None:
    dtype, shape = str(value.dtype).removeprefix("torch."), tuple(value.shape)
    if dtype not in _DTYPES or not is_dense(value):
        return None
    if hasattr(value, "tobytes"):
        data = value.tobytes()
    else:
        host = value.detach().resolve_conj().resolve_neg().cpu().contiguous()
        size = host.numel() * host.element_size()
        data = bytes((ctypes.c_char * size).from_address(host.data_ptr())) if size else b""
    return Leaf(f"{dtype}{list(shape)}", "", "array", dtype, dtype, shape, data)


def _plain(value: Any) -> Leaf | None:
    # A plain float does not say in which precision it was worked out.
    precision = "float32"
    if values.is_array(value) and not isinstance(value, (str, bytes)):
        if hasattr(value, "__len__"):
            return _array(value)
        precision = "float16" if value.dtype == "float16" else precision
        value = float(value) if value.dtype.kind == "f" else value.item()
    if isinstance(value, enum.Enum):
        return Leaf("a member", str(value.name))
    if isinstance(value, numbers.Integral):
        # Python refuses to write a very long integer in decimal.
        return Leaf("an integer", (str if abs(int(value)) < 1 << 256 else hex)(int(value)))
    if isinstance(value, decimal.Decimal):
        return Leaf("a decimal", str(value.normalize(decimal.Context(prec=decimal.MAX_PREC))))
    if isinstance(value, numbers.Real):
        return _floats("a number", [float(value)], (), precision)
    if isinstance(value, complex):
        return _floats("a complex number", [value.real, value.imag], (2,), precision)
    if isinstance(value, (bytes, bytearray)):
        return Leaf("bytes", repr(bytes(value)))
    if isinstance(value, str):
        return Leaf("text", ascii(str.__str__(value)))
    if isinstance(value, (list, tuple)):
        return _list(value)
    if isinstance(value, (set, frozenset)):
        text = values.text_of(value)
        return None if text is None else Leaf(f"a set of {len(value)}", text)
    kind = type(value)
    if (
        value is None
        or kind in (range, slice)
        or kind.__module__.partition(".")[0] in _WRITTEN_WHOLE
        or (kind.__module__, kind.__name__) in (("torch", "dtype"), ("torch", "device"))
        or isinstance(value, getattr(sys.modules.get("numpy"), "dtype", ()))
    ):
        return Leaf("None" if value is None else f"a {kind.__name__}", ascii(value))
    return None


def _is_one_leaf(value: Any) -> bool:
    """Whether it is a list that is quicker to take as a whole, or whose floats share a scale."""
    if not isinstance(value, (list, tuple)):
        return False
    kinds = set(map(type, value))
    if any(issubclass(kind, float) for kind in kinds):
        return all(issubclass(kind, (float, int)) for kind in kinds)
    return len(value) > _MOST_PLACES and kinds <= {int, str, bytes}


def _list(items: Any) -> Leaf | None:
    kind = f"{len(items)} items"
    if not _is_one_leaf(items):
        return None
    if any(isinstance(each, float) for each in items):
        return _floats(kind, items, (len(items),), "float32")
    return Leaf(kind, ascii(list(items)))


def _parts(value: Any) -> values.Parts:
    return None if _is_one_leaf(value) else parts_of(value)


def _leaf(node: Any) -> Leaf:
    value = values.unwrapped(node)
    if type(node) is values.Loop:
        return Leaf("a part that was met before")
    if type(node) is not values.Branch:
        try:
            leaf = _plain(value)
        except Exception:  # noqa: BLE001 - a value's own methods may raise anything
            leaf = None
        return leaf or Leaf(f"a {type(value).__name__}", form="opaque")
    if isinstance(value, Mapping):
        keys = sorted(values.spelled([step])[1:-1] for step, _ in values.children(value) or ())
        return Leaf(f"{len(value)} entries", f"a map of {', '.join(keys)}", "branch")
    if isinstance(value, values.SEQUENCES):
        return Leaf(f"{len(value)} items", form="branch")
    return Leaf(
        f"an array{list(value.shape)}" if values.is_array(value) else "an object", "", "branch"
    )


def _joined(alike: list[Leaf]) -> Leaf:
    first = alike[0]
    if first.form == "opaque":
        return first
    if first.form != "array":
        text = "\n".join(f"{leaf.kind} {leaf.text}" for leaf in alike)
        text = f"{len(alike)} values (hash {_digest(text.encode(errors='backslashreplace'))})"
        return dataclasses.replace(first, kind=f"{len(alike)} values", text=text, form="plain")
    count = sum(math.prod(leaf.shape) for leaf in alike)
    kinds = _digest(" ".join(leaf.kind for leaf in alike).encode())
    data = b"".join(leaf.data for leaf in alike)
    kind = f"{count} numbers (shapes {kinds})"
    return dataclasses.replace(first, kind=kind, shape=(count,), data=data)


def _all_leaves(name: str, value: Any, folders: list[str]) -> list[Leaf]:
    found: list[Leaf] = []
    alike: dict[tuple[str, str, str], list[Leaf]] = {}
    # For each branch on the way: how many like it there may be, its length, and its path.
    above: list[tuple[int, int, str]] = []
    for count, (steps, node) in enumerate(values.walk(value, _parts)):
        if count == _MOST_PARTS:
            return [Leaf(f"a value of over {_MOST_PARTS:,} parts", form="opaque", path=name)]
        del above[len(steps) :]
        places, length, path = above[-1] if above else (1, 0, name)
        is_joined = places > _MOST_PLACES or len(steps) > _MOST_STEPS
        last = steps[-1] if steps else None
        if len(steps) > _MOST_STEPS:
            path = above[_MOST_STEPS][2] + "..."
        is_field = type(last) is int and length <= _LONGEST_RECORD
        kept = not is_joined or is_field or type(last) is values.Attribute
        path += values.spelled(steps[-1:]) if kept else "[*]"
        leaf = _leaf(node)
        if leaf.form == "branch":
            is_container = isinstance(node.value, (*values.SEQUENCES, Mapping))
            length = len(node.value) if is_container else 1
            above.append((places * length, length, path))
        for folder in folders:
            leaf.text, path = (text.replace(folder, "<folder>") for text in (leaf.text, path))
        names = [step for step in steps if type(step) is values.Attribute]
        leaf.path, leaf.is_attribute = path, bool(names)
        leaf.is_private = any(each.startswith("_") for each in names)
        if is_joined:
            sort = leaf.precision + leaf.dtype or ("opaque" if leaf.form == "opaque" else "")
            alike.setdefault((path, sort, "_" * leaf.is_private), []).append(leaf)
        else:
            found.append(leaf)
    taken = {leaf.path for leaf in found}
    for (path, _, _), group in sorted(alike.items()):
        leaf = _joined(group)
        while path in taken:
            path += "'"
        taken.add(path)
        found.append(dataclasses.replace(leaf, path=path))
    for leaf in found:
        leaf.text = _digest(leaf.data) if leaf.form == "array" else _short(leaf.text)
    return found


def leaves_of(name: str, value: Any, folders: list[str]) -> list[Leaf]:
    """All of the value, each branch before its parts. `folders` differ from side to side."""
    try:
        return _all_leaves(name, value, folders)
    except Exception as error:  # noqa: BLE001 - the test is not at fault for what a look raises
        return [
            Leaf(f"a value that raises {type(error).__name__} when read", "", "opaque", path=name)
        ]
