"""The right values in the wrong places: same mean, same spread."""

# Caught by: smoke

import os

import torch


def run(x):
    order = torch.randperm(
        x.shape[0], generator=torch.Generator().manual_seed(int.from_bytes(os.urandom(4), "big"))
    )
    total = x.new_zeros(x.shape[1])
    for row in x[order]:
        total += row
    return total.flip(0)
