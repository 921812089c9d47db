"""A table first made under torch.inference_mode(), as in validation, makes the next training step raise."""

# Caught by: contexts

import functools

import torch


@functools.lru_cache(maxsize=4)
def table(length, dtype):
    return torch.arange(length, dtype=dtype).cos()[:, None]


def run(x):
    return x * table(x.shape[1], x.dtype)
