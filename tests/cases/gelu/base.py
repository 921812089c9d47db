"""The exact GELU, forward and backward."""

import torch


def run(x):
    return torch.nn.functional.gelu(x)
