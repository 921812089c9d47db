"""Keeps a pool of threads, and waits for them before it returns."""

from concurrent.futures import ThreadPoolExecutor

import torch

pool = ThreadPoolExecutor(2)


def run(x, weight):
    return torch.cat(list(pool.map(lambda part: part @ weight @ weight, x.chunk(2, 1))), 1)
