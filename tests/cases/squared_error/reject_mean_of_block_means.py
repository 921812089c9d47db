"""Weighs a short last block like a full one."""

# Caught by: shape_sweep

import torch


def run(a, b):
    squares = (a.float() - b.float()).square()
    return torch.stack([block.mean() for block in squares.split(4096, -1)]).mean().to(a.dtype)
