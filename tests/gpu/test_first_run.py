"""A module, a Triton kernel and a CUDA library, each of a size that people use."""

import pytest
from changes import LIBRARY, LIBRARY_CONFIG, gate
from shipped_examples import commit_example

pytestmark = pytest.mark.first
BLOCK_CONFIG = """
kernels:
  k: {file: k.py, entry: Block, backward: true, inputs: {x: [batch, 1024]}}
device: cuda
batch_sizes: [256]
time_budget: 20s
"""
BLOCK = """
import torch
class Block(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.up, self.down = torch.nn.Linear(1024, 4096), torch.nn.Linear(4096, 1024)
    def forward(self, x):
        return %s
"""


def test_a_module_with_large_weights(project):
    base, head = "x + self.down(self.up(x).tanh())", "self.down(torch.tanh(self.up(x))) + x"
    result = gate(project, "check", BLOCK % base, BLOCK % head, config=BLOCK_CONFIG)
    assert result.code == 0 and result.report["cells"][0]["timing"]["clock"] == "device"


@pytest.mark.parametrize(
    ("name", "rewrite", "into"),
    [("triton", "fused.py", "kernels/swiglu.py"), ("cuda", "blocks.cu", "kernels/row_sum.cu")],
)
def test_the_example_is_faster(project, name, rewrite, into):
    commit_example(project, name, rewrite, into)
    result = project.gate("check", "--time-budget", "30s")
    assert result.code == 0 and set(result.verdicts) == {"faster"}, result
    assert any(op["on_device"] for op in result.report["cells"][0]["head_profile"]["ops"])


@pytest.mark.parametrize(
    ("value", "threads", "failure"),
    [("x[at] + x[at]", 256, ""), ("3 * x[at]", 256, "wrong"), ("2 * x[at]", 2048, "invalid")],
)
def test_a_library(project, value, threads, failure):
    project.commit({"kernelgate.yml": LIBRARY_CONFIG, "k.cu": LIBRARY % ("2 * x[at]", 256)})
    project.commit({"k.cu": LIBRARY % (value, threads)})
    result = project.gate("verify")
    assert result.code == bool(failure) and failure in str(result.report["failures"]), result
