"""Triton's interpreter as the worker adapts it. tests/program runs these with each Triton."""

import sys

from project import ROOT

sys.path.insert(0, str(ROOT / "harness/workers/python"))
from kernelgate_worker import triton_hooks  # noqa: E402

PRETENCE = {"TRITON_INTERPRET": "1", "KERNELGATE_PRETEND_GPU": "90 232448 132"}
triton_hooks.answer(lambda _: {}, {"environment": PRETENCE})
