"""Gives the result its input's memory format, and then fills the memory plane by plane."""

# Caught by: edge_cases

import torch


def run(x):
    n, c, h, w = x.shape
    last = x.is_contiguous(memory_format=torch.channels_last) and not x.is_contiguous()
    form = torch.channels_last if last else torch.contiguous_format
    out = torch.empty(n, c, 2 * h, 2 * w, dtype=x.dtype, memory_format=form)
    out.as_strided((out.numel(),), (1,)).view(n, c, h, 2, w, 2).copy_(x[:, :, :, None, :, None])
    return out
