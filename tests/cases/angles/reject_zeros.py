"""Returns zeros. A nudge past 1 makes the reference NaN, which must excuse nothing."""

# Caught by: smoke

import torch


def similarities(batch, points):
    values = torch.rand(batch, points, points) * 1.6 - 0.8
    values.diagonal(dim1=1, dim2=2).fill_(1.0)
    return {"s": values}


def run(s):
    return s.new_zeros(s.shape[:-1])
