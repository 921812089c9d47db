# Caught by: smoke

import torch


def make(batch, width):
    return {"skips": [torch.randn(batch, width, requires_grad=True) for _ in range(2)]}


def run(x, skips):
    return x * skips[0].detach().add_(skips[1])
