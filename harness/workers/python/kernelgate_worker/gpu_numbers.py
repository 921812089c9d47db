"""Arithmetic that a GPU has and NumPy lacks: narrow floats as their bits, and libdevice."""

from __future__ import annotations

import functools
import re
from collections.abc import Callable
from typing import Any

import numpy as np
import torch

# By Triton's names.
NARROW_FLOATS = {
    "bf16": torch.bfloat16,
    "fp8e4nv": torch.float8_e4m3fn,
    "fp8e5": torch.float8_e5m2,
}


def widened(bits: Any, name: str) -> Any:
    if name == "bf16":
        return (bits.astype(np.uint32) << 16).view(np.float32)
    return torch.from_numpy(np.array(bits)).view(NARROW_FLOATS[name]).float().numpy()


def narrowed(values: Any, name: str) -> Any:
    """To the nearest, and to float8 with saturation, as the GPU's conversions are."""
    wide, kind = torch.from_numpy(np.array(values, np.float32)), NARROW_FLOATS[name]
    if name == "bf16":
        return wide.to(kind).view(torch.int16).numpy().view(np.uint16)
    most = torch.finfo(kind).max
    return wide.clamp(-most, most).to(kind).view(torch.uint8).numpy()


def _through_torch(function: Callable[..., torch.Tensor]) -> Callable[..., Any]:
    return lambda *arrays: function(*(torch.from_numpy(np.array(a)) for a in arrays)).numpy()


def _half_away_from_zero(x: Any) -> Any:
    whole = np.trunc(x)
    return np.where(np.abs(x - whole) >= 0.5, whole + np.sign(x), whole)


def _ones_in(x: Any) -> Any:
    return np.unpackbits(np.array(x)[..., None].view(np.uint8), axis=-1).sum(-1)


@functools.cache
def _functions() -> dict[str, Callable[..., Any]]:
    alike = """abs fabs floor ceil trunc rint sqrt cbrt exp exp2 expm1 log log2 log10 log1p sin cos
    tan sinh cosh tanh hypot fmod copysign nextafter ldexp isnan isinf isfinite signbit""".split()
    special = {"erf": "erf", "erfc": "erfc", "erfcx": "erfcx", "erfinv": "erfinv"}
    special |= {"normcdf": "ndtr", "normcdfinv": "ndtri", "lgamma": "gammaln"}
    special |= {"cyl_bessel_i0": "i0", "cyl_bessel_i1": "i1", "j0": "bessel_j0", "j1": "bessel_j1"}
    return {
        **{name: getattr(np, name) for name in alike},
        **{f"a{n}": getattr(np, f"arc{n}") for n in "sin cos tan tan2 sinh cosh tanh".split()},
        **{name: _through_torch(getattr(torch.special, its)) for name, its in special.items()},
        **dict.fromkeys(("nearbyint", "llrint", "float2int", "double2int"), np.rint),
        **dict.fromkeys(("round", "llround"), _half_away_from_zero),
        **dict.fromkeys(("pow", "powi"), np.power),
        **dict.fromkeys(("fdivide", "fdiv", "ddiv"), np.divide),
        **dict.fromkeys(("fmul", "dmul"), np.multiply),
        **dict.fromkeys(("fadd", "dadd"), np.add),
        **dict.fromkeys(("fsub", "dsub"), np.subtract),
        **dict.fromkeys(("fsqrt", "dsqrt"), np.sqrt),
        **dict.fromkeys(("frcp", "drcp"), np.reciprocal),
        **dict.fromkeys(("rsqrt", "frsqrt"), lambda x: 1 / np.sqrt(x)),
        **dict.fromkeys(("popc", "popcll"), _ones_in),
        "llabs": np.abs,
        "finite": np.isfinite,
        "scalbn": np.ldexp,
        "exp10": lambda x: np.power(10, x),
        "saturate": lambda x: np.fmin(np.fmax(x, 0), 1),
        "fma": lambda x, y, z: x.astype(np.float64) * y + z,
        "sinpi": lambda x: np.sin(np.pi * x.astype(np.float64)),
        "cospi": lambda x: np.cos(np.pi * x.astype(np.float64)),
    }


def libdevice(symbol: str, arguments: list[Any], result: Any) -> Any:
    """`__nv_tanhf` and its like, with a result of that NumPy dtype."""
    name = re.sub("^__nv_(fast_)?|_rn$", "", symbol)
    if "_as_" in name:
        return arguments[0].view(result)
    function = _functions().get(name) or _functions().get(re.sub("[fd]$", "", name))
    if function is None:
        raise NotImplementedError(f"libdevice's {name} has no stand-in")
    return np.asarray(function(*arguments)).astype(result)
