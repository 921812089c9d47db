"""One fused backward pass."""

import torch.nn.functional as F


def run(x, weight, bias):
    return F.layer_norm(x, weight.shape, weight, bias)
