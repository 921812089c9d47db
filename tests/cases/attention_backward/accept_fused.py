"""Torch's fused backward pass works the probabilities out again, and loses digits on large values."""

import torch.nn.functional as F


def run(q, k, v):
    return F.scaled_dot_product_attention(q, k, v)
