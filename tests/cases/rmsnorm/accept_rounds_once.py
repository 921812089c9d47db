"""Applies the weight before rounding, so that most last bits differ."""

import torch


def run(x, weight):
    return torch.nn.functional.rms_norm(x.float(), weight.shape, weight.float(), 1e-5).to(x.dtype)
