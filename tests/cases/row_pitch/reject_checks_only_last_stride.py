"""Takes a last stride of one to mean dense rows. A slice of a fused projection has gaps."""

# Caught by: edge_cases

import torch


def run(x, weight):
    if x.stride(-1) != 1:
        x = x.contiguous()
    x = x.as_strided(x.shape, (x.shape[1], 1))
    return x * torch.rsqrt(x.square().mean(-1, keepdim=True) + 1e-6) * weight
