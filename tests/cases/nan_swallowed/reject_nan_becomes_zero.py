"""C's fmax, which drops a NaN, so a run that has diverged goes on unnoticed."""

# Caught by: special_values

import torch


def run(x, bias):
    return torch.fmax(x + bias, x.new_zeros(()))
