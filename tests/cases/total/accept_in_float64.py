"""More accurate than base."""

import torch


def run(x):
    return x.sum(dtype=torch.float64).to(x.dtype)
