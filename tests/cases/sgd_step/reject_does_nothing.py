"""Updates nothing. Tensors inside a list are inputs and outputs like any other."""

# Caught by: smoke

import torch


def make_state(batch, width):
    return {
        "params": [torch.randn(width) for _ in range(batch)],
        "grads": [torch.randn(width) for _ in range(batch)],
    }


def run(params, grads):
    return None
