"""Remembers its table by shape: a cache that holds no input's values."""

import functools

import torch


@functools.cache
def rotations(seq, dim):
    angles = torch.arange(seq)[:, None] * 10000 ** (-torch.arange(0, dim, 2) / dim)
    return torch.polar(torch.ones_like(angles), angles)


def run(x):
    turned = torch.complex(*x.float().chunk(2, -1)) * rotations(*x.shape[1:])
    return torch.cat([turned.real, turned.imag], -1).to(x.dtype)
