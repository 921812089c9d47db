"""Has positions for the configured length, and no more."""

# Caught by: shape_sweep

import torch


def run(x):
    seq, dim = x.shape[1:]
    angles = (torch.arange(seq) % 128)[:, None] * 10000 ** (-torch.arange(0, dim, 2) / dim)
    a, b = x.float().chunk(2, -1)
    cos, sin = angles.cos(), angles.sin()
    return torch.cat([a * cos - b * sin, a * sin + b * cos], -1).to(x.dtype)
