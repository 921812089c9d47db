"""A row of zeros gets a scale of zero."""

# Caught by: special_values

import torch


def run(x):
    scale = x.float().abs().amax(-1, keepdim=True) / 127
    return (x / scale).round().to(torch.int8), scale
