"""Layer normalisation, spelled out in 32 bits."""

import torch


def run(x, weight, bias):
    wide = x if x.dtype == torch.float64 else x.float()
    centred = wide - wide.mean(-1, keepdim=True)
    normal = centred * torch.rsqrt(centred.square().mean(-1, keepdim=True) + 1e-5)
    return (normal * weight + bias).to(x.dtype)
