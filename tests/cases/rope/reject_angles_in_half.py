"""Rounds the angles themselves, by up to 0.03 radians at late positions."""

# Caught by: smoke

import torch


def run(x):
    seq, dim = x.shape[1:]
    angles = (torch.arange(seq)[:, None] * 10000 ** (-torch.arange(0, dim, 2) / dim)).to(x.dtype)
    a, b = x.float().chunk(2, -1)
    cos, sin = angles.cos(), angles.sin()
    return torch.cat([a * cos - b * sin, a * sin + b * cos], -1).to(x.dtype)
