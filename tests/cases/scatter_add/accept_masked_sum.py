"""Sums a dense mask, in the library's own order."""

import torch


def run(values, index, bins):
    return values[:, None].where(index[:, None] == torch.arange(bins)[:, None], 0).sum(-1)
