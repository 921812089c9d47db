"""Masks by value, so that equal values leave together."""

# Caught by: stability

import torch


def run(x, k):
    found = []
    for _ in range(k):
        found.append(x.amax(-1, keepdim=True))
        x = x.masked_fill(x == found[-1], -torch.inf)
    return torch.cat(found, -1)
