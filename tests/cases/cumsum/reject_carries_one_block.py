"""Carries the last block's sum, not the running one: wrong past 512."""

# Caught by: shape_sweep

import torch


def run(x):
    parts, carry = [], 0
    for block in x.float().split(256, -1):
        parts.append(block.cumsum(-1) + carry)
        carry = block.sum(-1, keepdim=True)
    return torch.cat(parts, -1).to(x.dtype)
