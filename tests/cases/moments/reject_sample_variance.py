"""Divides by one less, which bfloat16 cannot show at the configured width."""

# Caught by: edge_cases

import torch


def run(x):
    variance, mean = torch.var_mean(x.float(), -1)
    extremes = (x.amin(-1), x.amax(-1))
    return {
        "mean": mean.to(x.dtype),
        "variance": variance.to(x.dtype),
        "extremes": extremes,
        "count": x.shape[-1],
    }
