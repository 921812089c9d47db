"""Takes the peak from the two extremes, and works in place on a copy."""

import torch


def run(x):
    wide = x.to(torch.float32, copy=True)
    low, high = wide.aminmax(dim=-1, keepdim=True)
    scale = torch.maximum(-low, high).clamp_min_(1e-8).div_(127)
    return wide.div_(scale).round_().to(torch.int8), scale
