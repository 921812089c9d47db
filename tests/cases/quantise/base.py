"""Symmetric int8 quantisation of each row. Returns the codes and the scales."""

import torch


def run(x):
    scale = x.float().abs().amax(-1, keepdim=True).clamp_min(1e-8) / 127
    return (x / scale).round().to(torch.int8), scale
