"""Exact for the smallest values."""

import torch.nn.functional as F


def run(x):
    return x.tanh() + F.softplus(x) + x.abs()
