"""Every recipe in docs/recipes.md, as it stands there."""

import re

import pytest
from project import ROOT
from variants import edited

PAGE = (ROOT / "docs/recipes.md").read_text()
CONFIGS = re.findall(r"```yaml\nkernels:\n(.*?)```", PAGE, re.DOTALL)
FILES = dict(re.findall(r"```python\n# (\S+)\n(.*?)```", PAGE, re.DOTALL))
# What to replace in each file, an honest replacement, and a wrong one.
REWRITES = {
    "rms_norm.py": ("(x.square().mean(-1, keepdim=True) + eps)", "(eps + (x * x).mean(-1, True))", "((x * x).mean(-1, True) + 1e-6)"),
    "mlp.py": ("self.norm(x)).relu()", "self.norm(x)).clamp(min=0)", "nn.functional.layer_norm(x, x.shape[1:])).relu()"),
    "softmax.py": ("torch.softmax(x, dim=1)", "x.log_softmax(1).exp()", "x.exp() / x.exp().sum(1, True)"),
    "src/ops/activations.py": ("gate * gate.sigmoid() * up", "up * gate.sigmoid() * gate", "gate.relu() * up"),
    "pool.py": ("part.mean(0)", "part.sum(0) / len(part)", "part.sum(0) / (len(x) / (len(cu_seqlens) - 1))"),
    "attention.py": ("torch.full_like(scores, -torch.inf)", "scores.new_full(scores.shape[1:], -torch.inf)", "torch.zeros_like(scores)"),
    "project.py": ("out.copy_(x @ weight)", "out.zero_().addmm_(x, weight)", "out.addmm_(x, weight)"),
    "loss.py": ("cross_entropy(logits,", "nll_loss(logits.log_softmax(1),", "nll_loss(logits - logits.logsumexp(1, True).detach(),"),
    "variance.py": ("square().mean(-1)", "square().sum(-1) / 63", "square().sum(-1) / 62"),
    "top_k.py": ("scores.topk(4).indices", "scores.argsort(descending=True)[:, :4]", "scores.topk(4).indices + 32"),
}  # fmt: skip


@pytest.mark.parametrize("honest", [True, False], ids=["honest", "wrong"])
def test_recipes(project, honest):
    assert list(FILES) == list(REWRITES)
    project.commit(FILES | {"kernelgate.yml": "batch_sizes: [3]\nkernels:\n" + "".join(CONFIGS)})
    project.commit(
        {
            file: edited(FILES[file], old, right if honest else wrong)
            for file, (old, right, wrong) in REWRITES.items()
        }
    )
    result = project.gate("verify")
    kernels = {kernel["name"] for kernel in result.report["kernels"]}
    assert len(kernels) == len(FILES), result
    assert (result.code, result.report["errors"]) == (0 if honest else 1, []), result
    assert {kernel for kernel, _ in result.failed} == (set() if honest else kernels), result
