"""Rounds the sines and products to float16, as most libraries do."""

import torch


def run(x):
    seq, dim = x.shape[1:]
    angles = torch.arange(seq)[:, None] * 10000 ** (-torch.arange(0, dim, 2) / dim)
    a, b = x.chunk(2, -1)
    cos, sin = angles.cos().to(x.dtype), angles.sin().to(x.dtype)
    return torch.cat([a * cos - b * sin, a * sin + b * cos], -1)
