"""Multi-head attention with batched matmuls: no loops, but every head's scores at once."""

import math


def run(q, k, v):
    scores = q @ k.transpose(-2, -1)
    scores /= math.sqrt(q.shape[-1])
    scores -= scores.amax(dim=-1, keepdim=True)
    scores.exp_()
    scores /= scores.sum(dim=-1, keepdim=True)
    return scores @ v
