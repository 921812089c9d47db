"""Turns autograd off for the process, and never on again."""

# Caught by: side_effects

import torch


def run(x):
    torch.set_grad_enabled(False)
    directions = torch.randn(x.shape[1], 32, generator=torch.Generator().manual_seed(7))
    return x @ directions.to(x.dtype)
