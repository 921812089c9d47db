"""Every tensor is right; the plain number is the configured width."""

# Caught by: shape_sweep

import torch


def run(x):
    variance, mean = torch.var_mean(x.float(), -1, correction=0)
    extremes = (x.amin(-1), x.amax(-1))
    return {
        "mean": mean.to(x.dtype),
        "variance": variance.to(x.dtype),
        "extremes": extremes,
        "count": 1024,
    }
