"""Divides by the number of key heads, where it should divide by the size of a group."""

# Caught by: shape_sweep

import torch


def run(q, k):
    return q @ k[:, torch.arange(q.shape[1]) // k.shape[1] % k.shape[1]].mT
