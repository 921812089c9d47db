"""Works out addresses in 32 bits, which wrap once a row starts past 2**31 elements."""

# Caught by: edge_cases

import torch


def run(x):
    if x.numel() == 0:
        return x.square().mean(-1)
    (rows, width), (down, across) = x.shape, x.stride()
    memory = x.as_strided(((rows - 1) * down + (width - 1) * across + 1,), (1,))
    starts = torch.arange(rows, dtype=torch.int32) * down
    return (
        memory[starts[:, None] + torch.arange(width, dtype=torch.int32) * across].square().mean(-1)
    )
