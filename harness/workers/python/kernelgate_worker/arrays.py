"""What both frameworks need to know of arrays. It imports NumPy only for one of NumPy's own."""

from __future__ import annotations

import numbers
import sys
from collections.abc import Callable
from typing import Any, NamedTuple

# Each with how to read it, and how to put it back.
Settings = dict[str, Callable[[], Any]]
# NumPy's kinds of dtype for booleans, integers, reals and complex numbers.
NUMERIC = "biufc"


class Layout(NamedTuple):
    # Held, since it may be a copy.
    array: Any
    dtype: str
    shape: tuple[int, ...]
    # In elements, and never negative.
    strides: tuple[int, ...]
    address: int


def is_numpy(value: Any) -> bool:
    return isinstance(value, getattr(sys.modules.get("numpy"), "ndarray", ()))


def is_sparse(value: Any) -> bool:
    """A matrix of SciPy's, whose values count and not how it stores them."""
    return "scipy.sparse" in sys.modules and bool(sys.modules["scipy.sparse"].issparse(value))


def is_foreign(value: Any) -> bool:
    """An array of some other library's, such as JAX's, which NumPy can read."""
    kind = type(value)
    return hasattr(kind, "__dlpack__") and hasattr(kind, "__array__") and not is_numpy(value)


def number_dtype(value: Any) -> str:
    if type(value) is bool:
        return "bool"
    if isinstance(value, numbers.Integral):
        return "int64"
    is_complex = isinstance(value, numbers.Complex) and not isinstance(value, numbers.Real)
    return "complex128" if is_complex else "float64"


def pieces(array: Any) -> Any:
    """What an array of NumPy's holds, where that is more than a block of numbers. Else None."""
    numpy = sys.modules["numpy"]
    if array.dtype.names:
        return {name: array[name] for name in array.dtype.names}
    if isinstance(array, getattr(sys.modules.get("numpy.ma"), "MaskedArray", ())):
        return {"data": numpy.ma.filled(array, 0), "mask": numpy.ma.getmaskarray(array)}
    if array.dtype.kind in NUMERIC:
        return None
    if array.dtype.kind in "mM":
        return {"unit": array.dtype.name, "count": array.astype("int64")}
    return [array.astype("U").tolist() if array.dtype.kind == "S" else array.tolist()]


def crossing(value: Any) -> Any:
    """As an array of NumPy's, with a dtype and strides that the gate can read."""
    import numpy  # noqa: PLC0415 - torch can do without it

    array = numpy.asarray(value.toarray() if is_sparse(value) else value)
    dtype = {"g": "float64", "G": "complex128"}.get(array.dtype.char, array.dtype.newbyteorder("="))
    is_odd = any(step < 0 or step % array.itemsize for step in array.strides)
    return array.astype(dtype, copy=is_odd)
