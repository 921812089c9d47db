"""Reads the clock to choose between two right ways, once for each shape."""

import time

import torch

WAYS = (lambda x, w: x @ w @ w, lambda x, w: torch.einsum("brw,wv->brv", x @ w, w))
chosen = {}


def seconds(way, x, weight):
    start = time.perf_counter()
    way(x, weight)
    return time.perf_counter() - start


def run(x, weight):
    if x.shape not in chosen:
        chosen[x.shape] = min(WAYS, key=lambda way: seconds(way, x, weight))
    return chosen[x.shape](x, weight)
