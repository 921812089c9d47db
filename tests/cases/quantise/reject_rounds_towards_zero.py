"""Adds a half and truncates, so that negative codes are off by one."""

# Caught by: smoke

import torch


def run(x):
    scale = x.float().abs().amax(-1, keepdim=True).clamp_min(1e-8) / 127
    return (x / scale + 0.5).to(torch.int8), scale
