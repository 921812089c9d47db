"""Multi-head attention as it is first written: a head at a time, with a hand-made softmax."""

import math

import torch


def run(q, k, v):
    batch, heads, _, dim = q.shape
    out = torch.empty_like(q)
    for b in range(batch):
        for h in range(heads):
            scores = q[b, h] @ k[b, h].T / math.sqrt(dim)
            weights = torch.exp(scores - scores.amax(dim=-1, keepdim=True))
            weights = weights / weights.sum(dim=-1, keepdim=True)
            out[b, h] = weights @ v[b, h]
    return out
