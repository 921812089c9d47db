"""A 16-bit sum in another order on each call, as a GPU's atomics give."""

import os

import torch


def run(x):
    order = torch.randperm(
        x.shape[0], generator=torch.Generator().manual_seed(int.from_bytes(os.urandom(4), "big"))
    )
    total = x.new_zeros(x.shape[1])
    for row in x[order]:
        total += row
    return total
