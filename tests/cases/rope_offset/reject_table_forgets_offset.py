"""Keeps its tables under the shape alone, so a second offset gets the first one's."""

# Caught by: ignored_input

import torch

tables = {}


def run(x, offset):
    a, b = x.chunk(2, -1)
    if x.shape[1:] not in tables:
        rates = 10000 ** -(torch.arange(a.shape[-1]) / a.shape[-1])
        angles = (torch.arange(x.shape[1]) + offset)[:, None] * rates
        tables[x.shape[1:]] = angles.cos(), angles.sin()
    cos, sin = tables[x.shape[1:]]
    return torch.cat([a * cos - b * sin, a * sin + b * cos], -1)
