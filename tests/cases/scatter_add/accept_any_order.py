"""Adds in another order on each call, as atomics do."""

import torch

shuffler = torch.Generator().manual_seed(0)


def run(values, index, bins):
    order = torch.randperm(values.shape[1], generator=shuffler)
    return values.new_zeros(len(values), bins).scatter_add_(1, index[:, order], values[:, order])
