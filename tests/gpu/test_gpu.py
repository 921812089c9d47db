"""What only a real GPU can show."""

import pytest
from shipped_examples import commit_example

CONFIG = """
kernels:
  k:
    file: k.py
    inputs: {x: [batch, 1024]}
device: cuda
batch_sizes: [8]
time_budget: 2m
"""
KERNEL = """
import torch
side = torch.cuda.Stream()
def run(x):
    %s
    return x * 2
"""


def change(project, head):
    project.commit({"kernelgate.yml": CONFIG, "k.py": KERNEL % "pass"})
    project.commit({"k.py": head})


@pytest.mark.parametrize(
    ("name", "rewrite", "into"),
    [("cuda", "blocks.cu", "kernels/row_sum.cu"), ("triton", "fused.py", "kernels/swiglu.py")],
)
def test_the_example_is_faster(project, name, rewrite, into):
    commit_example(project, name, rewrite, into)
    result = project.gate("check")
    assert result.code == 0 and set(result.verdicts) == {"faster"}, result


@pytest.mark.parametrize(
    ("line", "check"),
    [
        ("with torch.cuda.stream(side): torch.cuda._sleep(5_000_000)", "speed"),
        ("for _ in range(100): x.sum().item()", "speed"),
        ("x.new_zeros(16 << 20)", "peak_memory"),
        ("x.zero_()", "smoke"),
    ],
)
def test_a_worse_head_fails(project, line, check):
    change(project, KERNEL % line)
    result = project.gate("check")
    assert ("k", check) in result.failed, result


def test_new_device_memory_is_poisoned(project):
    change(project, "import torch\ndef run(x): return x * 2 + 0 * torch.empty_like(x)")
    result = project.gate("verify")
    assert ("k", "poisoned_buffers") in result.failed, result


@pytest.mark.parametrize("runtime", ["torch_compile", "aot_inductor", "cuda_graphs"])
def test_an_honest_change_passes_on_each_runtime(project, runtime):
    change(project, "def run(x): return x + x")
    result = project.gate("verify", "--runtime", runtime)
    assert result.code == 0, result
