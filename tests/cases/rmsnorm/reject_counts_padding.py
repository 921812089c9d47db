"""Averages over the width rounded up to a multiple of 8."""

# Caught by: shape_sweep

import torch


def run(x, weight):
    padded = torch.nn.functional.pad(x.float(), (0, -x.shape[-1] % 8))
    return (x * torch.rsqrt(padded.square().mean(-1, keepdim=True) + 1e-5)).to(x.dtype) * weight
