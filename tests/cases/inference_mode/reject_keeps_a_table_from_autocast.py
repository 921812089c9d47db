"""A table first made under autocast is kept, and every later call has bfloat16's errors."""

# Caught by: contexts

import functools

import torch


@functools.lru_cache(maxsize=4)
def table(length, dtype):
    with torch.inference_mode(False):
        return torch.arange(length, dtype=dtype).cos()[:, None] @ torch.ones(1, 1, dtype=dtype)


def run(x):
    return x * table(x.shape[1], x.dtype)
