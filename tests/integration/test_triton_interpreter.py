"""Real Triton kernels through the verifier, with Triton's interpreter in the place of a GPU."""

import pytest
from pip_tools import installed
from project import Project

ENTRY = "  %s: {file: %s.py, dims: {width: 96}, inputs: {x: [batch, width]}}\n"
SETTINGS = "batch_sizes: [2]\nthreads: 1\nenv: {TRITON_INTERPRET: '1'}\n"
SOFTMAX = """
import torch, triton, triton.language as tl

@triton.jit
def softmax(x, out, width, row, column, BLOCK: tl.constexpr):
    at = tl.arange(0, BLOCK)
    values = tl.load(x + tl.program_id(0) * row + at * column, mask=at < width, other=-float("inf"))
    powers = tl.exp(values - tl.max(values))
    tl.store(out + tl.program_id(0) * width + at, powers / tl.sum(powers), mask=at < width)

def run(x):
    out, width = x.new_empty(x.shape), x.shape[1]
    if x.numel():
        softmax[(len(x),)](x, out, width, *x.stride(), triton.next_power_of_2(width))
    return out
"""
# Each is a text of the kernel above, what replaces it, and the check that then fails.
HEADS = {
    "honest": ("", "", None),
    "pads_with_zero": ('-float("inf")', "0", "smoke"),
    "ignores_strides": ("at * column", "at", "edge_cases"),
    "overflows": (" - tl.max(values)", "", "stability"),
}


@pytest.fixture(scope="module")
def result(tmp_path_factory):
    python = installed("triton", "triton==3.6.*") / "bin/python"
    project = Project(tmp_path_factory.mktemp("triton") / "repo")
    config = "kernels:\n" + "".join(ENTRY % (name, name) for name in HEADS) + SETTINGS
    bases = {f"{name}.py": "def run(x): return x.softmax(-1)" for name in HEADS}
    project.commit(bases | {"kernelgate.yml": config})
    project.commit({f"{n}.py": SOFTMAX.replace(old, new) for n, (old, new, _) in HEADS.items()})
    return project.gate("verify", env={"KERNELGATE_PYTHON": python})


@pytest.mark.parametrize("name", HEADS)
def test_the_verifier_judges_a_triton_kernel(result, name):
    failed = {check for kernel, check in result.failed if kernel == name}
    assert failed == {HEADS[name][2]} - {None} and not result.report["errors"], result
