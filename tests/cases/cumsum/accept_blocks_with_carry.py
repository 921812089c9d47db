"""Scans blocks of 100 and carries their totals."""

import torch


def run(x):
    parts, carry = [], 0
    for block in x.float().split(100, -1):
        parts.append(block.cumsum(-1) + carry)
        carry = parts[-1][:, -1:]
    return torch.cat(parts, -1).to(x.dtype)
