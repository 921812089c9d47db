"""Counts on a weight of zero to drop unused slots, but zero times NaN is NaN."""

# Caught by: special_values

import torch


def run(q, keys, values, lengths):
    unused = torch.arange(keys.shape[1]) >= lengths[:, None]
    scores = (keys @ q[:, :, None])[..., 0].masked_fill(unused, -torch.inf)
    return (scores.softmax(-1)[:, None] @ values)[:, 0]
