"""The attention block of distilgpt2, with its trained weights, through transformers."""

import os
import subprocess

from pip_tools import installed
from variants import Kernel, cells, judge

FETCH = """
from huggingface_hub import snapshot_download
print(snapshot_download("distilbert/distilgpt2", allow_patterns=["config.json", "*.safetensors"]))
"""
SOURCE = """
import os
from transformers import GPT2Model

TRAINED = GPT2Model.from_pretrained(os.environ["MODEL"], attn_implementation="eager").h[0].attn

class Attention(nn.Module):
    def __init__(self):
        super().__init__()
        self.block = TRAINED
    def forward(self, x):
        length = x.shape[1]
        mask = torch.full((length, length), torch.finfo(x.dtype).min, dtype=x.dtype).triu(1)
        return self.block(x, attention_mask=mask[None, None])[0]
"""
THROUGH_TRANSFORMERS = "return self.block(x, attention_mask=mask[None, None])[0]"
FUSED = """parts = self.block.c_attn(x).unflatten(2, (3, 12, 64))
        q, k, v = parts.permute(2, 0, 3, 1, 4)
        mixed = F.scaled_dot_product_attention(q, k, v, is_causal=True)
        return self.block.c_proj(mixed.transpose(1, 2).flatten(2))"""
CONFIG = """
entry: Attention
init: {}
dims: {length: 64}
inputs: {x: [batch, length, 768]}
"""


def test_an_attention_block_forward_and_backward(project):
    python = installed("transformers", "transformers>=4.56,<6") / "bin/python"
    model = subprocess.check_output([python, "-c", FETCH], text=True).strip()
    assert os.path.isdir(model)
    acausal = FUSED.replace("is_causal=True", "is_causal=False")
    detached = FUSED.replace("(q, k, v, ", "(q, k.detach(), v, ")
    kernels = {
        "forward": Kernel(
            CONFIG,
            SOURCE,
            (THROUGH_TRANSFORMERS, FUSED),
            {"acausal": (THROUGH_TRANSFORMERS, acausal, "wrong values in output")},
        ),
        "backward": Kernel(
            CONFIG + "backward: true",
            SOURCE,
            (THROUGH_TRANSFORMERS, FUSED),
            {"detached": (THROUGH_TRANSFORMERS, detached, "wrong values in gradient")},
        ),
    }
    # Which side is faster depends on the machine, so the band is wide.
    settings = (
        f"python: {python}\nenv: {{MODEL: {model}}}\n"
        "batch_sizes: [2]\ntraining: false\nnoise_band: 50%\ntime_budget: 10s\nthreads: 1\n"
    )
    result = judge(project, kernels, "check", settings)
    print(result.stdout)
    for name in kernels:
        assert cells(result, name)[0]["speedup"] > 0.5, result
