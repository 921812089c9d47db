"""A projection and its summed loss."""

import torch.nn.functional as F


def run(x, weight, labels):
    return F.cross_entropy(x @ weight.T, labels, reduction="sum")
