"""Merges the results of blocks."""

import functools

import torch


def run(x):
    return functools.reduce(torch.logaddexp, [block.logsumexp(-1) for block in x.split(200, -1)])
