"""One package of many small kernels, of which a change makes one clearly faster."""

import json
from collections.abc import Iterator
from dataclasses import dataclass

from .workload import Row, check, repository

BODIES = (
    "(x * SCALE).softmax(-1)",
    "F.layer_norm(x * SCALE, x.shape[-1:])",
    "F.gelu(x * SCALE)",
    "x * torch.rsqrt(x.square().mean(-1, keepdim=True) + 1e-5) * SCALE",
    "F.silu(x * SCALE) * x",
    "(x * SCALE).logsumexp(-1)",
    "x @ x.mT * SCALE",
    "(x * SCALE).cumsum(-1)",
)


@dataclass(frozen=True)
class Library:
    """Importing any of its kernels imports them all. Each has the three default batch sizes."""

    kernels: int

    def config(self) -> str:
        kernel = {"dims": {"rows": 16, "width": 256}, "inputs": {"x": ["batch", "rows", "width"]}}
        kernels = {f"op{n}": {"entry": f"ops.op{n}:op{n}", **kernel} for n in range(self.kernels)}
        return json.dumps({"kernels": kernels, "skip_unchanged": True})

    def files(self, side: str) -> dict[str, str]:
        numbers = range(self.kernels)
        package = "".join(f"from .op{n} import op{n}\n" for n in numbers)
        sources = {
            f"ops/op{n}.py": source(n, 3 if (n, side) == (0, "base") else 1) for n in numbers
        }
        return {"ops/__init__.py": package, **sources}


def source(number: int, repeats: int) -> str:
    body = BODIES[number % len(BODIES)].replace("SCALE", str(1 + number / 256))
    steps = f"    out = {body}\n" * repeats
    return f"import torch\nimport torch.nn.functional as F\n\ndef op{number}(x):\n{steps}    return out\n"


def library(kernels: int) -> Iterator[Row]:
    """The whole config, against the changed kernel alone."""
    with repository(Library(kernels)) as folder:
        alone, whole = check(folder, "--kernel", "op0"), check(folder)
    yield {
        "workload": f"{kernels}-kernels",
        "seconds": round(whole.seconds, 2),
        "alone_seconds": round(alone.seconds, 2),
        "ratio": round(whole.seconds / alone.seconds, 2),
        "timed_cells": len(whole.timings),
        "findings": whole.row()["findings"],
    }
