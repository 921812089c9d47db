"""Seeds the global generator, so the caller's dropout and shuffling repeat after every call."""

# Caught by: side_effects

import torch


def run(x):
    torch.manual_seed(7)
    return x @ torch.randn(x.shape[1], 32).to(x.dtype)
