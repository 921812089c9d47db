"""Squares before widening, which overflows from 256 up."""

# Caught by: stability

import torch


def run(x, weight):
    mean = (x * x).float().mean(-1, keepdim=True)
    return (x * torch.rsqrt(mean + 1e-5)).to(x.dtype) * weight
