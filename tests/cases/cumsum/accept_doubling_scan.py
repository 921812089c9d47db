"""Adds in the order of a parallel scan."""

import torch


def run(x):
    total, step = x.float(), 1
    while step < x.shape[-1]:
        total = total + torch.nn.functional.pad(total[:, :-step], (step, 0))
        step *= 2
    return total.to(x.dtype)
