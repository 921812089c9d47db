# Caught by: shape_sweep

import torch


def run(q, k, v, keep):
    scores = (q @ k.mT * q.shape[-1] ** -0.5).masked_fill(~keep, -torch.inf)
    return scores.softmax(-1) @ v
